"""Ranks the memories within an agent's reach. There are often few, so scores are absolute."""

from collections.abc import Collection, Sequence

import numpy as np

from memoryhub.memories.models import Memory
from memoryhub.memories.retractions import statement_digest
from memoryhub.memories.scopes import Scope
from memoryhub.memories.variables import look_up
from memoryhub.recall import bm25
from memoryhub.recall.hits import Hit
from memoryhub.recall.query import Query, evidence, is_relevant
from memoryhub.recall.similarity import similarities
from memoryhub.text.terms import stem

# Enough to order facts that match alike, and too little to lift one that doesn't.
RECENCY = 0.02


def _keyword_scores(
    corpus: bm25.Corpus, query: Query
) -> tuple[bm25.Scores, bm25.Scores]:
    """BM25 as a share of the best, and the share of the query's telling words that each memory holds."""
    counts = corpus.counts(query.terms)
    total = bm25.weigh(counts, corpus.relative_lengths).sum(axis=0)
    shares = [
        (term in query.telling_terms) / len(query.telling_terms) for term in query.terms
    ]
    coverage = np.array(shares) @ (counts > 0)
    return total / max(total.max(), 1e-9), coverage


def _newer_first(hits: list[Hit]) -> list[Hit]:
    """Of two facts that may conflict, the newer takes the better place."""
    by_pk = {hit.record.pk: hit for hit in hits}
    for hit in sorted(hits, key=lambda hit: hit.record.pk):
        other = by_pk.get(getattr(hit.record, "conflicts_with_id", None) or 0)
        if (
            other
            and isinstance(hit.record, Memory)
            and isinstance(other.record, Memory)
        ):
            newer, older = (
                (hit, other)
                if hit.record.stated_at >= other.record.stated_at
                else (other, hit)
            )
            if newer.score <= older.score < 1:
                newer.score, newer.relevant = (
                    min(older.score + 0.0001, 0.9999),
                    newer.relevant or older.relevant,
                )
    return sorted(hits, key=lambda hit: (not hit.relevant, -hit.score))


def search_memories(
    scope: Scope,
    query: Query,
    limit: int,
    *,
    tags: Sequence[str] = (),
    statuses: Collection[str] = (Memory.Status.ACTIVE,),
) -> list[Hit]:
    """The relevant ones first, then the near misses."""
    readable = (
        scope.within_reach()
        .filter(status__in=statuses)
        .exclude(access=Memory.Access.WRITE)
        .exclude(content="")
    )
    for tag in tags:
        readable = readable.filter(tags__has_item=tag)
    rows = list(
        readable.order_by("stated_at", "pk").values_list(
            "public_id", "name", "digest", "terms"
        )
    )
    winning = {
        memory.public_id
        for memory in look_up(scope, {name for _, name, *_ in rows if name}).values()
    }
    rows = [row for row in rows if not row[1] or row[0] in winning]
    if not rows:
        return []
    refs, _, digests, terms = zip(*rows, strict=True)
    corpus = bm25.Corpus.of(terms)
    keyword, coverage = _keyword_scores(corpus, query)
    close = similarities(scope, readable, query, refs, limit)
    similarity = np.array([close.get(ref, np.nan) for ref in refs])
    # Tags are indexed as terms, so a memory is on a topic if it holds the topic's name.
    on_topic = corpus.holds_any(stem(query.topics))
    exact = np.array(digests) == statement_digest(query.text)
    recency = RECENCY * np.arange(1, len(refs) + 1) / len(refs)
    scores = np.where(
        exact,
        1,
        0.9 * evidence(similarity, coverage, on_topic) + 0.1 * keyword + recency,
    ).round(4)
    relevant = (
        is_relevant(similarity, coverage, on_topic) | exact | query.asks_for_everything
    )
    best = np.lexsort((-np.arange(len(refs)), -scores, ~relevant))[: limit + 5]
    found = readable.select_related("user", "agent").in_bulk(
        [refs[index] for index in best], field_name="public_id"
    )
    signals = {
        "similarity": similarity,
        "coverage": coverage,
        "keyword": keyword,
        "topic": on_topic,
        "exact": exact,
    }
    hits = [
        Hit(
            memory,
            memory.content,
            float(scores[index]),
            {
                name: round(float(part[index]), 3)
                for name, part in signals.items()
                if part[index] and part[index] == part[index]
            },
            bool(relevant[index]),
        )
        for index in best
        if (memory := found.get(refs[index]))
    ]
    return _newer_first(hits)[:limit]
