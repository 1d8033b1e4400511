"""Checks the evidence for a model's fact: the user's own words, and no secret."""

import re
from dataclasses import replace
from functools import cached_property

from memoryhub.language.candidates import LONGEST_SENTENCE, Candidate, Reason
from memoryhub.language.registry import current_language
from memoryhub.language.utterance import Utterance
from memoryhub.language.view import Span
from memoryhub.language.words import words
from memoryhub.learning import builtin
from memoryhub.learning.forgetting import permits_forgetting
from memoryhub.learning.labels import probabilities
from memoryhub.learning.modelled import nearness, unquoted
from memoryhub.learning.modelled.nearness import Wording
from memoryhub.learning.modelled.quotes import Quotable, letters_of, quotations_in
from memoryhub.text.masking import hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import passage_spans, sentences
from memoryhub.text.terms import canonical, content_terms, index_terms

QUESTION_MARKS = ("?", "？", "؟")
# How much of the end of an earlier turn, and of a quote, is compared with a fact.
LONGEST_COMPARED = 2000
# A fact that has this share of its words from a quotation is that quotation.
MOSTLY = 0.75
# A fact that has this share of its terms from around a quotation is about it.
PARTLY = 0.2
# A shorter quotation may be a name or a title.
WORDS_OF_A_STATEMENT = 4
# The model has judged that there is no secret, so the classifier must be this sure.
SURELY_SECRET = 0.7


def _sentence_spans(text: str) -> list[Span]:
    """Where each sentence stands. One that is too long to cite is cut in pieces."""
    spans = []
    end = 0
    for sentence in sentences(text):
        start = text.find(sentence, end)
        if start < 0:
            continue
        end = start + len(sentence)
        if len(sentence) <= LONGEST_SENTENCE:
            spans.append((start, end))
            continue
        spans += [(start + low, start + high) for low, high in passage_spans(sentence)]
    return spans


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _surely_gives_secret(text: str) -> bool:
    """One that masking can't find, such as a security answer."""
    if current_language().facts.examples is None:
        return False
    (chances,) = probabilities([text], [None])
    return chances.get("secret", 0) >= SURELY_SECRET


def _orders_forgetting(text: str) -> bool:
    # Without the marks that make it a pasted text.
    bare = re.sub(r"</?\w+>|[`>]", "\n", text)
    return any(piece.forget for piece in builtin.extract(bare, by_words=True))


class Evidence:
    """One message, as the evidence for what a model makes of it."""

    def __init__(self, utterance: Utterance) -> None:
        self.utterance = utterance
        self._whole = hide_secrets(utterance.text)
        self.own_words, self.pasted = current_language().facts.split_off_quoted(
            self._whole
        )
        self._own = Quotable(self.own_words)
        self._sentences = _sentence_spans(self.own_words)

    @cached_property
    def question(self) -> str:
        """What the assistant had just asked."""
        said = sentences(self.utterance.prompted_by[-LONGEST_COMPARED:])
        return " ".join(part for part in said if part.endswith(QUESTION_MARKS))

    def check(
        self, fact: str, quote: str, *, known: str = "", by_meaning: bool = True
    ) -> Candidate:
        """The fact with its sentence, or with the reason why it is refused.

        One that is far from its quote is doubtful. `known` is the text of the facts
        that it changes. `by_meaning` may wait for an embedding model.
        """
        if not self.utterance.is_users_own:
            return Candidate(fact, "", Reason.OTHER_SPEAKER)
        if self._gives_away_a_secret(fact):
            return Candidate(fact, "", Reason.SECRET)
        if quote.strip():
            return self._check_quote(fact, hide_secrets(quote), known, by_meaning)
        return self._check_without_quote(fact)

    def permits_forgetting(self) -> bool:
        """False if the user only asks about forgetting, or the order isn't theirs."""
        if not self.utterance.is_users_own or not permits_forgetting(self.own_words):
            return False
        is_pasted = any(_orders_forgetting(part) for part in self.pasted)
        return not is_pasted or _orders_forgetting(self.own_words)

    def _gives_away_a_secret(self, fact: str) -> bool:
        """Also if the fact has the secret's value, and calls it something else."""
        if not fact:
            return False
        if holds_secret(fact) or _surely_gives_secret(fact):
            return True
        return bool(self._secret_words.intersection(words(fact)))

    @cached_property
    def _secret_words(self) -> set[str]:
        said = words(self.utterance.text)
        is_short_answer = bool(self.question) and len(said) < WORDS_OF_A_STATEMENT
        if is_short_answer and _surely_gives_secret(
            f"{self.question} {self.utterance.text}"
        ):
            return set(said)
        return set(said) - set(words(self._whole))

    def _check_quote(
        self, fact: str, quote: str, known: str, by_meaning: bool
    ) -> Candidate:
        span = self._own.find(quote)
        if span is None:
            return self._check_wider_quote(fact, quote)
        covered = self._sentences_at(span)
        terms = content_terms(fact)
        sentence = max(covered, key=lambda part: Wording(part).share_of(terms))
        if self._is_a_quotation(fact, span):
            return Candidate(fact, sentence, Reason.QUOTED)
        if _surely_gives_secret(sentence) and not holds_secret(sentence):
            # Masking can't hide a secret of this kind, so only the quote is cited.
            sentence = self.own_words[span[0] : span[1]]
        candidate = Candidate(fact, sentence)
        if not fact:
            return candidate

        said = " ".join([self.question, *covered])
        earlier = [turn.text[-LONGEST_COMPARED:] for turn in self.utterance.before]
        leading_up = self.own_words[max(span[0] - LONGEST_COMPARED, 0) : span[0]]
        background = "\n".join([known, *earlier, leading_up])
        if nearness.is_near_in_words(fact, quote, said, background):
            return candidate
        if by_meaning and nearness.is_near_in_meaning(fact, said):
            return candidate
        return replace(candidate, doubtful=True)

    def _check_wider_quote(self, fact: str, quote: str) -> Candidate:
        """Checks a quote that isn't all in the user's own words."""
        if not self.pasted or Quotable(self._whole).find(quote) is None:
            return Candidate(fact, "", Reason.UNSUPPORTED)
        # It reaches into pasted text, so the own words must bear the fact out alone.
        candidate = self._check_without_quote(fact)
        if candidate.reason or candidate.doubtful:
            return Candidate(fact, "", Reason.QUOTED)
        return candidate

    def _check_without_quote(self, fact: str) -> Candidate:
        said = [self.own_words[start:end].strip() for start, end in self._sentences]
        candidate = unquoted.check(fact, said, self.question)
        if candidate.reason == Reason.UNSUPPORTED:
            if unquoted.check(fact, self.pasted, "").reason != Reason.UNSUPPORTED:
                return Candidate(fact, "", Reason.QUOTED)
            return candidate
        span = self._own.find(candidate.sentence)
        if span and self._is_a_quotation(fact, span):
            return replace(candidate, reason=Reason.QUOTED)
        return candidate

    def _sentences_at(self, span: Span) -> list[str]:
        covered = [place for place in self._sentences if _overlap(place, span)]
        return [self.own_words[start:end].strip() for start, end in covered or [span]]

    def _is_a_quotation(self, fact: str, span: Span) -> bool:
        """Whether the fact comes from between quotation marks, and only from there."""
        text = self.own_words
        for start, end in quotations_in(text):
            if not _overlap((start, end), span):
                continue
            quotation = text[start:end]
            if letters_of(quotation) == letters_of(text):
                # The user has only put their own answer in quotation marks.
                return False
            covered = " ".join(self._sentences_at(span))
            around = Wording(self.question, covered.replace(quotation, " "))
            is_whole = quotation in covered
            if is_whole and around.share_of(content_terms(fact)) >= PARTLY:
                continue
            is_inside = start <= span[0] and span[1] <= end
            is_statement = len(words(quotation)) >= WORDS_OF_A_STATEMENT
            share = Wording(canonical(quotation)).share_of(index_terms(canonical(fact)))
            if (is_inside and is_statement) or share >= MOSTLY:
                return not self._asks_to_remember(covered)
        return False

    def _asks_to_remember(self, sentence: str) -> bool:
        found = builtin.extract(sentence, by_words=True)
        return any(piece.explicit and not piece.forget for piece in found)
