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
# For a store that ranks without scoring, when we have no vector to judge by either.
UNSCORED = 0.5


def _from_database(memories: QuerySet[Memory], query: Query) -> dict[str, float]:
    if (vector := query.vector()) is None:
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
    filters = (
        {"scopes": scopes} if "scopes" in inspect.signature(search).parameters else {}
    )
    return list(plugins.call(search, text, limit, **filters))


def entries_in_store(scopes: list[str]) -> list[str]:
    """The ids that the store still returns for these scopes."""
    found = [
        result_field(result, "metadata") or {}
        for result in _ask_store("memory", WIDEST_STORE_SEARCH, scopes)
    ]
    return [metadata["id"] for metadata in found if metadata.get("scope") in scopes]


def _from_store(
    scope: Scope, query: Query, wanted: Collection[str], enough: int
) -> dict[str, Any] | None:
    """Scores by id for those in `wanted`, or None if the store can't tell."""
    limit = 4 * enough
    while True:
        results = _ask_store(query.subject, limit, scope.keys())
        refs: list[Any] = [
            (result_field(result, "metadata") or {}).get("id") for result in results
        ]
        found = {
            ref: result_field(result, "score")
            for ref, result in zip(refs, results, strict=True)
            if ref in wanted
        }
        if len(found) >= min(enough, len(wanted)) or len(results) < limit:
            return {
                ref: None if score is None else float(score)
                for ref, score in found.items()
            }
        if limit >= WIDEST_STORE_SEARCH:
            return None
        limit *= 4


def similarities(
    scope: Scope,
    memories: QuerySet[Memory],
    query: Query,
    refs: Collection[str],
    enough: int,
) -> dict[str, float]:
    own = _from_database(memories, query)
    if not indexing.has_external_store():
        return own
    with tolerate(indexing.store_part(), indexing.STORE_CONSEQUENCE):
        for ref, score in (_from_store(scope, query, set(refs), enough) or {}).items():
            own[ref] = own.get(ref, UNSCORED) if score is None else score
    return own
