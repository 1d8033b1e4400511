"""Pairs a question with facts that answer it in other words.

"How do I get to work?" is far from "I commute by ferry", by words and by vectors. But
each is near examples of its own form, and the language's examples say which questions
and statements are about one matter.
"""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from django.conf import settings

from memoryhub.core.database import Vector
from memoryhub.language.registry import current_language
from memoryhub.language.words import words
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.text.terms import content_terms

# Its examples only resemble those of the real matters.
NO_MATTER = "other"
# How near an example must be, as a share of the way from the relevance cut to 1.
NEAR_QUESTION = 0.45
NEAR_STATEMENT = 0.1
# A fact may be of two matters, if the second is at most this much farther.
ALSO_NEAR = 0.04
# Without vectors: the share of words that a question and an example have in common.
SAME_WORDS = 0.75


@dataclass(frozen=True)
class Examples:
    texts: tuple[str, ...]
    # Of each text.
    matters: tuple[str, ...]

    def of(self, matter: str) -> list[str]:
        pairs = zip(self.texts, self.matters, strict=True)
        return [text for text, own in pairs if own == matter]


@cache
def _examples(path: Path, form: str) -> Examples:
    texts = []
    matters = []
    for matter, forms in tomllib.loads(path.read_text("utf-8")).items():
        for text in forms.get(form, []):
            texts.append(text)
            matters.append(matter)
    return Examples(tuple(texts), tuple(matters))


# By the embedder's label.
_vectors: dict[tuple[str, Examples], Vector] = {}


def _vectors_of(examples: Examples) -> Vector | None:
    key = (embedder().label, examples)
    if key not in _vectors:
        vectors = embedder().embed(examples.texts)
        if not vectors:
            return None
        _vectors[key] = np.array(vectors)
    return _vectors[key]


def _bar(share: float) -> float:
    cut = float(settings.MEMORYHUB_MIN_SIMILARITY)
    return cut + share * (1 - cut)


def _nearest_question(question: str, asked: Examples) -> int | None:
    """The place of the example that asks the same, if any does."""
    own = set(words(question))
    others = [set(words(text)) for text in asked.texts]
    closeness = np.array([len(own & other) / len(own | other) for other in others])
    if closeness.max() == 1:
        return int(closeness.argmax())
    bar = SAME_WORDS
    vectors = embedder().embed([question])
    table = _vectors_of(asked) if vectors else None
    if vectors and table is not None:
        closeness = table @ vectors[0]
        bar = _bar(NEAR_QUESTION)
    if closeness.max() < bar:
        return None
    return int(closeness.argmax())


def _names_another(question: str, examples: list[str]) -> bool:
    """Whether it names a person, a pet or a place that the examples don't."""
    search = current_language().search
    known = set(content_terms(" ".join(examples)))
    beings = search.being_terms.intersection(content_terms(question))
    return bool(beings - known or search.names_in(question))


@dataclass(frozen=True)
class Matter:
    name: str
    # The statements of every matter.
    told: Examples

    @property
    def is_told_of_others(self) -> bool:
        """As being married is, by "My wife is a designer"."""
        terms = content_terms(" ".join(self.told.of(self.name)))
        return not current_language().search.being_terms.isdisjoint(terms)

    def _cues(self) -> set[str]:
        """The terms that several of its statements have, and no other matter's."""
        own: Counter[str] = Counter()
        others = set()
        for text, matter in zip(self.told.texts, self.told.matters, strict=True):
            if matter == self.name:
                own.update(content_terms(text))
            else:
                others.update(content_terms(text))
        return {term for term, count in own.items() if count > 1} - others

    def told_by(
        self, texts: Sequence[str], vectors: Sequence[Vector] | None
    ) -> list[str]:
        """The texts that tell of it, the plainest first."""
        table = _vectors_of(self.told) if vectors else None
        if table is None:
            cues = self._cues()
            return [text for text in texts if cues.intersection(content_terms(text))]
        closeness = np.array(vectors) @ table.T
        is_own = np.array(self.told.matters) == self.name
        own = closeness[:, is_own].max(axis=1)
        rival = closeness[:, ~is_own].max(axis=1)
        fits = (own >= _bar(NEAR_STATEMENT)) & (own >= rival - ALSO_NEAR)
        return [texts[place] for place in np.argsort(-own) if fits[place]]


def asked_about(question: str) -> Matter | None:
    """The matter of their own life that the user asks about, if it is a known one."""
    search = current_language().search
    if search.matters is None or not search.is_first_person(question):
        return None
    asked = _examples(search.matters, "asked")
    place = _nearest_question(question, asked)
    if place is None or asked.matters[place] == NO_MATTER:
        return None
    name = asked.matters[place]
    if _names_another(question, asked.of(name)):
        return None
    return Matter(name, _examples(search.matters, "told"))
