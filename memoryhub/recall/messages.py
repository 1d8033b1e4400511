"""Ranks a user's past messages. docs/recall.md explains each signal."""

import re
from collections.abc import Collection
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import Trait, searchable_text
from memoryhub.core.prepared import Prepared
from memoryhub.memories.scopes import Scope
from memoryhub.recall import bm25
from memoryhub.recall.bm25 import Scores
from memoryhub.recall.hits import Hit
from memoryhub.recall.query import Query, evidence, is_relevant
from memoryhub.recall.user_index import UserIndex, checksum, index_for
from memoryhub.text.dates import ASKS_WHEN, named_periods
from memoryhub.text.terms import index_terms, term_code

# In standard deviations of the user's own messages.
WEIGHTS = {
    "vector": 0.6,
    "keyword": 0.15,
    "nearby": 0.4,
    "session": 0.45,
    "answer": 0.25,
    "speaker": 2.3,
    "date": 3.0,
    "time": 0.5,
    "statement": 0.5,
    "length": 0.3,
    "exact": 100.0,
}
# How much a word counts for a message when it is said this many turns earlier (or, if negative, later).
REACH = {1: 0.8, -1: 0.6, 2: 0.6, -2: 0.5}
DAYS_TO_REPORT = 7
# A fact that was learned from a message ranks above that message.
BELOW_MEMORIES = 0.9
Mask = NDArray[np.bool_]


def _standardized(values: Scores) -> Scores:
    known = ~np.isnan(values)
    spread = values[known].std() if known.any() else 0
    return (
        np.where(known, (values - values[known].mean()) / spread, 0)
        if spread > 1e-6
        else np.zeros(len(values))
    )


def _shifted(values: NDArray[Any], sessions: NDArray[Any], turns: int) -> Scores:
    """Each message's view of the value so many turns earlier in its session."""
    moved = np.zeros(len(values))
    here, there = (
        (slice(turns, None), slice(None, -turns)) if turns > 0 else (slice(None, turns), slice(-turns, None))
    )
    moved[here] = values[there] * (sessions[here] == sessions[there])
    return moved


def _in_named_period(text: str, days: NDArray[Any]) -> Scores:
    """People tell of an event on the day or soon after."""
    boost = np.zeros(len(days))
    for period in named_periods(text)[:4]:
        span = range(date.fromordinal(days.min()).year - 1, date.fromordinal(days.max()).year + 1)
        for year in [period.year] if period.year else span[-50:]:
            first, last = (day.toordinal() for day in period.bounds(year))
            close = 0.5 * (period.day is not None) * (days <= last + 1)
            boost = np.maximum(boost, ((days >= first) & (days <= last + DAYS_TO_REPORT)) * (1 + close))
    return boost


class Ranking:
    """Every signal for every message of one user, as arrays in conversation order."""

    def __init__(self, index: UserIndex, query: Query, allowed: Mask) -> None:
        self.index, self.query, self.allowed = index, query, allowed
        self.sessions, self.traits = index.messages["session"], index.messages["traits"]
        speakers = set(np.unique(index.messages["speaker"]).tolist())
        self.named = [term for term in query.terms if term_code(term) in speakers]
        self.passage_scores = np.zeros(len(index.rows))
        self.similarity = self._similarity()
        self.parts = self._keyword_parts()
        self.parts["vector"] = _standardized(self.similarity)
        self.parts |= self._conversation_parts()
        self.total: Scores = np.sum([WEIGHTS[name] * part for name, part in self.parts.items()], axis=0)

    def _similarity(self) -> Scores:
        # Who said it is a signal of its own; in the vector, a name would drown the subject.
        def unless_speaker(word: re.Match[str]) -> str:
            return "" if set(index_terms(word[1])) & set(self.named) else word[0]

        subject = (
            re.sub(r"(\w+)(?:['’]s)?", unless_speaker, self.query.subject)
            if self.named
            else self.query.subject
        )
        vector = self.query.vector(subject if re.search(r"\w", subject) else None)
        if vector is None or len(vector) != self.index.vectors.shape[1]:
            return np.full(len(self.sessions), np.nan)
        cosines = np.where(self.index.rows["embedded"], self.index.vectors @ vector, np.nan).astype(float)
        self.passage_scores += 5 * np.nan_to_num(cosines)
        return np.where(self.allowed, self.index.per_message(cosines), np.nan)

    def _keyword_parts(self) -> dict[str, Scores]:
        size = len(self.sessions)
        session_numbers = np.cumsum(np.diff(self.sessions, prepend=-1) != 0) - 1
        lengths = self.index.corpus.relative_lengths()
        own, nearby, session, self.coverage = (np.zeros(size) for _ in range(4))
        terms = [term for term in self.query.terms if term not in self.named] or self.query.terms
        telling = set(terms).intersection(self.query.telling_terms) or set(terms)
        for term in terms:
            counts = self.index.corpus.counts(term)
            if not counts.any():
                continue
            weights = bm25.weigh(counts, lengths)
            self.passage_scores += weights
            score = self.index.per_message(weights) * self.allowed
            own += score
            nearby += np.max(
                [score, *(w * _shifted(score, self.sessions, turns) for turns, w in REACH.items())], axis=0
            )
            in_session = np.bincount(session_numbers, self.index.per_message(counts, np.add) * self.allowed)
            session += bm25.weigh(in_session.astype(float))[session_numbers]
            self.coverage += (score > 0) * (term in telling) / len(telling)
        return {
            "keyword": _standardized(own),
            "nearby": _standardized(nearby),
            "session": _standardized(session),
        }

    def _has(self, trait: Trait) -> Scores:
        return ((self.traits & trait) != 0).astype(float)

    def _conversation_parts(self) -> dict[str, Scores]:
        messages = self.index.messages
        has_vectors = self.parts["vector"].any()
        match = np.maximum((self.parts["keyword"] + self.parts["vector"]) / (1 + has_vectors), 0)
        speaker = term_code(self.named[0]) if len(self.named) == 1 else -1
        exact = (messages["checksum"] == checksum(self.query.encoded)) & bool(self.query.encoded)
        return {
            "answer": _shifted(match * self._has(Trait.ASKS), self.sessions, 1)
            + _shifted(match, self.sessions, 2) / 2,
            "speaker": (messages["speaker"] == speaker).astype(float),
            "date": _in_named_period(self.query.text, messages["day"]),
            "time": self._has(Trait.TELLS_TIME) * (4 if ASKS_WHEN.match(self.query.text) else 1),
            "statement": self._has(Trait.FIRST_PERSON) - self._has(Trait.ENDS_ASKING),
            "length": _standardized(
                np.log1p(self.index.per_message(self.index.corpus.lengths.astype(float)))
            ),
            "exact": exact.astype(float),
        }

    def relevant(self) -> Mask:
        own = is_relevant(self.similarity, self.coverage) | (self.parts["exact"] > 0)
        # "Yes, in March" shares nothing with the query, but answers a question that does.
        return own | (_shifted(own * self._has(Trait.ENDS_ASKING), self.sessions, 1) > 0)

    def best_passage(self, position: int) -> Any:
        bounds = [*self.index.first_passages[position : position + 2], len(self.index.rows)]
        rows = self.index.order[bounds[0] : bounds[1]]
        return self.index.rows[rows[np.argmax(self.passage_scores[rows])]]

    def signals(self, position: int) -> dict[str, float]:
        parts = {name: WEIGHTS[name] * part[position] for name, part in self.parts.items() if part[position]}
        raw = {"similarity": self.similarity[position], "coverage": self.coverage[position]}
        return {name: round(float(value), 3) for name, value in (raw | parts).items() if not np.isnan(value)}


@lru_cache(maxsize=64)
def _fetching(count: int) -> Prepared[Message]:
    """One query for each number of rows."""
    columns = ("public_id", "seq", "role", "body", "metadata", "created_at", "session__external_id")
    return Prepared(lambda *pks: Message.objects.select_related("session").only(*columns).filter(pk__in=pks))


def search_messages(
    scope: Scope,
    query: Query,
    limit: int,
    *,
    only_relevant: bool = True,
    for_prompt: bool = False,
    skip: tuple[int, Collection[int]] = (0, ()),
    within: tuple[int, int] | None = None,
) -> list[Hit]:
    """`for_prompt` keeps to what was said and still holds.
    `skip` is a session and seqs to leave out; `within` is a session and the first seq to search.
    """
    if scope.user is None or not len((index := index_for(scope.user)).rows):
        return []
    messages = index.messages
    allowed = ~messages["retracted"] & np.isin(
        messages["private_to"], [0, scope.agent.pk if scope.agent else 0]
    )
    allowed &= ~((messages["session"] == skip[0]) & np.isin(messages["seq"], list(skip[1])))
    if within:
        allowed &= (messages["session"] == within[0]) & (messages["seq"] >= within[1])
    if for_prompt:
        allowed &= messages["spoken"] & ~messages["superseded"]
    ranking = Ranking(index, query, allowed)
    relevant = ranking.relevant()
    eligible = np.flatnonzero(allowed & relevant if only_relevant else allowed)
    # Rounded, so that float noise doesn't order equals differently on two databases. Newer wins a tie.
    best = eligible[np.lexsort((-eligible, -ranking.total[eligible].round(4)))[:limit]]
    if not len(best):
        return []
    # Standardized scores only order; the strongest absolute evidence sets the scale.
    ceiling = BELOW_MEMORIES * max(evidence(ranking.similarity[best], ranking.coverage[best]).max(), 0.01)
    totals = np.minimum(
        ranking.total, ranking.total[best][ranking.parts["exact"][best] == 0].max(initial=-50) + 1
    )
    found = {message.pk: message for message in _fetching(len(best))(*messages["message"][best].tolist())}
    hits = []
    for position in best:
        if message := found.get(int(messages["message"][position])):
            passage = ranking.best_passage(position)
            score = ceiling / (1 + (totals[best[0]] - totals[position]) / 8)
            excerpt = searchable_text(message)[passage["start"] : passage["end"]].strip()
            hits.append(
                Hit(
                    message,
                    excerpt,
                    round(float(score), 4),
                    ranking.signals(position),
                    bool(relevant[position]),
                )
            )
    return hits
