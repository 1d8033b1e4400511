"""Stores, searches and deletes long-term memories, for `VectorMemory`."""

from datetime import date

from memoryhub.core.errors import Invalid
from memoryhub.integrations.operations import parts
from memoryhub.integrations.operations.calls import (
    DEFAULT_USER,
    acting,
    as_json,
    search_result,
)
from memoryhub.integrations.values import Json, SearchResult
from memoryhub.memories import editing, indexing
from memoryhub.memories.scopes import find_memory, memories_for
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.filters import read_time
from memoryhub.recall.search import search
from memoryhub.text.repair import repair


def remember(
    fields: Json, *, store: str, user_id: str | None, embedding_model: str | None
) -> str:
    with acting() as actor, indexing.using_store(store):
        parts.choose_embedding_model(embedding_model)
        if not isinstance(fields["content"], str):
            raise Invalid("content must be a string.", field="content")
        memory, _ = editing.add_memory(
            actor, user_id=user_id or DEFAULT_USER, **as_json(fields)
        )
        if store:
            parts.fill_store(store, memories_for(actor, user_id or DEFAULT_USER))
        return memory.public_id


def search_facts(
    query: str,
    *,
    store: str,
    limit: int,
    since: date | str | None,
    until: date | str | None,
    metadata: Json | None,
    session_id: str | None,
    user_id: str | None,
    embedding_model: str | None,
) -> list[SearchResult]:
    user_id = user_id or DEFAULT_USER
    with acting() as actor, indexing.using_store(store):
        parts.choose_embedding_model(embedding_model)
        theirs = memories_for(actor, user_id)
        if embedder().is_ready():
            # A script has no background jobs to catch up for it.
            indexing.embed(theirs.exclude(embedding_model=embedder().label))
        if store:
            parts.fill_store(store, theirs)
        hits = search(
            actor,
            repair(query),
            user_id=user_id,
            kinds=["memory"],
            limit=limit,
            since=read_time(since, "since"),
            until=read_time(until, "until"),
            metadata=None if metadata is None else as_json(metadata),
            session_id=session_id,
        )
        return [search_result(hit) for hit in hits]


def delete_fact(memory_id: str) -> None:
    with acting() as actor:
        editing.delete_memory(actor, find_memory(actor, memory_id))
