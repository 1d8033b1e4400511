"""Scores each of a user's messages for a query. docs/recall.md explains the signals."""

import re
from datetime import date
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.conversations.passages import Trait
from memoryhub.core.database import batches
from memoryhub.language.registry import current_language
from memoryhub.language.words import term_code
from memoryhub.recall import bm25
from memoryhub.recall.bm25 import Scores
from memoryhub.recall.query import Query, is_relevant
from memoryhub.recall.user_index import UserIndex, checksum
from memoryhub.text.terms import index_terms

# In standard deviations of the user's own messages.
WEIGHTS = {
    "vector": 0.42,
    "keyword": 0.05,
    "nearby": 0.42,
    "complete": 0.8,
    "session": 0.2,
    "theme": 0.45,
    "answer": 0.23,
    "speaker": 2.3,
    "date": 3.5,
    "time": 0.55,
    "statement": 0.35,
    "names": 0.45,
    "novelty": 0.25,
    "opening": 0.2,
    "exact": 100.0,
}
# How much a word counts for a message when it is said this many turns earlier (or, if negative, later).
# In rising order, since the last that applies is kept.
REACH = {-2: 0.5, 2: 0.6, -1: 0.6, 1: 0.8, 0: 1.0}
DAYS_TO_REPORT = 7
# People bring their news in a session's first turns.
OPENING_TURNS = 30
# Past this, a message is new because it is long.
MOST_NEW_TERMS = 8
TERMS_AT_ONCE = 8
Mask = NDArray[np.bool_]


def _standardized(values: Scores) -> Scores:
    """Zero where a value is unknown."""
    unknown = np.isnan(values)
    known = len(values) - int(np.count_nonzero(unknown))
    if known < len(values):
        values = np.where(unknown, np.nansum(values) / max(known, 1), values)
    deviations = values - values.sum() / len(values)
    spread = (deviations @ deviations / max(known, 1)) ** 0.5
    return deviations / spread if spread > 1e-6 else np.zeros(len(values))


def _shifted(values: NDArray[Any], sessions: NDArray[Any], turns: int) -> Scores:
    """Each message's view of the value so many turns earlier in its session."""
    moved = np.zeros(len(values))
    here, there = (
        (slice(turns, None), slice(None, -turns))
        if turns > 0
        else (slice(None, turns), slice(-turns, None))
    )
    moved[here] = values[there] * (sessions[here] == sessions[there])
    return moved


def _in_named_period(text: str, days: NDArray[Any]) -> Scores:
    """People tell of an event on the day or soon after."""
    boost = np.zeros(len(days))
    for period in current_language().dates.named_periods(text)[:4]:
        span = range(
            date.fromordinal(days.min()).year - 1, date.fromordinal(days.max()).year + 1
        )
        for year in [period.year] if period.year else span[-50:]:
            first, last = (day.toordinal() for day in period.bounds(year))
            close = 0.5 * (period.day is not None) * (days <= last + 1)
            boost = np.maximum(
                boost, ((days >= first) & (days <= last + DAYS_TO_REPORT)) * (1 + close)
            )
    return boost


class Ranking:
    """Every signal for every message of one user, as arrays in conversation order."""

    def __init__(self, index: UserIndex, query: Query, allowed: Mask) -> None:
        self.index, self.query, self.allowed = index, query, allowed
        self.sessions, self.traits = index.messages["session"], index.messages["traits"]
        self.named = [term for term in query.terms if term_code(term) in index.speakers]
        self.passage_scores = np.zeros(len(index.rows))
        self.similarity = self._similarity()
        self.parts = self._keyword_parts()
        self.parts["vector"] = _standardized(self.similarity)
        closest = np.fmax.reduceat(self.similarity, index.session_starts)
        self.parts["theme"] = _standardized(closest[index.session_numbers])
        self.parts |= self._conversation_parts() | self._standing_parts()
        self._weights = np.array([WEIGHTS[name] for name in self.parts])
        self._table = np.array(list(self.parts.values()))
        self.total: Scores = self._weights @ self._table

    def _similarity(self) -> Scores:
        # Who said it is a signal of its own; in the vector, a name would drown the subject.
        def unless_speaker(word: re.Match[str]) -> str:
            return "" if set(index_terms(word[1])) & set(self.named) else word[0]

        subject = (
            re.sub(
                rf"(\w+)(?:{current_language().search.name_ending})?",
                unless_speaker,
                self.query.subject,
            )
            if self.named
            else self.query.subject
        )
        vector = self.query.vector(subject if re.search(r"\w", subject) else None)
        if vector is None or len(vector) != self.index.vectors.shape[1]:
            return np.full(len(self.sessions), np.nan)
        cosines = np.where(
            self.index.rows["embedded"], self.index.vectors @ vector, np.nan
        ).astype(float)
        self.passage_scores += 5 * np.nan_to_num(cosines)
        return np.where(self.allowed, self.index.per_message(cosines), np.nan)

    def _keyword_parts(self) -> dict[str, Scores]:
        index = self.index
        terms = [
            term for term in self.query.terms if term not in self.named
        ] or self.query.terms
        telling = set(terms).intersection(self.query.telling_terms) or set(terms)
        own, nearby, session, self.coverage = np.zeros((4, len(self.sessions)))
        # These arrays have a row for each term, so a long query is taken in parts to bound their size.
        for some in batches(terms, TERMS_AT_ONCE):
            counts = index.corpus.counts(some)
            weights = bm25.weigh(counts, index.corpus.relative_lengths)
            said = index.per_message(counts, np.add) * self.allowed
            in_sessions = np.add.reduceat(said, index.session_starts, axis=-1)
            self.passage_scores += weights.sum(axis=0)
            self.coverage += np.array(
                [(term in telling) / len(telling) for term in some]
            ) @ (said > 0)
            own += index.per_message(weights).sum(axis=0) * self.allowed
            nearby += (bm25.rarity(counts) * self._reach(said)).sum(axis=0)
            session += bm25.weigh(in_sessions).sum(axis=0)[index.session_numbers]
        return {
            "keyword": _standardized(own),
            "nearby": _standardized(nearby),
            "complete": self.coverage**2,
            "session": _standardized(session),
        }

    def _reach(self, said: Scores) -> Scores:
        """How much each term counts for each message, given the messages that hold it."""
        reach, (terms, holding) = np.zeros(said.shape), np.nonzero(said)
        for turns, share in REACH.items():
            near = (holding + turns) % len(self.sessions)
            is_near = (near == holding + turns) & (
                self.sessions[near] == self.sessions[holding]
            )
            reach[terms[is_near], near[is_near]] = share
        return reach

    def _has(self, trait: Trait) -> Scores:
        return ((self.traits & trait) != 0).astype(float)

    def _conversation_parts(self) -> dict[str, Scores]:
        messages = self.index.messages
        has_vectors = self.parts["vector"].any()
        match = np.maximum(
            (self.parts["keyword"] + self.parts["vector"]) / (1 + has_vectors), 0
        )
        speaker = term_code(self.named[0]) if len(self.named) == 1 else -1
        exact = (messages["checksum"] == checksum(self.query.encoded)) & bool(
            self.query.encoded
        )
        return {
            "answer": _shifted(match * self._has(Trait.ASKS), self.sessions, 1)
            + _shifted(match, self.sessions, 2) / 2,
            "speaker": (messages["speaker"] == speaker).astype(float),
            "date": _in_named_period(self.query.text, messages["day"]),
            "time": self._has(Trait.TELLS_TIME)
            * (4 if current_language().dates.asks_when(self.query.text) else 1),
            "exact": exact.astype(float),
        }

    def _standing_parts(self) -> dict[str, Scores]:
        """How likely a message is to tell something, whatever is asked."""
        place = (
            np.arange(len(self.sessions))
            - self.index.session_starts[self.index.session_numbers]
        )
        return {
            "statement": self._has(Trait.FIRST_PERSON) - self._has(Trait.ENDS_ASKING),
            "names": self._has(Trait.NAMES),
            "novelty": np.log1p(np.minimum(self.index.new_terms, MOST_NEW_TERMS)),
            "opening": np.log(OPENING_TURNS / np.minimum(place + 1, OPENING_TURNS)),
        }

    def relevant(self) -> Mask:
        # Many messages touch a topic, so it counts only in the first person, and where meaning agrees.
        on_topic = np.any(
            [self.index.on_topic(topic) for topic in self.query.topics], axis=0
        )
        on_topic = (
            on_topic & (self._has(Trait.FIRST_PERSON) > 0) & ~np.isnan(self.similarity)
        )
        own = is_relevant(self.similarity, self.coverage, on_topic) | (
            self.parts["exact"] > 0
        )
        # "Yes, in March" shares nothing with the query, but answers a question that does.
        return own | (
            _shifted(own * self._has(Trait.ENDS_ASKING), self.sessions, 1) > 0
        )

    def best_passage(self, position: int) -> Any:
        bounds = [
            *self.index.first_passages[position : position + 2].tolist(),
            len(self.index.rows),
        ]
        rows = self.index.order[bounds[0] : bounds[1]]
        return self.index.rows[rows[self.passage_scores[rows].argmax()]]

    def signals(self, positions: NDArray[np.intp]) -> list[dict[str, float]]:
        """For each message: its similarity if it has one, its coverage, and the parts that aren't zero."""
        raw = (
            np.array([self.similarity[positions], self.coverage[positions]])
            .T.round(3)
            .tolist()
        )
        parts = (self._table[:, positions].T * self._weights).round(3).tolist()
        return [
            ({} if isnan(similarity) else {"similarity": similarity})
            | {"coverage": coverage}
            | {
                name: value
                for name, value in zip(self.parts, values, strict=True)
                if value
            }
            for (similarity, coverage), values in zip(raw, parts, strict=True)
        ]
