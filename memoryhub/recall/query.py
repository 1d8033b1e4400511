"""A search query, analysed once."""

from dataclasses import dataclass, field
from functools import cached_property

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
        """What is asked about: "my work" in "What do you know about my work?"."""
        subject = current_language().search.subject_of(self.text).strip()
        if content_terms(subject):
            return subject
        return self.text

    @cached_property
    def terms(self) -> list[str]:
        return query_terms(self.subject)[:MOST_TERMS]

    @cached_property
    def telling_terms(self) -> list[str]:
        """The terms without the very common ones, unless there are no others."""
        weak = current_language().search.weak_terms
        return [term for term in self.terms if term not in weak] or self.terms

    @cached_property
    def topics(self) -> set[str]:
        """The topics asked about. A weak one counts only if every term is weak."""
        language = current_language()
        found = set(language.vocabulary.topics(self.subject))
        if set(self.terms) <= language.search.weak_terms:
            return found
        return found - language.search.weak_topics

    @cached_property
    def encoded(self) -> str:
        """The whole text's terms, as a passage with the same words stores them."""
        return encode_terms(index_terms(self.text))

    @cached_property
    def asks_for_everything(self) -> bool:
        """As in "What do you know about me?"."""
        return current_language().search.asks_for_everything(self.text)

    def vector(self, text: str | None = None) -> Vector | None:
        """The vector of the subject, or of another wording of it."""
        text = text or self.subject
        if text not in self._vectors:
            self._vectors[text] = embedder().embed_query(text)
        return self._vectors[text]
