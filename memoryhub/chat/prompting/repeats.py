"""Keeps a prompt from saying a thing twice, as a fact and as the message behind it."""

import re
from collections.abc import Iterable

from memoryhub.chat.prompting import quoting
from memoryhub.chat.prompting.candidates import Citation
from memoryhub.conversations.models import Message
from memoryhub.conversations.models.spans import GAP
from memoryhub.conversations.window import Turn
from memoryhub.language.registry import current_language
from memoryhub.memories.models import Memory
from memoryhub.text.terms import content_terms
from memoryhub.text.tokens import content_text

GAPS = re.compile(rf"{GAP}(?:[\s.,;!]*{GAP})*[.,;!]*")
# A reworded fact stands for its sentence, and the reverse, if it has this share of it.
LEAST_SHARED = 0.6
# Or if the sentence has no more terms than this beside it.
MOST_LOST = 2


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。")


def without_gap_runs(text: str) -> str:
    return GAPS.sub(GAP, text)


def says(sentence: str, fact: str) -> bool:
    """Whether the sentence, by itself, tells what the fact does."""
    if _plain(fact) in _plain(sentence):
        return True
    wanted = set(content_terms(fact))
    shared = wanted.intersection(content_terms(sentence))
    return len(shared) >= LEAST_SHARED * len(wanted)


class Said:
    """What the prompt holds so far."""

    def __init__(
        self,
        citations: dict[int, list[Citation]],
        session_pk: int,
        window: Iterable[Turn],
    ) -> None:
        self._citations = citations
        # The facts that have a line, by their ids.
        self._facts: dict[str, str] = {}
        self._fact_terms: list[set[str]] = []
        self._texts: set[str] = set()
        # The sentences that shown messages state each fact in, by the fact's id.
        self._stated: dict[str, str] = {}
        seqs = set()
        for turn in window:
            seqs.add(turn.seq)
            self._texts.add(_plain(content_text(turn.message.get("content"))))
        self._in_window = {
            citation.ref
            for cited in citations.values()
            for citation in cited
            if citation.session_pk == session_pk and citation.seq in seqs
        }
        facts = current_language().facts
        self._idle_terms = set(content_terms(facts.remember_word))

    def has_line(self, ref: str) -> bool:
        return ref in self._facts

    def holds(self, memory: Memory) -> bool:
        """Whether a message in the prompt tells all that the fact's line would."""
        if quoting.time_notes(memory):
            return False
        if memory.public_id in self._in_window:
            return True
        sentence = self._stated.get(memory.public_id)
        return sentence is not None and says(sentence, memory.content)

    def add_fact(self, ref: str, text: str) -> None:
        self._facts[ref] = text
        self._fact_terms.append(self._idle_terms.union(content_terms(text)))
        self._texts.add(_plain(text))

    def add_message(self, message: Message, excerpt: str, shown: str) -> None:
        self._texts.add(_plain(excerpt))
        for citation in self._citations.get(message.pk, ()):
            if citation.sentence in shown:
                self._stated[citation.ref] = citation.sentence

    def _without_facts(self, message: Message, excerpt: str) -> str:
        for citation in self._citations.get(message.pk, ()):
            fact = self._facts.get(citation.ref)
            if fact is None:
                continue
            start = excerpt.lower().find(fact.lower())
            if start >= 0 and excerpt[start:].lower().startswith(fact.lower()):
                excerpt = excerpt[:start] + GAP + excerpt[start + len(fact) :]
                continue
            terms = set(content_terms(citation.sentence))
            lost = terms.difference(content_terms(fact))
            if len(lost) <= max(MOST_LOST, (1 - LEAST_SHARED) * len(terms)):
                excerpt = excerpt.replace(citation.sentence, GAP)
        return excerpt

    def news_in(self, message: Message, excerpt: str) -> str:
        """The excerpt, with gaps for facts that have a line. Empty if none is new."""
        if _plain(excerpt) in self._texts:
            return ""
        rest = self._without_facts(message, excerpt)
        terms = set(content_terms(rest))
        if rest != excerpt:
            rest = without_gap_runs(rest)
            terms -= current_language().search.filler_terms
        if any(terms <= known for known in self._fact_terms):
            return ""
        return rest
