"""What the screens say about a change to a memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.html import format_html

from memoryhub.audit import log as audit
from memoryhub.core.errors import Conflict
from memoryhub.dashboard.shared.screen import PageRequest, link
from memoryhub.memories.editing import Duplicate
from memoryhub.memories.models import Memory
from memoryhub.text.sentences import shorten

Status = Memory.Status
UNUSED: dict[str, str] = {
    Status.MUTED: "It is muted, so replies don't use it.",
    Status.SUPERSEDED: "It is superseded, so replies don't take it as current.",
    Status.PENDING: "It is pending, so replies don't use it until it is made active.",
}
WRITE_ONLY = "Agents may only change it, so replies don't use it."


def why_unused(memory: Memory) -> str:
    """Says why agents don't read a memory. Empty if they do."""
    if memory.status in UNUSED:
        return UNUSED[memory.status]
    if memory.access == Memory.Access.WRITE:
        return WRITE_ONLY
    return ""


def after_correction(before: Memory, after: Memory) -> str:
    if after.version == before.version:
        return "Nothing was changed."
    if after.content == before.content:
        return "The reason is kept. The text is unchanged."
    effect = why_unused(after) or "The next reply uses the new text."
    return f"Corrected. {effect}"


def after_status_change(memory: Memory, *, asked_for: str | None) -> str:
    if memory.status == asked_for:
        return f"The memory is now {memory.status}."
    return f"Unmuted. {why_unused(memory)}"


@contextmanager
def showing_duplicates(request: PageRequest) -> Iterator[None]:
    """Turns a `Duplicate` into a form error that quotes and links the existing one."""
    try:
        yield
    except Duplicate as duplicate:
        existing = duplicate.existing
        audit.record(
            request.actor, "memory.view", existing.public_id, user=existing.user
        )
        message = format_html(
            "A memory already has this {}, so nothing was changed. It is {}, and reads "
            '“{}”. <a href="{}">Open that memory</a>',
            "name" if existing.name else "text",
            existing.status,
            shorten(existing.statement, 300),
            link(request, "memory", existing.public_id),
        )
        raise Conflict(message, code=duplicate.code) from duplicate
