"""One owner's memories as arrays of codes and vectors, cached in each process.

The owner is a user, or a project for the memories that all its users share. Every write
gives a memory a new random `stamp`, so the count and the sum of an owner's stamps show
whether anything has changed, and the stamps show what.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Count, QuerySet, Sum
from numpy.typing import NDArray

from memoryhub.core import time_zones
from memoryhub.core.database import Vector, batches
from memoryhub.core.querying.prepared import Prepared
from memoryhub.language.registry import current_language
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.bm25 import Corpus, Mask
from memoryhub.recall.cache import IndexCache
from memoryhub.recall.filters import microseconds
from memoryhub.recall.queries.days import hour_number
from memoryhub.recall.standing import tier_of
from memoryhub.text.tokens import cautious_tokens

# A project's key, and a user's or None.
Owner = tuple[int, int | None]
# About 50 MB with the default model.
CACHED_MEMORIES = 30_000
NEVER = np.iinfo(np.int64).max
# So much of a memory is read for the day that it speaks of.
DATED_LENGTH = 500
STATUSES = list(Memory.Status.values)
ROW = np.dtype(
    [
        ("pk", "i8"),
        ("stamp", "i8"),
        ("ref", "S40"),
        ("user", "i8"),  # A key, or 0.
        ("agent", "i8"),
        ("name", "i8"),  # A hash, or 0.
        ("digest", "i8"),
        ("status", "i1"),  # A place in STATUSES.
        ("said_at", "i8"),
        ("hour", "i8"),
        ("event_day", "i8"),  # An ordinal, or 0.
        ("last_day", "i8"),
        ("expires_at", "i8"),
        ("is_default", "?"),
        ("readable", "?"),
        ("embedded", "?"),
        ("always_on", "?"),
        ("tier", "i1"),  # Its claim on the profile.
        ("tokens", "i4"),
    ]
)
FIELDS = """
    pk stamp public_id user_id agent_id name digest status stated_at utc_offset
    event_date until expires_at origin access content terms embedding_model
    vector read_mode in_profile
""".split()


@dataclass(frozen=True)
class MemoryIndex:
    """`rows`, `vectors` and `corpus` have an entry for each memory, in no order."""

    model_label: str
    rows: NDArray[Any]
    vectors: NDArray[np.float32]
    corpus: Corpus

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: np.ascontiguousarray(self.rows[name]) for name in ROW.names or ()}

    @cached_property
    def mark(self) -> tuple[int, int]:
        return len(self.rows), int(self.rows["stamp"].sum())


def _event_day(memory: Any, stated_at: datetime) -> int:
    day = memory.event_date
    # Only learning and corrections store the day.
    if day is None and memory.origin == Memory.Origin.GIVEN:
        opening = memory.content[:DATED_LENGTH]
        day = current_language().dates.event_date(opening, stated_at.date())
    return day.toordinal() if day else 0


def _row(memory: Any, vector: Vector) -> tuple[Any, ...]:
    # A text that the model refused has a vector of zeros.
    is_embedded = bool(vector.any())
    stated_at = time_zones.at_offset(memory.stated_at, memory.utc_offset or 0)
    return (
        memory.pk,
        memory.stamp or 0,
        memory.public_id,
        memory.user_id or 0,
        memory.agent_id or 0,
        hash(memory.name) if memory.name else 0,
        hash(memory.digest),
        STATUSES.index(memory.status),
        microseconds(stated_at),
        hour_number(stated_at),
        _event_day(memory, stated_at),
        memory.until.toordinal() if memory.until else 0,
        microseconds(memory.expires_at) if memory.expires_at else NEVER,
        memory.origin == Memory.Origin.DEFAULT,
        memory.access != Memory.Access.WRITE and bool(memory.content),
        is_embedded,
        memory.read_mode == Memory.ReadMode.SYSTEM_PROMPT,
        tier_of(memory, vector),
        cautious_tokens(memory.name + memory.content),
    )


def _load(querysets: Iterable[QuerySet[Memory]], model_label: str) -> MemoryIndex:
    found = [
        memory
        for memories in querysets
        for memory in memories.values_list(*FIELDS, named=True)
    ]
    vectors = np.zeros((len(found), embedder().width), dtype=np.float32)
    for place, memory in enumerate(found):
        if memory.embedding_model == model_label and memory.vector is not None:
            vectors[place] = memory.vector
    rows = [_row(memory, vectors[place]) for place, memory in enumerate(found)]
    corpus = Corpus.of([memory.terms for memory in found])
    return MemoryIndex(model_label, np.array(rows, dtype=ROW), vectors, corpus)


def _owned(owner: Owner) -> QuerySet[Memory]:
    project_pk, user_pk = owner
    return Memory.objects.filter(project=project_pk, user=user_pk)


def _merged(old: MemoryIndex, kept: Mask, new: MemoryIndex) -> MemoryIndex:
    return MemoryIndex(
        model_label=new.model_label,
        rows=np.concatenate([old.rows[kept], new.rows]),
        vectors=np.concatenate([old.vectors[kept], new.vectors]),
        corpus=old.corpus.extended(kept, new.corpus),
    )


def _refreshed(known: MemoryIndex, owner: Owner) -> MemoryIndex:
    """Reads only the memories that are new, or have another stamp."""
    stamps = {pk: stamp or 0 for pk, stamp in _owned(owner).values_list("pk", "stamp")}
    pks = known.columns["pk"]
    kept = known.columns["stamp"] == [stamps.get(pk, -1) for pk in pks.tolist()]
    changed = stamps.keys() - set(pks[kept].tolist())
    querysets = (Memory.objects.filter(pk__in=batch) for batch in batches(changed))
    return _merged(known, kept, _load(querysets, known.model_label))


def _marks(memories: QuerySet[Memory]) -> QuerySet[Memory, Any]:
    by_owner = memories.values_list("project", "user")
    return by_owner.annotate(count=Count("*"), total=Sum("stamp"))


_users_mark = Prepared(lambda project, user: _marks(_owned((project, user))))
_shared_mark = Prepared(lambda project: _marks(_owned((project, None))))
_cache: IndexCache[Owner, MemoryIndex] = IndexCache(CACHED_MEMORIES)


def _mark(owner: Owner) -> tuple[int, int]:
    project_pk, user_pk = owner
    if user_pk is None:
        found = _shared_mark.first(project_pk)
    else:
        found = _users_mark.first(project_pk, user_pk)
    *_, count, total = found or (0, 0)
    return count, int(total or 0)


def _index_of(owner: Owner) -> MemoryIndex | None:
    mark = _mark(owner)
    if mark == (0, 0):
        _cache.drop(owner)
        return None
    label = embedder().label
    index = _cache.get(owner)
    if index is None or index.model_label != label:
        index = _load([_owned(owner)], label)
    elif index.mark != mark:
        index = _refreshed(index, owner)
    _cache.keep(owner, index)
    return index


def indexes_for(scope: Scope) -> list[MemoryIndex]:
    """The shared memories and the user's, as they are now. None of them is empty."""
    owners: list[Owner] = [(scope.project.pk, None)]
    if scope.user:
        owners.append((scope.project.pk, scope.user.pk))
    return [index for index in map(_index_of, owners) if index]


def evict_stale() -> None:
    """Drops the cached indexes that may hold what was deleted or changed since."""
    cached = _cache.snapshot()
    marks = {owner: _mark(owner) for owner in cached if owner[1] is None}
    for batch in batches(user_pk for _, user_pk in cached if user_pk is not None):
        theirs = Memory.objects.filter(user__in=batch)
        for project_pk, user_pk, count, total in _marks(theirs):
            marks[project_pk, user_pk] = count, int(total or 0)
    for owner, index in cached.items():
        if marks.get(owner) != index.mark:
            _cache.drop(owner)
