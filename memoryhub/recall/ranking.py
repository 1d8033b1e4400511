"""Scores each of a user's messages for a query. docs/recall.md explains the signals."""

import re
from collections.abc import Sequence
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import Trait
from memoryhub.core.database import batches
from memoryhub.language.registry import current_language
from memoryhub.language.words import term_code
from memoryhub.recall import bm25, days, second_step
from memoryhub.recall.bm25 import Mask, Scores
from memoryhub.recall.query import Lead, Query
from memoryhub.recall.relevance import is_near, is_relevant, term_shares
from memoryhub.recall.similarity import cosines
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
    "name": 2.0,
    "exact": 100.0,
}
# How much a word counts for a message when it is said this many turns earlier (or, if
# negative, later). In rising order, since the last that applies is kept.
REACH = {-2: 0.5, 2: 0.6, -1: 0.6, 1: 0.8, 0: 1.0}
# How many times the time signal counts, if the query asks when.
WHEN_FACTOR = 4
# In choosing a message's best passage: a cosine's weight beside a BM25 score.
PASSAGE_COSINE_WEIGHT = 5
# People bring their news in a session's first turns.
OPENING_TURNS = 30
# Past this, a message is new because it is long.
MOST_NEW_TERMS = 8
TERMS_AT_ONCE = 8


def _standardized(values: Scores) -> Scores:
    """Each value in standard deviations from the mean. Zero where it is NaN."""
    unknown = np.isnan(values)
    known_count = max(len(values) - int(np.count_nonzero(unknown)), 1)
    if unknown.any():
        values = np.where(unknown, np.nansum(values) / known_count, values)
    deviations = values - values.sum() / len(values)
    spread = (deviations @ deviations / known_count) ** 0.5
    if spread > 1e-6:
        return deviations / spread
    return np.zeros(len(values))


class Ranking:
    """Every signal for every message of one user, as arrays in conversation order."""

    def __init__(self, index: UserIndex, query: Query, allowed: Mask) -> None:
        self.index = index
        self.query = query
        self.allowed = allowed
        self.sessions = index.messages["session"]
        # The query's terms that are the name of someone who speaks in these messages.
        self.speaker_terms = [
            term for term in query.terms if term_code(term) in index.speakers
        ]
        # Both the keyword step and the vector step add to these.
        self.passage_scores = np.zeros(len(index.rows))
        self.similarity, self._deciding_similarity = self._similarities()
        tells_time = self._has(Trait.TELLS_TIME) > 0
        self._day_fit = days.said_on(
            query.days, index.messages["hour"], allowed, tells_time
        )
        self.coverage, self.parts = self._keyword_parts()
        self.parts |= self._vector_parts()
        self.parts |= self._conversation_parts()
        self.parts |= self._standing_parts()
        self._before_leads = sum(
            (WEIGHTS[name] * part for name, part in self.parts.items()),
            start=np.zeros(len(allowed)),
        )
        self.follow_leads(allowed)

    def _counts(self, terms: Sequence[str]) -> Scores:
        return self.index.per_message(self.index.corpus.counts(terms), np.add)

    def _is_source(self, lead: Lead) -> Mask:
        is_message = isinstance(lead.source, Message)
        return (self.index.messages["message"] == lead.source.pk) & is_message

    def follow_leads(self, eligible: Mask) -> None:
        """Brings `total` up to date with the query's leads."""
        self._followed = second_step.follow(
            self.query.leads, eligible, self._counts, self._is_source
        )
        self.parts["name"] = self._followed.scores
        self.total: Scores = self._before_leads + WEIGHTS["name"] * self.parts["name"]

    def _subject_without_speakers(self) -> str:
        """The query's subject, without names that would drown it in a vector."""
        subject = self.query.subject
        if not self.speaker_terms:
            return subject

        def unless_speaker(word: re.Match[str]) -> str:
            if set(index_terms(word[1])).intersection(self.speaker_terms):
                return ""
            return word[0]

        ending = current_language().search.name_ending
        rest = re.sub(rf"(\w+)(?:{ending})?", unless_speaker, subject)
        return rest if re.search(r"\w", rest) else subject

    def _similarities(self) -> Scores:
        """As `cosines`, by each message's best passage. NaN if it isn't allowed."""
        index = self.index
        wordings = self.query.wordings(self._subject_without_speakers())
        found = cosines(index.vectors, index.rows["embedded"], wordings)
        self.passage_scores += PASSAGE_COSINE_WEIGHT * np.nan_to_num(found[0])
        return np.where(self.allowed, index.per_message(found), np.nan)

    def _vector_parts(self) -> dict[str, Scores]:
        best_in_session = np.fmax.reduceat(self.similarity, self.index.session_starts)
        return {
            "vector": _standardized(self.similarity),
            "theme": _standardized(best_in_session[self.index.session_numbers]),
        }

    def _keyword_parts(self) -> tuple[Scores, dict[str, Scores]]:
        """Each message's coverage of the telling terms, and the keyword signals."""
        index = self.index
        terms = [term for term in self.query.terms if term not in self.speaker_terms]
        terms = terms or self.query.terms
        telling = set(terms).intersection(self.query.telling_terms)
        if self.query.telling_terms and not telling:
            telling = set(terms)
        importance = dict.fromkeys(terms, 1.0) | self.query.earlier_terms
        own, nearby, session = np.zeros((3, len(self.sessions)))
        covered = term_shares(self.query, [], telling) @ self._counts([])
        # The arrays have a row for each term, so a long query is taken in parts.
        for batch in batches(importance, TERMS_AT_ONCE):
            in_passages = index.corpus.counts(batch)
            in_messages = index.per_message(in_passages, np.add) * self.allowed
            in_sessions = np.add.reduceat(in_messages, index.session_starts, axis=-1)
            weights = bm25.weigh(in_passages, index.corpus.relative_lengths)
            factors = np.array([importance[term] for term in batch])

            self.passage_scores += factors @ weights
            covered += term_shares(self.query, batch, telling) @ (in_messages > 0)
            own += factors @ index.per_message(weights) * self.allowed
            nearby += factors @ (bm25.rarity(in_passages) * self._reach(in_messages))
            session += (factors @ bm25.weigh(in_sessions))[index.session_numbers]
        coverage = covered.max(axis=0)
        return coverage, {
            "keyword": _standardized(own),
            "nearby": _standardized(nearby),
            "complete": coverage**2,
            "session": _standardized(session),
        }

    def _reach(self, counts: Scores) -> Scores:
        """How much each term counts for each message, by how near it was said."""
        reach = np.zeros(counts.shape)
        terms, holders = np.nonzero(counts)
        for turns, share in REACH.items():
            wanted = holders + turns
            # Wrapped round so that it can be looked up; what wrapped is left out.
            neighbours = wanted % len(self.sessions)
            in_same_session = self.sessions[neighbours] == self.sessions[holders]
            exists = (neighbours == wanted) & in_same_session
            reach[terms[exists], neighbours[exists]] = share
        return reach

    def _has(self, trait: Trait) -> Scores:
        """1 for each message with the trait, and 0 for the rest."""
        return ((self.index.messages["traits"] & trait) != 0).astype(float)

    def _earlier(self, values: NDArray[Any], turns: int) -> Scores:
        """For each message, the value so many turns earlier in its session, or 0."""
        moved = np.zeros(len(values))
        in_same_session = self.sessions[turns:] == self.sessions[:-turns]
        moved[turns:] = np.where(in_same_session, values[:-turns], 0)
        return moved

    def _follows_a_match(self) -> Scores:
        """Scores the messages that come just after one that matches the query."""
        match = self.parts["keyword"] + self.parts["vector"]
        if self.parts["vector"].any():
            match /= 2
        match = np.maximum(match, 0)
        answers_it = self._earlier(match * self._has(Trait.ASKS), 1)
        return answers_it + self._earlier(match, 2) / 2

    def _conversation_parts(self) -> dict[str, Scores]:
        messages = self.index.messages
        by_speaker, exact = np.zeros((2, len(self.sessions)))
        if len(self.speaker_terms) == 1:
            by_speaker[messages["speaker"] == term_code(self.speaker_terms[0])] = 1
        if self.query.encoded:
            exact[messages["checksum"] == checksum(self.query.encoded)] = 1
        tells_time = self._has(Trait.TELLS_TIME)
        if current_language().dates.asks_when(self.query.text):
            tells_time *= WHEN_FACTOR
        return {
            "answer": self._follows_a_match(),
            "speaker": by_speaker,
            "date": self._day_fit.scores,
            "time": tells_time,
            "exact": exact,
        }

    def _standing_parts(self) -> dict[str, Scores]:
        """How likely a message is to tell something, whatever is asked."""
        session_start = self.index.session_starts[self.index.session_numbers]
        turn = np.arange(len(self.sessions)) - session_start + 1
        return {
            "statement": self._has(Trait.FIRST_PERSON) - self._has(Trait.ENDS_ASKING),
            "names": self._has(Trait.NAMES),
            "novelty": np.log1p(np.minimum(self.index.new_terms, MOST_NEW_TERMS)),
            "opening": np.log(OPENING_TURNS / np.minimum(turn, OPENING_TURNS)),
        }

    def relevant(self) -> Mask:
        """Which messages have anything to do with the query."""
        is_close = is_near(self._deciding_similarity)
        by_name = self._followed.relevant(self.total, is_close)
        return self._relevant_by_itself | self._day_fit.is_asked | by_name

    @cached_property
    def _relevant_by_itself(self) -> Mask:
        on_topic = np.zeros(len(self.sessions), dtype=bool)
        for topic in self.query.topics:
            on_topic |= self.index.on_topic(topic)
        # Many messages touch a topic, so it counts only in the first person, and where
        # there is a vector to agree with it.
        on_topic &= (self._has(Trait.FIRST_PERSON) > 0) & ~np.isnan(self.similarity)
        relevant = is_relevant(self._deciding_similarity, self.coverage, on_topic)
        relevant |= self.parts["exact"] > 0
        # "Yes, in March" shares no word with the query, but its question does.
        relevant_questions = relevant * self._has(Trait.ENDS_ASKING)
        return relevant | (self._earlier(relevant_questions, 1) > 0)

    def best_span(self, position: int) -> tuple[int, int]:
        """Where the message's best passage starts and ends in its text."""
        passages = self.index.passages_of(position)
        best = self.index.rows[passages[self.passage_scores[passages].argmax()]]
        return int(best["start"]), int(best["end"])

    def signals(self, positions: NDArray[np.intp]) -> list[dict[str, float]]:
        """Explains each message's rank: similarity, coverage and the weighted parts."""
        similarities = self.similarity[positions].round(3).tolist()
        coverages = self.coverage[positions].round(3).tolist()
        table = [WEIGHTS[name] * part[positions] for name, part in self.parts.items()]
        weighted = np.array(table).T.round(3).tolist()
        explained = []
        for place, values in enumerate(weighted):
            signals = {}
            if not isnan(similarities[place]):
                signals["similarity"] = similarities[place]
            signals["coverage"] = coverages[place]
            for name, value in zip(self.parts, values, strict=True):
                if value:
                    signals[name] = value
            explained.append(signals)
        return explained
