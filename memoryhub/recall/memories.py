"""Ranks the memories within an agent's reach.

There are often only a few, so scores are absolute, not relative to the best.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from math import isnan

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.memories.models import Memory
from memoryhub.memories.retractions import statement_digest
from memoryhub.memories.scopes import Scope
from memoryhub.recall import bm25, relevance
from memoryhub.recall.bm25 import Mask, Scores
from memoryhub.recall.fetching import Fetcher
from memoryhub.recall.filters import UNFILTERED, Columns, Filters, microseconds
from memoryhub.recall.hits import Hit
from memoryhub.recall.memory_index import ROW, STATUSES, indexes_for
from memoryhub.recall.queries import days, second_step
from memoryhub.recall.queries.query import Lead, Query
from memoryhub.recall.similarity import cosines, from_store
from memoryhub.text.terms import stem

EVIDENCE_WEIGHT = 0.9
KEYWORD_WEIGHT = 0.1
NAME_WEIGHT = 0.25
# Enough to order facts that match alike, and too little to lift one that doesn't.
RECENCY = 0.02
# Loaded beyond the limit, since one of them may take a conflicting fact's place.
SPARE = 5
# Scores have four decimals, and only an exact match scores 1.
SMALLEST_STEP = 0.0001
BEST_INEXACT = 0.9999


def _without_vectors() -> QuerySet[Memory]:
    return Memory.objects.defer("vector")


def _in_reach(scope: Scope, columns: Columns) -> Mask:
    agent_pk = scope.agent.pk if scope.agent else 0
    in_reach = (columns["agent"] == 0) | (columns["agent"] == agent_pk)
    return in_reach & (columns["expires_at"] > microseconds(timezone.now()))


def _recallable(scope: Scope, columns: Columns, statuses: Collection[str]) -> Mask:
    """Which memories the agent may read. Of variables, only the winner of each name."""
    in_reach = _in_reach(scope, columns) & ~columns["is_default"]

    is_active = columns["status"] == STATUSES.index(Memory.Status.ACTIVE)
    rivals = np.flatnonzero(in_reach & is_active & (columns["name"] != 0))
    # As `Memory.precedence`, the greatest first.
    precedence = 2 * (columns["user"][rivals] != 0) + (columns["agent"][rivals] != 0)
    rivals = rivals[np.argsort(-precedence)]
    _, firsts = np.unique(columns["name"][rivals], return_index=True)
    is_unshadowed = columns["name"] == 0
    is_unshadowed[rivals[firsts]] = True

    has_status = np.isin(columns["status"], [STATUSES.index(one) for one in statuses])
    return in_reach & is_unshadowed & has_status & columns["readable"]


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


class MemorySearch:
    """Every signal for every memory that may be returned, as arrays, oldest first."""

    def __init__(
        self,
        scope: Scope,
        query: Query,
        limit: int,
        *,
        filters: Filters = UNFILTERED,
        statuses: Collection[str] = (Memory.Status.ACTIVE,),
    ) -> None:
        self.scope = scope
        self.query = query
        self.limit = limit
        self.statuses = statuses
        self._fetch = Fetcher(_without_vectors)
        self._indexes = indexes_for(scope)
        self._places = np.zeros(0, dtype=np.intp)
        # Each memory's, once `best` has ranked them.
        self.scores: Scores | None = None
        # Of the memories in reach that are marked for every prompt, readable or not.
        self.always_on_pks: list[int] = []
        if not self._indexes:
            return
        every = {
            name: np.concatenate([index.columns[name] for index in self._indexes])
            for name in ROW.names or ()
        }
        always_on = _in_reach(scope, every) & every["always_on"]
        self.always_on_pks = every["pk"][always_on].tolist()
        allowed = _recallable(scope, every, statuses)
        places = np.flatnonzero(allowed & filters.of_memories(scope, every))
        oldest_first = np.lexsort((every["pk"][places], every["said_at"][places]))
        self._places = places[oldest_first]
        self.columns = {name: column[self._places] for name, column in every.items()}
        self.everything = np.ones(len(places), dtype=bool)

    def __len__(self) -> int:
        return len(self._places)

    def _counts(self, terms: Sequence[str]) -> Scores:
        counts = [index.corpus.counts(terms) for index in self._indexes]
        return np.concatenate(counts, axis=1)[:, self._places]

    def _similarities(self) -> tuple[Scores, Scores]:
        """As `cosines`, but a long-term store's score stands where it gives one."""
        wordings = self.query.wordings()
        parts = [
            cosines(index.vectors, index.columns["embedded"], wordings)
            for index in self._indexes
        ]
        ranking, deciding = np.concatenate(parts, axis=1)[:, self._places]
        refs = self.columns["ref"]
        stored = from_store(self.scope, self.query, refs, deciding, self.limit)
        if self.query.earlier:
            # The store knows nothing of the turns before.
            return np.fmax(stored, ranking), np.fmax(stored, deciding)
        return stored, stored

    def _keywords(self) -> tuple[Scores, Scores]:
        """BM25 as a share of the best, and the share of the telling words."""
        query = self.query
        weights = dict.fromkeys(query.terms, 1.0) | query.earlier_terms
        counts = self._counts(list(weights))
        lengths = np.concatenate([index.corpus.lengths for index in self._indexes])
        lengths = lengths[self._places]
        scores = bm25.weigh(counts, lengths / max(lengths.mean(), 1))
        total = np.array(list(weights.values())) @ scores
        shares = relevance.term_shares(query, list(weights), query.telling_terms)
        coverage = (shares @ (counts > 0)).max(axis=0)
        return total / max(total.max(), 1e-9), coverage

    @cached_property
    def _day_fit(self) -> days.DayFit:
        named = self.query.days
        columns = self.columns
        fit = days.said_on(named, columns["hour"], self.everything, ~self.everything)
        fit |= days.speaking_of(named, columns["event_day"], self.everything)
        return fit | days.speaking_of(named, columns["last_day"], self.everything)

    @cached_property
    def _signals(self) -> dict[str, Scores]:
        similarity, self._deciding_similarity = self._similarities()
        keyword, coverage = self._keywords()
        # Tags are indexed as terms, so a memory is on a topic if it holds its name.
        on_topic = self._counts(stem(self.query.topics)).any(axis=0)
        exact = self.columns["digest"] == hash(statement_digest(self.query.text))
        return {
            "similarity": similarity,
            "coverage": coverage,
            "keyword": keyword,
            "topic": on_topic.astype(float),
            "date": self._day_fit.scores,
            "exact": exact.astype(float),
        }

    def _is_source(self, lead: Lead) -> Mask:
        is_memory = isinstance(lead.source, Memory)
        return (self.columns["pk"] == lead.source.pk) & is_memory

    def _judged(self) -> tuple[Scores, Mask, dict[str, Scores]]:
        """Each memory's score, whether it is relevant, and its signals."""
        followed = second_step.follow(
            self.query.leads, self.everything, self._counts, self._is_source
        )
        signals = self._signals | {"name": followed.scores}
        coverage = signals["coverage"]
        on_topic = signals["topic"] > 0
        is_exact = signals["exact"] > 0
        fit = relevance.evidence(signals["similarity"], coverage, on_topic)
        blended = (
            EVIDENCE_WEIGHT * relevance.with_date(fit, signals["date"])
            + KEYWORD_WEIGHT * signals["keyword"]
            + NAME_WEIGHT * signals["name"]
            + RECENCY * np.arange(1, len(fit) + 1) / len(fit)
        )
        scores = np.where(is_exact, 1, np.minimum(blended, BEST_INEXACT)).round(4)

        similarity = self._deciding_similarity
        relevant = relevance.is_relevant(similarity, coverage, on_topic)
        relevant |= is_exact | self._day_fit.is_asked | self.query.asks_for_everything
        relevant |= followed.relevant(scores, relevance.is_near(similarity))
        return scores, relevant, signals

    def _may_show(self, memory: Memory) -> bool:
        """It may have changed since the index was read."""
        return memory.status in self.statuses and memory.access != Memory.Access.WRITE

    def at(self, places: Sequence[int]) -> dict[int, Memory]:
        """The memories at these places of `columns`, unless changed or gone since."""
        pks = self.columns["pk"][list(places)].tolist()
        found = self._fetch(pks)
        memories = {}
        for place, pk in zip(places, pks, strict=True):
            memory = found.get(pk)
            if memory is None or not self._may_show(memory):
                continue
            # So that reading them takes no query.
            memory.user = self.scope.user if memory.user_id else None
            memory.agent = self.scope.agent if memory.agent_id else None
            memories[place] = memory
        return memories

    def best(self, limit: int | None = None) -> list[Hit]:
        """The relevant ones first, and then the others."""
        limit = limit or self.limit
        if len(self._places) == 0:
            return []
        scores, relevant, signals = self._judged()
        self.scores = scores
        # The last key sorts first: the relevant, then the higher score, then the newer.
        order = np.lexsort((-np.arange(len(scores)), -scores, ~relevant))
        best = order[: limit + SPARE].tolist()
        found = self.at(best)
        table = np.array([column[best] for column in signals.values()]).round(3)
        hits = []
        for place, values in zip(best, table.T.tolist(), strict=True):
            memory = found.get(place)
            if memory is None:
                continue
            known = {
                name: value
                for name, value in zip(signals, values, strict=True)
                if value != 0 and not isnan(value)
            }
            score = float(scores[place])
            hits.append(
                Hit(memory, memory.content, score, known, bool(relevant[place]))
            )
        return _newer_first(hits)[:limit]
