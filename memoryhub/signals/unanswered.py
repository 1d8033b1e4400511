"""Finds the user's messages that got no reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from memoryhub.conversations.models import Message, Session
from memoryhub.signals.asking import wants_reply
from memoryhub.signals.models import Signal
from memoryhub.signals.turns import Turn

# An app that appends the user's message has this long to append the reply.
GRACE = timedelta(minutes=10)
# The error of a turn whose client left, or pressed Stop.
HUNG_UP = "hung_up"


@dataclass
class Unanswered:
    questions: list[Message]
    # When the last question will be one of them, if no reply has come by then.
    reply_due_at: datetime | None = None


def _last_errors(session: Session, turns: Sequence[Turn]) -> dict[int | None, str]:
    """How the last try at each question ended, by seq, if our chat made any."""
    if not turns:
        return {}
    tries = session.contexts.filter(
        question_seq__range=(turns[0].question.seq, turns[-1].question.seq)
    )
    # A prompt that was built for an app's own model names none.
    in_order_made = tries.exclude(model="").order_by("pk")
    return dict(in_order_made.values_list("question_seq", "error"))


def _last_question(session: Session, turns: Sequence[Turn]) -> Message | None:
    """The last of the closing messages that asks for something, if nothing follows."""
    for turn in reversed(turns):
        question = turn.question
        was_answered = any(
            seq > question.seq and role == "assistant"
            for seq, role, _ in session.deleted_turns
        )
        if turn.replies or was_answered:
            return None
        if wants_reply(question):
            return question
    return None


def _reply_due_at(
    session: Session, question: Message, *, was_tried: bool
) -> datetime | None:
    """When the question counts as unanswered. None if no reply is to be expected."""
    if session.reply_due_at:
        return session.reply_due_at
    if question.signals.filter(name=Signal.Name.NO_REPLY).exists():
        return question.created_at
    # An app that never stores replies uses the session for memory alone.
    if was_tried or session.messages.filter(role="assistant").exists():
        return question.created_at + GRACE
    return None


def unanswered_in(
    session: Session, turns: Sequence[Turn], *, is_the_end: bool
) -> Unanswered:
    """`is_the_end` says that no message of the session comes after these turns."""
    open_turns = [turn for turn in turns if not turn.is_answered]
    errors = _last_errors(session, open_turns)
    questions = []
    for turn in open_turns:
        has_failed = errors.get(turn.question.seq, "") not in ("", HUNG_UP)
        if has_failed or turn.ends_empty:
            questions.append(turn.question)

    last = _last_question(session, turns) if is_the_end else None
    if last is None or errors.get(last.seq):
        return Unanswered(questions)
    due_at = _reply_due_at(session, last, was_tried=last.seq in errors)
    if due_at and due_at <= timezone.now():
        return Unanswered([*questions, last])
    return Unanswered(questions, due_at)
