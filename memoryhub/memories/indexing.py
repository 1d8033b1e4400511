"""Gives memories their vectors, and copies them to the long-term store, if any."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from memoryhub.core.database import batches
from memoryhub.core.health import tolerate
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import scope_key
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.stores import lasting, plugins, removals

STORE_CONSEQUENCE = (
    "Memories are searched in the database, and the store catches up later."
)


_chosen_store: ContextVar[str] = ContextVar("chosen_store", default="")


@contextmanager
def using_store(name: str) -> Iterator[None]:
    """Uses the store of this name within the block. "" is the installation's.

    This is for a program that brings a store of its own.
    """
    token = _chosen_store.set(name)
    try:
        yield
    finally:
        _chosen_store.reset(token)


def store_name() -> str:
    return _chosen_store.get() or settings.MEMORYHUB_STORE


def external_store() -> Any:
    """The long-term store in use, or None if the database alone is searched."""
    path = settings.MEMORYHUB_STORES[store_name()]
    if not path:
        return None
    return plugins.instance(path)


def has_external_store() -> bool:
    return bool(settings.MEMORYHUB_STORES[store_name()])


def store_part() -> str:
    return removals.part_name(removals.Kind.MEMORY, store_name())


def store_label() -> str:
    """What `stored_in` holds once a memory is in the store.

    It names the embedding model too, so that a new model leads to a new copy.
    """
    model = settings.MEMORYHUB_EMBEDDING_MODEL[-200:]
    return f"{store_name()} {model}{embedder().conventions.mark}"


def embedded_text(memory: Memory) -> str:
    """The content, after the name and the description if the memory has them."""
    parts = [memory.name.replace("_", " "), memory.description]
    heading = " ".join(part for part in parts if part)
    if not heading:
        return memory.content
    return f"{heading}: {memory.content}"


def _if_unchanged(memory: Memory) -> QuerySet[Memory]:
    """The memory's row, unless it was deleted or reworded since it was read."""
    return Memory.objects.filter(pk=memory.pk, terms=memory.terms)


def embed(memories: Iterable[Memory]) -> bool:
    """Stores a vector for each memory. False if the embedder gave none."""
    for batch in batches(memories, 32):
        vectors = embedder().embed([embedded_text(memory) for memory in batch])
        if vectors is None:
            return False
        with transaction.atomic():
            for memory, vector in zip(batch, vectors, strict=True):
                row = _if_unchanged(memory)
                row.update(vector=vector, embedding_model=embedder().label)
    return True


def remove_from_store(memory: Memory) -> None:
    """Schedules its removal from the store that has its copy, and the one in use."""
    copied_to, _, _ = memory.stored_in.partition(" ")
    for name in {copied_to, store_name()}:
        if name not in ("", "database"):
            removals.schedule(
                removals.Kind.MEMORY, name, memory.public_id, memory.user_id
            )


def remove_all_from_store(memories: QuerySet[Memory]) -> None:
    if not has_external_store():
        memories = memories.exclude(stored_in="")
    for memory in memories.only("public_id", "user", "stored_in"):
        remove_from_store(memory)


def copy_to_store(memories: Iterable[Memory]) -> bool:
    """Saves each memory in the long-term store. False if the store failed."""
    for memory in memories:
        metadata = {
            "id": memory.public_id,
            "scope": scope_key(memory.project_id, memory.user_id, memory.agent_id),
        }
        with tolerate(store_part(), STORE_CONSEQUENCE) as attempt:
            store = external_store()
            if lasting.can_delete(store):
                plugins.call(store.delete, memory.public_id)
            else:
                lasting.note(store_name(), memory.user_id)
            plugins.call(store.save, embedded_text(memory), metadata)
        if attempt.failed:
            return False
        updated = _if_unchanged(memory).update(stored_in=store_label())
        if not updated:
            # It was changed or deleted meanwhile, so the copy's text must not stay.
            remove_from_store(memory)
            Memory.objects.filter(pk=memory.pk).update(stored_in="")
    return True


def index(memory: Memory) -> None:
    if not memory.embedding_model:
        embed([memory])
    if has_external_store():
        copy_to_store([memory])
