"""How close in meaning texts are to a query: by our vectors, or by the store."""

import inspect
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.core.database import Vector
from memoryhub.core.health import tolerate
from memoryhub.memories import indexing
from memoryhub.memories.scopes import Scope
from memoryhub.recall.bm25 import Mask, Scores
from memoryhub.recall.queries.query import Query
from memoryhub.stores import plugins
from memoryhub.stores.objects import result_field

WIDEST_STORE_SEARCH = 5000
WIDENING = 4
# For a store that ranks without scoring, when we have no vector to judge by either.
UNSCORED = 0.5


def cosines(
    vectors: NDArray[np.float32], embedded: Mask, wordings: list[tuple[Vector, bool]]
) -> Scores:
    """Each text's best cosine with a wording of the query, or NaN without a vector.

    The first row is over all wordings, and the second over those that decide relevance.
    """
    best = np.full((2, len(vectors)), np.nan)
    for vector, decides in wordings:
        if len(vector) == vectors.shape[1]:
            found = np.where(embedded, vectors @ vector, np.nan)
            rows = best if decides else best[:1]
            np.fmax(rows, found, out=rows)
    return best


def _ask_store(text: str, limit: int, scopes: list[str]) -> list[Any]:
    search = indexing.external_store().search
    # A store need not be able to filter by scope.
    if "scopes" in inspect.signature(search).parameters:
        return list(plugins.call(search, text, limit, scopes=scopes) or ())
    return list(plugins.call(search, text, limit) or ())


def _metadata(result: Any) -> Any:
    return result_field(result, "metadata") or {}


def entries_in_store(scopes: list[str]) -> list[str]:
    """The ids that the store still returns for these scopes."""
    results = _ask_store("memory", WIDEST_STORE_SEARCH, scopes)
    found = [_metadata(result) for result in results]
    return [metadata["id"] for metadata in found if metadata.get("scope") in scopes]


def _store_scores(
    scope: Scope, query: Query, wanted: Collection[str], enough: int
) -> dict[str, Any]:
    """The store's scores, which may be None, by id. Empty if it can't find enough.

    Other users' entries may crowd out those in `wanted`, so the search widens.
    """
    limit = WIDENING * enough
    while True:
        results = _ask_store(query.subject, limit, scope.keys())
        scores: dict[str, Any] = {}
        for result in results:
            ref = _metadata(result).get("id")
            if ref in wanted:
                # A store that can't delete may have several entries for one memory.
                scores.setdefault(ref, result_field(result, "score"))
        has_no_more = len(results) < limit
        if has_no_more or len(scores) >= min(enough, len(wanted)):
            return scores
        if limit >= WIDEST_STORE_SEARCH:
            return {}
        limit *= WIDENING


def from_store(
    scope: Scope, query: Query, refs: NDArray[np.bytes_], own: Scores, enough: int
) -> Scores:
    """Each memory's similarity: a store's where it gives one, or else our `own`."""
    if not indexing.has_external_store() or not query.terms or query.asks_only_for_days:
        return own
    places = {ref.decode(): place for place, ref in enumerate(refs.tolist())}
    with tolerate(indexing.store_part(), indexing.STORE_CONSEQUENCE):
        merged = own.copy()
        for ref, score in _store_scores(scope, query, places, enough).items():
            if score is not None:
                merged[places[ref]] = float(score)
            elif np.isnan(own[places[ref]]):
                merged[places[ref]] = UNSCORED
        return merged
    return own
