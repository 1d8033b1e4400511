"""How the records that several routes return look in a response.

The OpenAPI document is derived from these types, with their docstrings.
"""

from datetime import date, datetime
from typing import Any, NotRequired, TypedDict

from django.db.models import Prefetch, QuerySet

from memoryhub.conversations.models import ContextItem, Message, Session
from memoryhub.conversations.ratings import rating_of
from memoryhub.memories.models import Memory, Source
from memoryhub.signals.checking import names_of

Json = dict[str, Any]


class Deleted(TypedDict):
    deleted: int


class SessionOut(TypedDict):
    session_id: str
    user_id: str | None
    agent: str
    metadata: Json
    rating: str | None
    signals: list[str]
    backend: str
    message_count: int
    history_start: int
    created_at: datetime
    last_message_at: datetime


def session_out(session: Session) -> SessionOut:
    return {
        "session_id": session.external_id,
        "user_id": session.user.external_id if session.user else None,
        "agent": session.agent.name,
        "metadata": session.metadata,
        "rating": rating_of(session),
        "signals": names_of(session),
        "backend": session.backend,
        "message_count": session.message_count,
        "history_start": session.history_start,
        "created_at": session.created_at,
        "last_message_at": session.last_message_at,
    }


class MessageOut(TypedDict):
    """The message as it was sent, with these keys added."""

    id: str
    seq: int
    role: str
    metadata: Json
    context_id: str | None
    created_at: datetime
    version: NotRequired[int]
    replaced: NotRequired[bool]
    redacted: NotRequired[bool]
    edited_at: NotRequired[datetime]


def message_out(message: Message, **more: str) -> Json:
    ours: Json = {
        "id": message.public_id,
        "seq": message.seq,
        "metadata": message.metadata,
        "context_id": message.context.public_id if message.context else None,
        "created_at": message.created_at,
        **more,
    }
    if message.version > 1:
        ours["version"] = message.version
    if message.replaced:
        ours["replaced"] = True
    if message.redacted:
        ours["redacted"] = True
    if message.edited_at:
        ours["edited_at"] = message.edited_at
    sent = {}
    for key, value in message.as_sent().items():
        if key in ours:
            sent[f"sent_{key}"] = value
        else:
            sent[key] = value
    return sent | ours


class SourceOut(TypedDict):
    message_id: str
    session_id: str
    sentence: str


class MemoryOut(TypedDict):
    id: str
    content: str
    user_id: str | None
    agent: str | None
    name: str | None
    description: str
    tags: list[str]
    metadata: Json
    read_mode: str
    access: str
    in_profile: bool | None
    status: str
    origin: str
    version: int
    sources: list[SourceOut]
    superseded_by: str | None
    superseded_at: datetime | None
    conflicts_with: str | None
    stated_at: datetime
    event_date: date | None
    until: date | None
    expires_at: datetime | None
    created_at: datetime
    updated_at: datetime


OWN_COLUMNS = [field.name for field in Memory._meta.fields if field.name != "vector"]
RELATED_COLUMNS = [
    "user__external_id",
    "agent__name",
    "superseded_by__public_id",
    "conflicts_with__public_id",
]


def with_relations(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """Loads all that `memory_out` reads, in two queries."""
    sources = Source.objects.select_related("message__session").only(
        "memory", "sentence", "message__public_id", "message__session__external_id"
    )
    return (
        memories.select_related("user", "agent", "superseded_by", "conflicts_with")
        .only(*OWN_COLUMNS, *RELATED_COLUMNS)
        .prefetch_related(Prefetch("sources", sources))
    )


def _id_of(memory: Memory | None) -> str | None:
    return memory.public_id if memory else None


def memory_out(memory: Memory) -> MemoryOut:
    return {
        "id": memory.public_id,
        "content": memory.content,
        "user_id": memory.user.external_id if memory.user else None,
        "agent": memory.agent.name if memory.agent else None,
        "name": memory.name or None,
        "description": memory.description,
        "tags": memory.tags,
        "metadata": memory.metadata,
        "read_mode": memory.read_mode,
        "access": memory.access,
        "in_profile": memory.in_profile,
        "status": memory.status,
        "origin": memory.origin,
        "version": memory.version,
        "sources": [
            {
                "message_id": source.message.public_id,
                "session_id": source.message.session.external_id,
                "sentence": source.sentence,
            }
            for source in memory.sources.all()
        ],
        "superseded_by": _id_of(memory.superseded_by),
        "superseded_at": memory.superseded_at,
        "conflicts_with": _id_of(memory.conflicts_with),
        "stated_at": memory.stated_at,
        "event_date": memory.event_date,
        "until": memory.until,
        "expires_at": memory.expires_at,
        "created_at": memory.created_at,
        "updated_at": memory.updated_at,
    }


class ItemOut(TypedDict):
    kind: str
    id: str | None
    version: int | None
    content: str
    score: float | None
    signals: dict[str, float]
    reason: NotRequired[str]


def item_out(item: ContextItem) -> ItemOut:
    shown: ItemOut = {
        "kind": "memory" if item.version else item.kind,
        "id": item.ref or None,
        "version": item.version,
        "content": item.content,
        "score": item.score,
        "signals": item.signals,
    }
    if item.dropped:
        shown["reason"] = item.dropped
    return shown
