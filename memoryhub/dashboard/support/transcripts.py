"""Lays a stretch of a transcript out for reading."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from memoryhub.conversations.contexts import failed_turns
from memoryhub.conversations.models import Feedback, Flag, Message, Session
from memoryhub.learning import waiting
from memoryhub.learning.learner import explain
from memoryhub.signals.models import Signal
from memoryhub.text.images import ImagePart, image_part, images_in

IDLE = timedelta(minutes=30)
STRETCH = 100
LEAD_IN = 20


def numbered_images(message: Message) -> list[tuple[int, ImagePart]]:
    """Each of its images, with the number by which a page asks for it."""
    return list(enumerate(images_in(message.body)))


@dataclass
class Entry:
    """A message, with what is shown beside it."""

    message: Message
    # The time of the message before, if a long pause came between them.
    idle_since: datetime | None = None
    lessons: list[dict[str, Any]] = field(default_factory=list)
    # For a tool's result: the tool.
    tool: str = ""
    # For a question whose last try got no reply: how the model failed.
    failure: str = ""
    # For a reply: what the customer thought of it.
    feedback: Feedback | None = None
    signals: list[Signal] = field(default_factory=list)

    @property
    def images(self) -> list[tuple[int, ImagePart]]:
        return numbered_images(self.message)

    @property
    def attachments(self) -> list[str]:
        """The type of each part that is neither words nor an image."""
        content = self.message.body.get("content")
        if not isinstance(content, list):
            return []
        return [
            str(part.get("type", "attachment"))
            for part in content
            if "text" not in part and "refusal" not in part and not image_part(part)
        ]

    @cached_property
    def why_unread(self) -> str:
        return waiting.why_unread(self.message)

    @property
    def changes(self) -> list[dict[str, Any]]:
        """The lessons that changed the user's memory."""
        return [
            lesson
            for lesson in self.lessons
            if lesson["outcome"] not in ("passed", "known")
        ]


@dataclass(frozen=True)
class Stretch:
    entries: list[Entry]
    # The seqs from which to load more, if there is more.
    before: int | None
    after: int | None


def _tool_name(call: dict[str, Any]) -> str:
    function = call.get("function") or call.get("custom")
    if isinstance(function, dict):
        return str(function.get("name", ""))
    return ""


def lay_out(messages: list[Message]) -> list[Entry]:
    # All lessons are explained at once, and then dealt back to their messages.
    every_lesson = [lesson for message in messages for lesson in message.lessons]
    explained = iter(explain(every_lesson))
    entries: list[Entry] = []
    tool_by_call: dict[str, str] = {}
    for message in messages:
        entry = Entry(message, lessons=[next(explained) for _ in message.lessons])
        if entries:
            previous = entries[-1].message
            if message.created_at - previous.created_at >= IDLE:
                entry.idle_since = previous.created_at
        for call in message.tool_calls:
            tool_by_call[str(call.get("id"))] = _tool_name(call)
        if message.role == "tool":
            called = tool_by_call.get(str(message.body.get("tool_call_id")))
            entry.tool = called or message.body.get("name") or ""
        entries.append(entry)
    return entries


def _readable(session: Session) -> QuerySet[Message]:
    open_flag = Flag.objects.filter(message=OuterRef("pk"), verdict=Flag.Verdict.OPEN)
    return session.messages.annotate(is_flagged=Exists(open_flag))


def stretch(
    session: Session, *, at: int = 0, before: int = 0, after: int = 0
) -> Stretch:
    """Loads up to `STRETCH` messages. The arguments are seqs, and 0 is none.

    It opens a little before `at`, or goes on `before` or `after` what is already shown.
    """
    messages = _readable(session)
    if before:
        found = list(messages.filter(seq__lt=before).order_by("-seq")[:STRETCH])
        found.reverse()
    else:
        start = after or (at - LEAD_IN)
        found = list(messages.filter(seq__gt=start).order_by("seq")[:STRETCH])

    first = last = at
    if found:
        first = found[0].seq
        last = found[-1].seq
    more_before = more_after = None
    if not after and session.messages.filter(seq__lt=first).exists():
        more_before = first
    if not before and session.messages.filter(seq__gt=last).exists():
        more_after = last
    entries = lay_out(found)
    failed = failed_turns(found)
    rated = session.feedback.filter(message__in=found)
    feedback_on = {feedback.message_id: feedback for feedback in rated}
    signals = list(session.signals.filter(message__in=found).order_by("name"))
    for entry in entries:
        entry.feedback = feedback_on.get(entry.message.pk)
        entry.signals = [one for one in signals if one.message_id == entry.message.pk]
        if entry.message.seq in failed:
            entry.failure = failed[entry.message.seq].failure
    return Stretch(entries, more_before, more_after)
