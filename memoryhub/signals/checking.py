"""Brings a session's signals into line with its messages.

A session's `checked_seq` says how far that has got, so no queue is needed and a restart
loses nothing. Whatever changes an earlier message moves it back, with `reopen`.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.utils import timezone

from memoryhub.conversations import sessions
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Gone, NotFound
from memoryhub.core.health import tolerate
from memoryhub.core.querying.prepared import update_row
from memoryhub.signals import repeats, wording
from memoryhub.signals.models import Signal
from memoryhub.signals.turns import Turn, turns_of
from memoryhub.signals.unanswered import unanswered_in

PART = "search for signals"
CONSEQUENCE = "The conversation is checked again later."
# One step checks this many messages.
STRETCH = 100
# A signal, as its message's primary key and its name.
Mark = tuple[int, str]


@dataclass(frozen=True)
class Stretch:
    """The messages after one seq and up to another. `turns` begin a little earlier."""

    after: int
    through: int
    messages: list[Message]
    turns: list[Turn]


def is_due(session: Session) -> bool:
    if session.reply_due_at and session.reply_due_at <= timezone.now():
        return True
    return session.checked_seq < session.last_seq


def reopen(session: LockedSession, seq: int) -> None:
    """Has the messages from this one on checked again."""
    if seq <= session.checked_seq:
        session.checked_seq = max(seq - 1, 0)
        update_row(session, "checked_seq")


def expect_no_reply(session: LockedSession) -> None:
    """Says that the conversation is over, so its last question needs no grace."""
    session.reply_due_at = timezone.now()
    update_row(session, "reply_due_at")


def _next_stretch(session: Session) -> Stretch:
    after = session.checked_seq
    if session.user and session.user.is_test:
        return Stretch(after, session.last_seq, [], [])
    through = min(after + STRETCH, session.last_seq)
    current = session.messages.filter(replaced=False)
    start = 0
    if after:
        earlier = current.filter(role="user", seq__lte=after).order_by("-seq")
        seqs = earlier.values_list("seq", flat=True)[: repeats.TURNS_COMPARED]
        start = min(seqs, default=after)
    spoken = current.filter(role__in=("user", "assistant"), seq__range=(start, through))
    rows = spoken.defer("lessons", "fingerprints", "chosen_model").order_by("seq")
    # An import marks what its user never saw.
    seen = [message for message in rows if message.metadata.get("hidden") is not True]
    new = [message for message in seen if message.seq > after]
    return Stretch(after, through, new, turns_of(seen))


def _marks_in_words(stretch: Stretch) -> set[Mark]:
    repeated = repeats.repeated_in(stretch.turns, after_seq=stretch.after)
    marks = wording.signals_in(stretch.messages)
    return marks | {(message.pk, Signal.Name.REPEATED) for message in repeated}


def _store(session: LockedSession, stretch: Stretch, marks: set[Mark]) -> None:
    """Makes these the stretch's signals. Those that it has already keep their rows."""
    earlier_questions = {turn.question.pk for turn in stretch.turns}
    stored = session.signals.values_list("pk", "message", "name", "message__seq")
    first_seq = min([stretch.after, *(turn.question.seq for turn in stretch.turns)])
    missing = set(marks)
    withdrawn = []
    for pk, message_pk, name, seq in stored.filter(
        message__seq__range=(first_seq, stretch.through)
    ):
        # Of the turns that lead to the stretch, only the replies were looked at again.
        was_checked = seq > stretch.after or (
            name == Signal.Name.NO_REPLY and message_pk in earlier_questions
        )
        if was_checked and (message_pk, name) not in marks:
            withdrawn.append(pk)
        missing.discard((message_pk, name))
    if withdrawn:
        Signal.objects.filter(pk__in=withdrawn).delete()
    Signal.objects.bulk_create(
        Signal(session=session, message_id=message_pk, name=name)
        for message_pk, name in sorted(missing)
    )


def _state_of(session: Session) -> tuple[int, ...]:
    """Changes when a message is added or changed, or someone else has checked any."""
    return session.message_count, session.history_version, session.checked_seq


def check_stretch(session: Session) -> bool:
    """Checks the next messages, and leaves `session` as it is stored afterwards.

    The words are judged before the lock is taken. If the session has changed by then,
    nothing is stored. Returns False if it is gone, or the check failed.
    """
    with tolerate(PART, CONSEQUENCE), suppress(Gone, NotFound):
        state = _state_of(session)
        stretch = _next_stretch(session)
        release_connection()
        marks = _marks_in_words(stretch)
        with transaction.atomic():
            locked = sessions.lock(session)
            if _state_of(locked) == state:
                _finish(locked, stretch, marks)
        return True
    return False


def _finish(session: LockedSession, stretch: Stretch, marks: set[Mark]) -> None:
    # Under the lock, since a turn that fails changes no message.
    is_the_end = stretch.through == session.last_seq
    unanswered = unanswered_in(session, stretch.turns, is_the_end=is_the_end)
    no_replies = {(one.pk, Signal.Name.NO_REPLY.value) for one in unanswered.questions}
    _store(session, stretch, marks | no_replies)
    session.checked_seq = stretch.through
    if is_the_end:
        session.reply_due_at = unanswered.reply_due_at
    update_row(session, "checked_seq", "reply_due_at")


def _check_through(session_pk: int, seq: int | None = None) -> None:
    """Checks up to this message, or else up to the last that there is now."""
    session = Session.objects.select_related("user").filter(pk=session_pk).first()
    if session is None:
        return
    goal = seq or session.last_seq
    while is_due(session) and check_stretch(session):
        if session.checked_seq >= goal:
            return


def check(session: Session) -> None:
    """Finds all of the session's signals, for a caller who waits."""
    _check_through(session.pk)


def follow_change(session: LockedSession, seq: int) -> None:
    """Has the messages from this one on checked again, since it is being changed.

    A signal that may no longer stand is looked at as soon as the change is committed.
    """
    reopen(session, seq)
    if session.signals.filter(message__seq__gte=seq).exists():
        transaction.on_commit(partial(_check_through, session.pk, seq))


def follow_failure(session: Session, question: Message) -> None:
    """Marks a question whose turn has just failed."""
    with suppress(Gone, NotFound), transaction.atomic():
        reopen(sessions.lock(session), question.seq)
    check(session)


def names_of(session: Session) -> list[str]:
    """For a list of sessions, prefetch their `signals`."""
    found = {signal.name for signal in session.signals.all()}
    return [name for name in Signal.Name.values if name in found]
