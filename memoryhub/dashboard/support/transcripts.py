"""Lays a stretch of a transcript out for reading."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from memoryhub.conversations.models import Flag, Message, Session
from memoryhub.learning.learner import explain

IDLE = timedelta(minutes=30)
STRETCH = 100
LEAD_IN = 20


@dataclass
class Entry:
    message: Message
    idle_since: Any = None
    lessons: list[dict[str, Any]] = field(default_factory=list)
    # For a tool's result: the tool.
    tool: str = ""

    @property
    def attachments(self) -> list[str]:
        content = self.message.body.get("content")
        parts = content if isinstance(content, list) else []
        return [
            str(part.get("type", "attachment"))
            for part in parts
            if "text" not in part and "refusal" not in part
        ]

    @property
    def changes(self) -> list[dict[str, Any]]:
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


def lay_out(messages: list[Message]) -> list[Entry]:
    lessons = iter(
        explain([lesson for message in messages for lesson in message.lessons])
    )
    entries: list[Entry] = []
    tools: dict[str, str] = {}
    for message in messages:
        entry = Entry(message, lessons=[next(lessons) for _ in message.lessons])
        if entries and message.created_at - entries[-1].message.created_at >= IDLE:
            entry.idle_since = entries[-1].message.created_at
        for call in message.tool_calls:
            function = call.get("function")
            tools[str(call.get("id"))] = (
                str(function.get("name", "")) if isinstance(function, dict) else ""
            )
        if message.role == "tool":
            entry.tool = (
                tools.get(str(message.body.get("tool_call_id")))
                or message.body.get("name")
                or ""
            )
        entries.append(entry)
    return entries


def _readable(session: Session) -> QuerySet[Message]:
    open_flag = Flag.objects.filter(message=OuterRef("pk"), verdict=Flag.Verdict.OPEN)
    return session.messages.annotate(is_flagged=Exists(open_flag))


def stretch(
    session: Session, *, at: int = 0, before: int = 0, after: int = 0
) -> Stretch:
    """A fixed amount, around one message or next to a stretch that is already shown."""
    messages = _readable(session)
    if before:
        found = list(messages.filter(seq__lt=before).order_by("-seq")[:STRETCH])[::-1]
    else:
        found = list(
            messages.filter(seq__gt=after or at - LEAD_IN).order_by("seq")[:STRETCH]
        )
    first, last = (found[0].seq, found[-1].seq) if found else (at, at)
    has_earlier = not after and session.messages.filter(seq__lt=first).exists()
    has_later = not before and session.messages.filter(seq__gt=last).exists()
    return Stretch(
        lay_out(found), first if has_earlier else None, last if has_later else None
    )
