"""Judges which of a user's statements a complaint means, and how sure that is."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from memoryhub.chat import matters
from memoryhub.chat.prompting.gathering import only_asks
from memoryhub.core.database import Vector
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.memories.comparing import repeats, replaces
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.relevance import evidence
from memoryhub.text.terms import content_terms, index_terms
from memoryhub.workbench import reasons
from memoryhub.workbench.forgot.clues import Clue, Clues, Origin, telling_terms
from memoryhub.workbench.forgot.statements import Statement

# How much each clue counts where the customer doesn't say the thing again.
WEIGHTS = {
    Origin.NAMED: 1.0,
    Origin.ASKED_FOR: 1.0,
    Origin.QUESTION: 0.85,
    Origin.REPLY: 0.7,
}
# What a further kind of clue adds, as a share of its own fit.
SUPPORT = 0.25
# The fit of a fact that answers a question in other words.
SAME_MATTER = 0.55
# Of a statement that is about the same thing, but has another value or another owner.
RESEMBLANCE = 0.5
# From this fit, a statement is probably what is meant, if the next is so far behind.
LIKELY = 0.4
CLEAR_LEAD = 0.08
# The cosine from which two statements probably say one thing.
CLOSE = 0.55
# Below this, it isn't worth offering.
LEAST = 0.16
# The share of one text's terms that another must hold to say the same.
MOST_TERMS = 0.8
IDLE = (Reason.QUESTION, Reason.REQUEST, Reason.SMALL_TALK)


class Confidence(IntEnum):
    UNSURE = 0
    LIKELY = 1
    SURE = 2


@dataclass
class Match:
    """A statement, with the others that say the same."""

    statement: Statement
    score: float = 0
    # It holds all that the customer says again.
    agrees: bool = False
    # It is close to that, and has no other value.
    is_close: bool = False
    # It only resembles that: it has another value, or is about someone else.
    is_ruled_out: bool = False
    # How sure it is that the customer calls it wrong. None if they don't.
    disputed: Confidence | None = None
    same: list[Statement] = field(default_factory=list)

    @property
    def is_disputed(self) -> bool:
        return self.disputed is not None

    @property
    def statements(self) -> list[Statement]:
        return [self.statement, *self.same]


def share_held(terms: set[str], text: str) -> float:
    return len(terms.intersection(index_terms(text))) / max(len(terms), 1)


def contradicts(newer: str, older: str) -> bool:
    read = current_language().facts.read
    return replaces(read(newer), read(older))


def _is_of_another(stated: str, text: str) -> bool:
    """Whether the text tells of a person or pet whom the user didn't speak of."""
    language = current_language()
    if language.facts.is_about_another(stated, text):
        return True
    beings = language.facts.claim_of(text).owner & language.search.being_terms
    beings = beings or language.search.being_terms.intersection(content_terms(text)[:1])
    names_none = language.search.being_terms.isdisjoint(content_terms(stated))
    return bool(beings) and names_none and language.search.tells_of_self(stated)


def says(text: str, other: str) -> bool:
    """Whether `text` says all that `other` does."""
    facts = current_language().facts
    if repeats(facts.read(other), facts.read(text)):
        return True
    terms = telling_terms(other)
    holds_it = share_held(terms, text) >= MOST_TERMS
    figures = {term for term in terms if any(map(str.isdigit, term))}
    if not holds_it or not figures <= set(index_terms(text)):
        return False
    return not contradicts(other, text) and not _is_of_another(other, text)


def _has_other_value(stated: str, text: str) -> bool:
    """As an allergy to sesame has, beside one to peanuts."""
    facts = current_language().facts
    ours, theirs = facts.claim_of(stated), facts.claim_of(text)
    is_same_slot = (ours.slot, ours.owner) == (theirs.slot, theirs.owner)
    # With no word in common, one may be a kind of the other: a dog, and a beagle.
    shares_a_word = share_held(telling_terms(stated), text) > 0
    if is_same_slot and shares_a_word and ours.value and theirs.value:
        return not ours.value.intersection(index_terms(text))
    return _is_of_another(stated, text)


def _is_idle(statement: Statement) -> bool:
    """Whether it only asks or chats. Such a sentence resembles the question best."""
    saying = statement.saying
    if statement.memory or statement.corrected or saying is None or saying.asked:
        return False
    lesson = reasons.lesson_on(saying.message, telling_terms(saying.sentence))
    return only_asks(saying.sentence) or bool(lesson and lesson["reason"] in IDLE)


class Matcher:
    def __init__(self, clues: Clues, statements: list[Statement], asked_in: int | None):
        """`asked_in` is the primary key of the question's message."""
        self.clues = clues
        self.statements = statements
        self._asked_in = asked_in
        wordings = [text for one in statements for text in one.wordings]
        texts = list(dict.fromkeys([*wordings, *(clue.text for clue in clues.all)]))
        vectors = embedder().embed(texts) if wordings else None
        self._vectors: dict[str, Vector] = dict(zip(texts, vectors or [], strict=False))
        self._answers = {
            clue.text: self._told_in_other_words(clue, wordings)
            for clue in clues.all
            if clue.origin in (Origin.ASKED_FOR, Origin.QUESTION) and wordings
        }

    def _told_in_other_words(self, clue: Clue, texts: list[str]) -> list[str]:
        matter = matters.asked_about(clue.text)
        if matter is None:
            return []
        vectors = [self._vectors[text] for text in texts] if self._vectors else None
        return matter.told_by(texts, vectors)

    def _similarity(self, text: str, other: str) -> float:
        if not self._vectors:
            return np.nan
        return float(self._vectors[text] @ self._vectors[other])

    def _fit_of_text(self, clue: Clue, text: str) -> float:
        similarity = self._similarity(clue.text, text)
        language = current_language()
        topics = (
            set(language.vocabulary.topics(clue.text)) - language.search.weak_topics
        )
        on_topic = bool(topics.intersection(language.vocabulary.topics(text)))
        fit = float(evidence(similarity, share_held(clue.terms, text), on_topic))
        if text in self._answers.get(clue.text, ()):
            return max(fit, SAME_MATTER) + SUPPORT * min(fit, SAME_MATTER)
        return fit

    def _fit(self, origin: Origin, statement: Statement) -> float:
        fits = [
            self._fit_of_text(clue, text)
            for clue in self.clues.of(origin)
            for text in statement.wordings
        ]
        return max(fits, default=0)

    def _is_echoed(self, statement: Statement) -> bool:
        """Whether the reply brought up the statement's value by itself."""
        value = current_language().facts.claim_of(statement.text).value
        return bool(value) and value <= self.clues.new_in_reply

    def _by_circumstance(self, statement: Statement) -> float:
        origins = set(WEIGHTS)
        saying = statement.saying
        if _is_idle(statement):
            origins -= {Origin.QUESTION, Origin.REPLY}
            if saying and only_asks(saying.sentence):
                return 0
        if saying and saying.message.pk == self._asked_in:
            if _is_idle(statement):
                return 0
            origins -= {Origin.QUESTION}
        fits = sorted(WEIGHTS[one] * self._fit(one, statement) for one in origins)
        return fits[-1] + SUPPORT * fits[-2]

    def _dispute(self, statement: Statement) -> Confidence | None:
        """How sure it is that the customer calls this memory wrong, if they may."""
        if statement.memory is None:
            return None
        text = statement.text
        stated = [clue.text for clue in self.clues.of(Origin.STATED)]
        if any(contradicts(one, text) for one in stated):
            return Confidence.SURE
        if not self.clues.disputes or any(says(text, one) for one in stated):
            return None
        is_echoed = self._is_echoed(statement)
        denied = self.clues.of(Origin.DENIED)
        if any(share_held(clue.terms, text) >= MOST_TERMS for clue in denied):
            return Confidence.SURE if is_echoed else Confidence.LIKELY
        return Confidence.LIKELY if is_echoed else None

    def _match(self, statement: Statement) -> Match:
        match = Match(statement, self._by_circumstance(statement))
        dispute = self._dispute(statement)
        if dispute is not None:
            match.disputed = dispute
            match.score = LEAST + dispute * LEAST + SUPPORT * match.score
            return match
        stated = [clue.text for clue in self.clues.of(Origin.STATED)]
        if not stated:
            if self._is_echoed(statement):
                # What the reply itself says wasn't forgotten.
                match.score *= RESEMBLANCE
            return match
        self._compare(match, stated)
        fit = self._fit(Origin.STATED, statement)
        if match.is_ruled_out:
            fit *= RESEMBLANCE
        match.score = match.agrees + fit + SUPPORT * match.score
        return match

    def _compare(self, match: Match, stated: list[str]) -> None:
        """Judges the statement against what the customer says again."""
        statement = match.statement
        pairs = [(one, text) for one in stated for text in statement.wordings]
        holds_it = any(says(text, one) for one, text in pairs)
        saying = statement.saying
        if saying and not statement.memory and only_asks(saying.sentence):
            # "Do you have vegan options?" holds the word, and only hints at the fact.
            match.is_close = holds_it
            match.is_ruled_out = not holds_it
        elif holds_it:
            match.agrees = match.is_close = True
        elif all(_has_other_value(*pair) or contradicts(*pair) for pair in pairs):
            match.is_ruled_out = True
        else:
            match.is_close = any(self._similarity(*pair) >= CLOSE for pair in pairs)

    def matches(self) -> list[Match]:
        """The best first, with each statement under the best that says the same."""
        found = sorted(map(self._match, self.statements), key=lambda one: -one.score)
        distinct: list[Match] = []
        for match in found:
            if match.score < LEAST:
                break
            twin = next((one for one in distinct if _are_alike(one, match)), None)
            if twin:
                twin.same.append(match.statement)
            else:
                distinct.append(match)
        return distinct


def _are_alike(one: Match, other: Match) -> bool:
    ours, theirs = one.statement, other.statement
    if one.is_disputed != other.is_disputed or ours.user != theirs.user:
        return False
    if one.agrees or other.agrees:
        return one.agrees == other.agrees
    terms = telling_terms(ours.text)
    return terms == telling_terms(theirs.text) and says(theirs.text, ours.text)


def confidence_in(best: Match, others: list[Match], clues: Clues) -> Confidence:
    """For the best match that the customer doesn't dispute."""
    if best.agrees:
        return Confidence.SURE
    lead = best.score - max((one.score for one in others), default=0)
    is_near = best.is_close if clues.of(Origin.STATED) else best.score >= LIKELY
    if is_near and lead >= CLEAR_LEAD:
        return Confidence.LIKELY
    return Confidence.UNSURE
