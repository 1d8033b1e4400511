"""A search query, analysed once."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import TypedDict

import numpy as np
from django.utils import timezone

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message
from memoryhub.core import time_zones
from memoryhub.core.database import Vector
from memoryhub.language.asking import NamedDays, Stance
from memoryhub.language.registry import current_language
from memoryhub.language.words import words
from memoryhub.memories.models import Memory
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.text.terms import (
    content_terms,
    encode_terms,
    index_terms,
    query_terms,
    stem,
)

MOST_TERMS = 64
# An earlier turn of less weight helps to rank, but makes nothing relevant.
LEAST_DECIDING_WEIGHT = 0.5
# What a query with no term of its own counts beside an earlier turn.
EMPTY_WEIGHT = 0.3


@dataclass(frozen=True)
class EarlierTurn:
    """A turn that the query leans on. A `weight` of 1 equals the query's own."""

    role: str
    text: str
    weight: float

    @property
    def decides(self) -> bool:
        return self.weight >= LEAST_DECIDING_WEIGHT

    @cached_property
    def terms(self) -> list[str]:
        search = current_language().search
        idle = search.weak_terms | search.filler_terms
        return [term for term in content_terms(self.text) if term not in idle]


@dataclass(frozen=True)
class Lead:
    """A name that a first result gave, by which more is looked for."""

    name: str
    terms: tuple[str, ...]
    # The terms of what it names, such as "landlord". Empty if the text doesn't say.
    role: frozenset[str]
    source: Memory | Message


class DaysOut(TypedDict):
    words: str
    first: str
    last: str
    stance: str


class QueryOut(TypedDict):
    """What was searched for, as JSON. `text`, `turns` and `names` are users' words."""

    text: str
    small_talk: bool
    # Oldest first.
    turns: list[str]
    dates: list[DaysOut]
    names: list[str]


def local_today(user: EndUser | None = None) -> date:
    """The user's day, or without a user the installation's."""
    if user:
        return user.today
    return timezone.now().astimezone(time_zones.named_or_default("")).date()


@dataclass
class Query:
    text: str
    # The user's day, from which "yesterday" is counted.
    today: date = field(default_factory=local_today)
    # Newest first. `following.query_for` sets these three.
    earlier: list[EarlierTurn] = field(default_factory=list)
    earlier_days: list[NamedDays] = field(default_factory=list)
    is_small_talk: bool = False
    # `finding.find` sets this, once it has the first results.
    leads: list[Lead] = field(default_factory=list)
    _vectors: dict[str, Vector | None] = field(default_factory=dict)

    @cached_property
    def days(self) -> list[NamedDays]:
        """The days that it names, or else those of the question that it follows."""
        named = current_language().search.named_days(self.text, self.today)
        return named or self.earlier_days

    @cached_property
    def _asked_days(self) -> list[NamedDays]:
        return [days for days in self.days if days.stance == Stance.ASKED]

    def _without(self, named: list[NamedDays]) -> str:
        text = self.text
        for days in named:
            text = text.replace(days.words, " ", 1)
        return " ".join(text.split())

    @cached_property
    def asks_only_for_days(self) -> bool:
        """As "What did we talk about yesterday?", which has no word to look for."""
        if not self._asked_days:
            return False
        rest = content_terms(self._without(self._asked_days))
        search = current_language().search
        return set(rest) <= search.goings_on_terms | search.filler_terms

    @cached_property
    def subject(self) -> str:
        """What is asked about: "my work" in "What do you know about my work?"."""
        # In an older text, "yesterday" means another day.
        text = self._without([days for days in self._asked_days if days.is_relative])
        subject = current_language().search.subject_of(text).strip()
        if content_terms(subject):
            return subject
        return text or self.text

    @cached_property
    def terms(self) -> list[str]:
        if self.asks_only_for_days:
            return self._calendar_terms()
        if not any(turn.decides for turn in self.earlier):
            return query_terms(self.subject)[:MOST_TERMS]
        filler = current_language().search.filler_terms
        own = [term for term in content_terms(self.subject) if term not in filler]
        return own[:MOST_TERMS]

    def _calendar_terms(self) -> list[str]:
        """The names of months, by which a later text may speak of those days."""
        named = [days.words for days in self._asked_days if not days.is_relative]
        found = [word for word in words(" ".join(named)) if word.isalpha()]
        ambiguous = current_language().search.ambiguous_months
        return stem(word for word in found if word not in ambiguous)

    @cached_property
    def telling_terms(self) -> list[str]:
        """The terms without the very common ones, unless there are no others."""
        weak = current_language().search.weak_terms
        telling = [term for term in self.terms if term not in weak]
        if any(turn.decides for turn in self.earlier):
            return telling
        return telling or self.terms

    @cached_property
    def earlier_terms(self) -> dict[str, float]:
        """The further terms of the earlier turns, each with its weight."""
        weights: dict[str, float] = {}
        for turn in self.earlier:
            for term in turn.terms:
                if term not in self.terms:
                    weights[term] = max(weights.get(term, 0), turn.weight)
        return dict(list(weights.items())[:MOST_TERMS])

    @cached_property
    def topics(self) -> set[str]:
        """The topics asked about. A weak one counts only if every term is weak."""
        if self.asks_only_for_days:
            return set()
        language = current_language()
        found = set(language.vocabulary.topics(self.subject))
        if set(self.terms) <= language.search.weak_terms and not self.earlier:
            return found
        return found - language.search.weak_topics

    @cached_property
    def encoded(self) -> str:
        """The whole text's terms, as a passage with the same words stores them."""
        # Every earlier "yes please" would match exactly, and tell nothing.
        if any(turn.decides for turn in self.earlier):
            return ""
        return encode_terms(index_terms(self.text))

    @cached_property
    def asks_for_everything(self) -> bool:
        """As in "What do you know about me?"."""
        if self._asked_days or any(turn.decides for turn in self.earlier):
            return False
        return current_language().search.asks_for_everything(self.text)

    def vector(self, text: str | None = None) -> Vector | None:
        """The vector of the subject, or of another wording of it."""
        if self.asks_only_for_days:
            return None
        text = text or self.subject
        if text not in self._vectors:
            self._vectors[text] = embedder().embed_query(text)
        return self._vectors[text]

    @cached_property
    def _earlier_vectors(self) -> list[Vector]:
        if not self.earlier:
            return []
        return embedder().embed_queries([turn.text for turn in self.earlier]) or []

    def wordings(self, text: str | None = None) -> list[tuple[Vector, bool]]:
        """The query's own vector, and its blend with each earlier turn's.

        Beside each is whether a text that is close to it is relevant.
        """
        own = self.vector(text)
        if own is None:
            return []
        # "How much was it?" alone is close to every price.
        is_empty = not self.terms and bool(self._earlier_vectors)
        found = [] if is_empty else [(own, True)]
        own_weight = EMPTY_WEIGHT if is_empty else 1.0
        for turn, vector in zip(self.earlier, self._earlier_vectors, strict=False):
            blend = own_weight * own + turn.weight * vector
            found.append((blend / max(np.linalg.norm(blend), 1e-9), turn.decides))
        return found

    def described(self) -> QueryOut:
        return {
            "text": self.text,
            "small_talk": self.is_small_talk,
            "turns": [turn.text for turn in reversed(self.earlier)],
            "dates": [
                {
                    "words": days.words,
                    "first": days.first.isoformat(),
                    "last": days.last.isoformat(),
                    "stance": days.stance.value,
                }
                for days in self.days
            ],
            "names": [lead.name for lead in self.leads],
        }
