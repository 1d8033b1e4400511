"""A query, analysed once, and the test of whether anything is relevant to it at all."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from django.conf import settings
from numpy.typing import ArrayLike, NDArray

from memoryhub.core.database import Vector
from memoryhub.language.registry import current_language
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.text.terms import content_terms, encode_terms, index_terms, query_terms

MOST_TERMS = 64


@dataclass
class Query:
    text: str
    _vectors: dict[str, Vector | None] = field(default_factory=dict)

    @cached_property
    def subject(self) -> str:
        rest = current_language().search.subject_of(self.text).strip()
        return rest if content_terms(rest) else self.text

    @cached_property
    def terms(self) -> list[str]:
        return query_terms(self.subject)[:MOST_TERMS]

    @cached_property
    def telling_terms(self) -> list[str]:
        return [
            term
            for term in self.terms
            if term not in current_language().search.weak_terms
        ] or self.terms

    @cached_property
    def topics(self) -> set[str]:
        found = set(current_language().vocabulary.topics(self.subject))
        return (
            found
            if set(self.terms) <= current_language().search.weak_terms
            else found - current_language().search.weak_topics
        )

    @cached_property
    def encoded(self) -> str:
        return encode_terms(index_terms(self.text))

    @cached_property
    def asks_for_everything(self) -> bool:
        """As in "What do you know about me?"."""
        return current_language().search.asks_for_everything(self.text)

    def vector(self, text: str | None = None) -> Vector | None:
        text = text or self.subject
        if text not in self._vectors:
            self._vectors[text] = embedder().embed_query(text)
        return self._vectors[text]


def is_relevant(
    similarity: ArrayLike, coverage: ArrayLike, on_topic: ArrayLike = False
) -> NDArray[np.bool_]:
    """Absolute evidence, since a ranking always has a best. `similarity` is NaN where there is no vector.

    Meaning alone must be close. A shared word or topic lowers the bar, and half the words remove it.
    """
    bar = settings.MEMORYHUB_MIN_SIMILARITY
    close, shared = (
        np.asarray(similarity, dtype=float),
        np.asarray(coverage, dtype=float),
    )
    hinted = ((shared > 0) & ~(close < bar - 0.15)) | (
        np.asarray(on_topic) & ~(close < bar - 0.18)
    )
    return (close >= bar) | (shared >= 0.5) | hinted


def evidence(
    similarity: ArrayLike, coverage: ArrayLike, on_topic: ArrayLike = False
) -> NDArray[np.float64]:
    """From 0 to 1, on one scale for memories and messages."""
    close, shared = (
        np.asarray(similarity, dtype=float),
        np.asarray(coverage, dtype=float),
    )
    meaning = np.where(np.isnan(close), 0.6 * shared, np.clip(close, 0, 1))
    return 0.6 * meaning + 0.27 * shared + 0.1 * np.asarray(on_topic)
