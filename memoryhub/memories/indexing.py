"""Gives memories their vectors, and copies them to the long-term store if one is configured."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.db import transaction

from memoryhub.core.database import batches
from memoryhub.core.health import tolerate
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import scope_key
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.stores import plugins, removals

STORE_CONSEQUENCE = (
    "Memories are searched in the database, and the store catches up later."
)


_chosen_store: ContextVar[str] = ContextVar("chosen_store", default="")


@contextmanager
def using_store(name: str) -> Iterator[None]:
    """For a program that brings its own store. Empty is the installation's."""
    token = _chosen_store.set(name)
    try:
        yield
    finally:
        _chosen_store.reset(token)


def store_name() -> str:
    return _chosen_store.get() or settings.MEMORYHUB_STORE


def external_store() -> Any:
    path = settings.MEMORYHUB_STORES[store_name()]
    return plugins.instance(path) if path else None


def has_external_store() -> bool:
    return bool(settings.MEMORYHUB_STORES[store_name()])


def store_part() -> str:
    return removals.part_name(removals.Kind.MEMORY, store_name())


def store_label() -> str:
    """What `stored_in` holds once a memory is in the store. A new embedding model means a new copy."""
    return f"{store_name()} {settings.MEMORYHUB_EMBEDDING_MODEL[-200:]}"


def embedded_text(memory: Memory) -> str:
    heading = " ".join(
        filter(None, [memory.name.replace("_", " "), memory.description])
    )
    return f"{heading}: {memory.content}" if heading else memory.content


def embed(memories: Iterable[Memory]) -> bool:
    for batch in batches(memories, 32):
        vectors = embedder().embed([embedded_text(memory) for memory in batch])
        if vectors is None:
            return False
        with transaction.atomic():
            for memory, vector in zip(batch, vectors, strict=True):
                unchanged = Memory.objects.filter(pk=memory.pk, terms=memory.terms)
                unchanged.update(vector=vector, embedding_model=embedder().label)
    return True


def remove_from_store(memory: Memory) -> None:
    for name in {memory.stored_in.partition(" ")[0], store_name()} - {"", "database"}:
        removals.schedule(
            removals.Kind.MEMORY,
            name,
            memory.public_id,
            memory.user_id,
        )


def copy_to_store(memories: Iterable[Memory]) -> bool:
    for memory in memories:
        metadata = {
            "id": memory.public_id,
            "scope": scope_key(memory.project_id, memory.user_id, memory.agent_id),
        }
        with tolerate(store_part(), STORE_CONSEQUENCE) as attempt:
            plugins.call(external_store().delete, memory.public_id)
            plugins.call(external_store().save, embedded_text(memory), metadata)
        if attempt.failed:
            return False
        if not Memory.objects.filter(pk=memory.pk, terms=memory.terms).update(
            stored_in=store_label()
        ):
            # It was changed or deleted meanwhile, so the copy holds text that must not stay.
            remove_from_store(memory)
            Memory.objects.filter(pk=memory.pk).update(stored_in="")
    return True


def index(memory: Memory) -> None:
    embed([memory])
    if has_external_store():
        copy_to_store([memory])
