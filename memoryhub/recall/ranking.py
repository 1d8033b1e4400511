"""Scores each of a user's messages for a query. docs/recall.md explains the signals."""

import re
from collections.abc import Sequence
from functools import cached_property
from math import isnan

import numpy as np
from numpy.typing import NDArray

from memoryhub.conversations.models import Message
from memoryhub.conversations.stretches import Trait
from memoryhub.core.database import batches
from memoryhub.language.registry import current_language
from memoryhub.language.words import term_code
from memoryhub.recall import bm25, neighbours
from memoryhub.recall.bm25 import Mask, Scores
from memoryhub.recall.queries import days, second_step
from memoryhub.recall.queries.query import Lead, Query
from memoryhub.recall.relevance import is_near, is_relevant, term_shares
from memoryhub.recall.similarity import cosines
from memoryhub.recall.user_index import UserIndex, checksum
from memoryhub.recall.weights import weights_for
from memoryhub.text.terms import index_terms

# How many times the time signal counts, if the query asks when.
WHEN_FACTOR = 4
# In choosing a message's best passage: a cosine's weight beside a BM25 score.
PASSAGE_COSINE_WEIGHT = 5
# Past this many standard deviations, more closeness in meaning adds less and less.
CLOSE_ENOUGH = 1.5
# The best few messages are a second query, by which this many are ranked again.
FEEDBACK_SOURCES = 3
FEEDBACK_CANDIDATES = 300
TERMS_AT_ONCE = 8


def _standardized(values: Scores) -> Scores:
    """Each value in standard deviations from the mean. Zero where it is NaN."""
    known_count = len(values)
    total = float(values.sum())
    if isnan(total):
        is_known = ~np.isnan(values)
        known = values[is_known]
        known_count = max(len(known), 1)
        deviations = np.where(is_known, values - known.sum() / known_count, 0)
    else:
        deviations = values - total / known_count
    spread = (float(deviations @ deviations) / known_count) ** 0.5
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
        self._day_fit = days.said_on(
            query.days, index.messages["hour"], allowed, index.having(Trait.TELLS_TIME)
        )
        self.coverage, self.parts = self._keyword_parts()
        self.parts |= self._vector_parts()
        self.parts |= self._neighbour_parts()
        self.parts |= self._conversation_parts()
        self.parts |= index.standing_parts
        is_list = current_language().search.asks_for_several(query.text)
        self._weights = weights_for(asks_for_several=is_list and not query.days)
        self._before_leads = self._weights_of_parts() @ np.array([*self.parts.values()])
        self.parts["feedback"] = self._likeness_to_best(self._before_leads)
        self._before_leads += self._weights["feedback"] * self.parts["feedback"]
        self.follow_leads(allowed)

    def _weights_of_parts(self) -> Scores:
        return np.array([self._weights[name] for name in self.parts])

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
        self.total: Scores = (
            self._before_leads + self._weights["name"] * self.parts["name"]
        )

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
        self.passage_scores += PASSAGE_COSINE_WEIGHT * np.where(
            np.isnan(found[0]), 0, found[0]
        )
        return np.where(self.allowed, index.per_message(found), np.nan)

    def _vector_parts(self) -> dict[str, Scores]:
        best_in_session = np.fmax.reduceat(self.similarity, self.index.session_starts)
        self._closeness = _standardized(self.similarity)
        excess = np.maximum(self._closeness - CLOSE_ENOUGH, 0)
        return {
            "vector": self._closeness - excess + np.log1p(excess) / 2,
            "around": _standardized(neighbours.around(self._closeness, self.sessions)),
            "theme": _standardized(best_in_session[self.index.session_numbers]),
        }

    def _likeness_to_best(self, totals: Scores) -> Scores:
        """Finds what tells of the same things as the best messages, in other words."""
        index = self.index
        likeness = np.full(len(totals), np.nan)
        positions = np.flatnonzero(~np.isnan(self.similarity))
        if len(positions) <= FEEDBACK_SOURCES:
            return np.zeros(len(totals))
        if len(positions) > FEEDBACK_CANDIDATES:
            order = np.argpartition(-totals[positions], FEEDBACK_CANDIDATES)
            positions = positions[order[:FEEDBACK_CANDIDATES]]
        rows = index.order[index.first_passages[positions]]
        vectors = index.vectors[rows]
        vectors -= index.mean_vector
        # The products are scaled and not the vectors, which spares a pass over them.
        scales = 1 / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-9)
        best = np.argsort(-totals[positions], kind="stable")[:FEEDBACK_SOURCES]
        likeness[positions] = vectors @ (scales[best] @ vectors[best]) * scales
        return _standardized(likeness)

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
        things_asked = len(term_shares(self.query, [], telling))
        covered = np.zeros((things_asked, len(self.sessions)))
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
            reach = neighbours.word_reach(in_messages, self.sessions)
            nearby += factors @ (bm25.rarity(in_passages) * reach)
            session += (factors @ bm25.weigh(in_sessions))[index.session_numbers]
        coverage = covered.max(axis=0)
        return coverage, {
            "keyword": _standardized(own),
            "nearby": _standardized(nearby),
            "complete": coverage**2,
            "session": _standardized(session),
        }

    def _neighbour_parts(self) -> dict[str, Scores]:
        """What a message gains or loses by the matches beside and before it."""
        match = self.parts["keyword"] + self._closeness
        if self._closeness.any():
            match /= 2
        match = np.maximum(match, 0)
        asked = match * self.index.having(Trait.ASKS)
        answers_it = neighbours.earlier(asked, self.sessions, 1)
        return {
            "answer": answers_it + neighbours.earlier(match, self.sessions, 2) / 2,
            "repeat": neighbours.best_before(match, self.index.session_numbers),
        }

    def _conversation_parts(self) -> dict[str, Scores]:
        messages = self.index.messages
        by_speaker, exact = np.zeros((2, len(self.sessions)))
        if len(self.speaker_terms) == 1:
            by_speaker[messages["speaker"] == term_code(self.speaker_terms[0])] = 1
        if self.query.encoded:
            exact[messages["checksum"] == checksum(self.query.encoded)] = 1
        tells_time = self.index.having(Trait.TELLS_TIME).astype(float)
        if current_language().dates.asks_when(self.query.text):
            tells_time *= WHEN_FACTOR
        return {
            "speaker": by_speaker,
            "date": self._day_fit.scores,
            "time": tells_time,
            "exact": exact,
        }

    def relevant(self) -> Mask:
        """Which messages have anything to do with the query."""
        relevant = self._relevant_by_itself | self._day_fit.is_asked
        if self.query.leads:
            is_close = is_near(self._deciding_similarity)
            relevant |= self._followed.relevant(self.total, is_close)
        return relevant

    @cached_property
    def _relevant_by_itself(self) -> Mask:
        on_topic = np.zeros(len(self.sessions), dtype=bool)
        for topic in self.query.topics:
            on_topic |= self.index.on_topic(topic)
        # Many messages touch a topic, so it counts only in the first person, and where
        # there is a vector to agree with it.
        on_topic &= self.index.having(Trait.FIRST_PERSON) & ~np.isnan(self.similarity)
        relevant = is_relevant(self._deciding_similarity, self.coverage, on_topic)
        relevant |= self.parts["exact"] > 0
        # "Yes, in March" shares no word with the query, but its question does.
        relevant_questions = relevant & self.index.having(Trait.ENDS_ASKING)
        return relevant | (neighbours.earlier(relevant_questions, self.sessions, 1) > 0)

    def best_spans(self, positions: NDArray[np.intp]) -> list[tuple[int, int]]:
        """Where each message's best passage starts and ends in its text."""
        best = []
        for position in positions.tolist():
            passages = self.index.passages_of(position)
            best.append(passages[self.passage_scores[passages].argmax()])
        rows = self.index.rows
        return list(
            zip(rows["start"][best].tolist(), rows["end"][best].tolist(), strict=True)
        )

    def signals(self, positions: NDArray[np.intp]) -> list[dict[str, float]]:
        """Explains each message's rank: similarity, coverage and the weighted parts."""
        similarities = self.similarity[positions].round(3).tolist()
        coverages = self.coverage[positions].round(3).tolist()
        table = np.array([part[positions] for part in self.parts.values()])
        weighted = (table.T * self._weights_of_parts()).round(3).tolist()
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
