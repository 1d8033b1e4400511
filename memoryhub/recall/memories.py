"""Ranks the memories within an agent's reach.

There are often only a few, so scores are absolute, not relative to the best.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet

from memoryhub.memories.models import Memory
from memoryhub.memories.retractions import statement_digest
from memoryhub.memories.scopes import Scope
from memoryhub.memories.variables import look_up
from memoryhub.recall import bm25
from memoryhub.recall.hits import Hit
from memoryhub.recall.query import Query
from memoryhub.recall.relevance import evidence, is_relevant
from memoryhub.recall.similarity import similarities
from memoryhub.text.terms import stem

EVIDENCE_WEIGHT = 0.9
KEYWORD_WEIGHT = 0.1
# Enough to order facts that match alike, and too little to lift one that doesn't.
RECENCY = 0.02
# Loaded beyond the limit, since one of them may take a conflicting fact's place.
SPARE = 5
# Scores have four decimals, and only an exact match scores 1.
SMALLEST_STEP = 0.0001
BEST_INEXACT = 0.9999


class Row(NamedTuple):
    public_id: str
    name: str
    digest: str
    terms: str


def _recallable(
    scope: Scope, tags: Sequence[str], statuses: Collection[str]
) -> QuerySet[Memory]:
    memories = (
        scope.within_reach()
        .filter(status__in=statuses)
        .exclude(access=Memory.Access.WRITE)
        .exclude(origin=Memory.Origin.DEFAULT)
        .exclude(content="")
    )
    for tag in tags:
        memories = memories.filter(tags__has_item=tag)
    return memories


def _unshadowed(scope: Scope, memories: QuerySet[Memory]) -> list[Row]:
    """Oldest first, without the variables that lose to another of their name."""
    oldest_first = memories.order_by("stated_at", "pk")
    rows = [Row(*values) for values in oldest_first.values_list(*Row._fields)]
    variables = look_up(scope, {row.name for row in rows if row.name})
    winning = {memory.public_id for memory in variables.values()}
    return [row for row in rows if not row.name or row.public_id in winning]


def _keyword_scores(
    corpus: bm25.Corpus, query: Query
) -> tuple[bm25.Scores, bm25.Scores]:
    """For each memory, BM25 as a share of the best, and its share of telling words."""
    counts = corpus.counts(query.terms)
    total = bm25.weigh(counts, corpus.relative_lengths).sum(axis=0)
    is_telling = np.array([term in query.telling_terms for term in query.terms])
    shares = is_telling / max(len(query.telling_terms), 1)
    coverage = shares @ (counts > 0)
    return total / max(total.max(), 1e-9), coverage


def _signals_at(signals: dict[str, Any], index: int) -> dict[str, float]:
    """One memory's signals, without those that are zero or unknown."""
    values = {name: float(column[index]) for name, column in signals.items()}
    return {
        name: round(value, 3)
        for name, value in values.items()
        if value != 0 and not np.isnan(value)
    }


def _newer_first(hits: list[Hit]) -> list[Hit]:
    """Of two facts that may conflict, the newer takes the better place."""
    memories = {
        hit.record.pk: (hit, hit.record)
        for hit in hits
        if isinstance(hit.record, Memory)
    }
    for pk in sorted(memories):
        newer, memory = memories[pk]
        if memory.conflicts_with_id not in memories:
            continue
        older, rival = memories[memory.conflicts_with_id]
        if memory.stated_at < rival.stated_at:
            newer, older = older, newer
        if newer.score <= older.score < 1:
            newer.score = min(older.score + SMALLEST_STEP, BEST_INEXACT)
            newer.relevant = newer.relevant or older.relevant
    return sorted(hits, key=lambda hit: (not hit.relevant, -hit.score))


def search_memories(
    scope: Scope,
    query: Query,
    limit: int,
    *,
    tags: Sequence[str] = (),
    statuses: Collection[str] = (Memory.Status.ACTIVE,),
) -> list[Hit]:
    """Returns the best memories: the relevant ones first, then the near misses."""
    recallable = _recallable(scope, tags, statuses)
    rows = _unshadowed(scope, recallable)
    if not rows:
        return []
    refs = [row.public_id for row in rows]
    corpus = bm25.Corpus.of([row.terms for row in rows])

    keyword, coverage = _keyword_scores(corpus, query)
    similarity_by_ref = similarities(scope, recallable, query, refs, limit)
    similarity = np.array([similarity_by_ref.get(ref, np.nan) for ref in refs])
    # Tags are indexed as terms, so a memory is on a topic if it holds the topic's name.
    on_topic = corpus.holds_any(stem(query.topics))
    exact = np.array([row.digest for row in rows]) == statement_digest(query.text)
    places = np.arange(1, len(rows) + 1)

    blended = (
        EVIDENCE_WEIGHT * evidence(similarity, coverage, on_topic)
        + KEYWORD_WEIGHT * keyword
        + RECENCY * places / len(rows)
    )
    scores = np.where(exact, 1, blended).round(4)
    relevant = is_relevant(similarity, coverage, on_topic) | exact
    relevant |= query.asks_for_everything
    # The last key sorts first: the relevant, then the higher score, then the newer.
    best = np.lexsort((-places, -scores, ~relevant))[: limit + SPARE]

    found = recallable.select_related("user", "agent").in_bulk(
        [refs[index] for index in best], field_name="public_id"
    )
    signals = {
        "similarity": similarity,
        "coverage": coverage,
        "keyword": keyword,
        "topic": on_topic,
        "exact": exact,
    }
    hits = []
    for index in best:
        memory = found.get(refs[index])
        # It may have been deleted since it was scored.
        if memory is None:
            continue
        hit = Hit(
            record=memory,
            excerpt=memory.content,
            score=float(scores[index]),
            signals=_signals_at(signals, index),
            relevant=bool(relevant[index]),
        )
        hits.append(hit)
    return _newer_first(hits)[:limit]
