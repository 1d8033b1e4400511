"""How close in meaning each memory is to a query: by the store, pgvector or NumPy."""

import inspect
import math
from collections.abc import Collection
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from pgvector.django import CosineDistance

from memoryhub.core.health import tolerate
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.query import Query
from memoryhub.stores import plugins
from memoryhub.stores.objects import result_field

WIDEST_STORE_SEARCH = 5000
WIDENING = 4
# For a store that ranks without scoring, when we have no vector to judge by either.
UNSCORED = 0.5


def _from_database(memories: QuerySet[Memory], query: Query) -> dict[str, float]:
    """Cosines by id, for the memories that have a vector from the current model."""
    vector = query.vector()
    if vector is None:
        return {}
    comparable = memories.filter(embedding_model=embedder().label)
    if connection.vendor == "postgresql":
        distances = comparable.annotate(distance=CosineDistance("vector", vector))
        return {
            ref: 1 - distance
            for ref, distance in distances.values_list("public_id", "distance")
            # A text that the model refused has a vector of zeros, and no distance.
            if not math.isnan(distance)
        }
    return {
        ref: float(vector @ stored)
        for ref, stored in comparable.values_list("public_id", "vector")
        if stored is not None and stored.any()
    }


def _ask_store(text: str, limit: int, scopes: list[str]) -> list[Any]:
    search = indexing.external_store().search
    # A store need not be able to filter by scope.
    if "scopes" in inspect.signature(search).parameters:
        return list(plugins.call(search, text, limit, scopes=scopes))
    return list(plugins.call(search, text, limit))


def _metadata(result: Any) -> Any:
    return result_field(result, "metadata") or {}


def entries_in_store(scopes: list[str]) -> list[str]:
    """The ids that the store still returns for these scopes."""
    results = _ask_store("memory", WIDEST_STORE_SEARCH, scopes)
    found = [_metadata(result) for result in results]
    return [metadata["id"] for metadata in found if metadata.get("scope") in scopes]


def _from_store(
    scope: Scope, query: Query, wanted: Collection[str], enough: int
) -> dict[str, Any]:
    """The store's scores, which may be None, by id. Empty if it can't find enough.

    Other users' entries may crowd out those in `wanted`, so the search widens.
    """
    limit = WIDENING * enough
    while True:
        results = _ask_store(query.subject, limit, scope.keys())
        scores = {}
        for result in results:
            ref = _metadata(result).get("id")
            if ref in wanted:
                scores[ref] = result_field(result, "score")
        has_no_more = len(results) < limit
        if has_no_more or len(scores) >= min(enough, len(wanted)):
            return scores
        if limit >= WIDEST_STORE_SEARCH:
            return {}
        limit *= WIDENING


def similarities(
    scope: Scope,
    memories: QuerySet[Memory],
    query: Query,
    refs: Collection[str],
    enough: int,
) -> dict[str, float]:
    """Each memory's similarity by its id: a store's where it gives one, or our own."""
    own = _from_database(memories, query)
    if not indexing.has_external_store():
        return own
    with tolerate(indexing.store_part(), indexing.STORE_CONSEQUENCE):
        from_store = {}
        for ref, score in _from_store(scope, query, set(refs), enough).items():
            if score is None:
                from_store[ref] = own.get(ref, UNSCORED)
            else:
                from_store[ref] = float(score)
        own |= from_store
    return own
