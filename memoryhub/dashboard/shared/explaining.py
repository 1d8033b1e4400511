"""What pages show of a prompt: its items by part, its query, its day and its text."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import Any, cast

from django.db.models import Prefetch

from memoryhub.accounts.actors import Actor
from memoryhub.chat import outcome
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.chat.prompting.quoting import today_line
from memoryhub.conversations.models import Context, ContextItem, Message
from memoryhub.conversations.sessions import messages_for
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.scopes import memories_for
from memoryhub.recall.queries.following import in_plain_words
from memoryhub.recall.queries.query import Query, QueryOut
from memoryhub.text.images import images_in
from memoryhub.text.tokens import content_text, count_tokens

Kind = ContextItem.Kind
Part = ContextItem.Part
MEMORY_PARTS = ("profile", "facts", "messages")


@dataclass(frozen=True)
class Evidence:
    """An item of a prompt, beside its memory or message as that is now.

    Both are None if the record is gone, or if this person may not see it.
    """

    item: ContextItem
    memory: Memory | None
    message: Message | None

    @property
    def has_changed(self) -> bool:
        return (
            self.memory is not None
            and self.memory.statement != self.item.content
            and not self.item.dropped
        )

    @property
    def is_relevant_too(self) -> bool:
        """Whether it is of the profile, and also passed the relevance cut."""
        return self.item.part == Part.PROFILE and self.item.is_recalled

    @property
    def has_no_line(self) -> bool:
        """Whether a message in the prompt states it, so that it isn't repeated."""
        return bool(self.item.part) and not self.item.rendered and not self.item.dropped


def _evidence(actor: Actor, items: list[ContextItem]) -> list[Evidence]:
    refs = [item.ref for item in items if item.ref]
    sources = Prefetch(
        "sources", Source.objects.select_related("message")[:3], to_attr="first_sources"
    )
    found = memories_for(actor).select_related("user").prefetch_related(sources)
    memories = found.in_bulk(refs, field_name="public_id")
    messages = messages_for(actor).in_bulk(refs, field_name="public_id")
    return [
        Evidence(item, memories.get(item.ref), messages.get(item.ref)) for item in items
    ]


def _has_parts(context: Context) -> bool:
    """False for a record from before prompts had a profile."""
    return "profile" in context.tokens


def _search_in_words(context: Context) -> list[str]:
    if context.searched is not None:
        # The record leaves out what is empty.
        described = {**Query(context.query).described(), "dates": []} | context.searched
        return in_plain_words(cast(QueryOut, described))
    if _has_parts(context):
        return ["Nothing was searched for."]
    return []


def _date_line(context: Context) -> str:
    """The line that told the model the day, if it got one."""
    pieces = [*context.layout, *(context.beside or {}).get("layout", [])]
    texts = {piece.strip() for piece in pieces if isinstance(piece, str)}
    # The user's day is at most one from the day in UTC.
    for shift in (0, -1, 1):
        line = today_line(context.created_at.date() + timedelta(days=shift)).strip()
        if line in texts:
            return line
    return ""


def _token_parts(prompt: Prompt) -> dict[str, int]:
    """The record's counts, with the lines from below the relevance cut apart."""
    counts = dict(prompt.context.tokens)
    for item in outcome.further(prompt.items):
        key = "messages" if item.kind == Kind.MESSAGE else "facts"
        moved = min(count_tokens(item.shown), counts.get(key, 0))
        counts[key] = counts.get(key, 0) - moved
        counts["further"] = counts.get("further", 0) + moved
    return counts


def _readable(prompt: Prompt) -> list[tuple[Any, ...]]:
    """Each message with its text and its images, which are numbered throughout."""
    numbers = count()
    shown = []
    for message in prompt.outline:
        images = [(next(numbers), image) for image in images_in(message)]
        shown.append((message, content_text(message.get("content")), images))
    return shown


def explanation(actor: Actor, prompt: Prompt) -> dict[str, Any]:
    context = prompt.context
    used, profile, further, dropped = [], [], [], []
    for entry in _evidence(actor, prompt.items):
        if entry.item.dropped:
            dropped.append(entry)
        elif entry.item.part == Part.FURTHER:
            further.append(entry)
        elif entry.item.part in (Part.ALWAYS, Part.PROFILE):
            profile.append(entry)
            if entry.is_relevant_too:
                used.append(entry)
        else:
            used.append(entry)
    # Variables go last: they are in every prompt, so they are the least likely cause.
    used.sort(key=lambda entry: entry.item.kind == Kind.VARIABLE)
    return {
        "context": context,
        "used": used,
        "profile": profile,
        "further": further,
        "dropped": dropped,
        "has_parts": _has_parts(context),
        "search": _search_in_words(context),
        "date_line": _date_line(context),
        "token_parts": _token_parts(prompt),
        "memory_used": sum(context.tokens.get(key, 0) for key in MEMORY_PARTS),
        "prompt": _readable(prompt),
    }


def explanation_of(actor: Actor, context: Context | None) -> dict[str, Any]:
    if context is None:
        return {}
    return explanation(actor, Prompt.stored(context))
