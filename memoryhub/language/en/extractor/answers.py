"""Pairs a short answer with the assistant's question, without which it says nothing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.en.extractor.clauses import LEAD_IN
from memoryhub.language.en.extractor.pieces import Piece
from memoryhub.language.en.extractor.statements import as_judged
from memoryhub.language.en.vocabulary import content_terms
from memoryhub.language.verdicts import Kind, Verdict

# A question in the form of a request: "Please tell me your shoe size."
ASKS_FOR = re.compile(
    r"\b(?:tell (?:me|us)|let (?:me|us) know|provide|share|enter|confirm|give me"
    r"|i(?:'ll)? need)\b.{0,30}\b(?:your|what|which|where|how|whether)\b",
    re.IGNORECASE,
)
YES_OR_NO = re.compile(r"\W*(?:yes|yeah|yep|yup|no|nope|nah)\b", re.IGNORECASE)
STANDS_FOR_SOMETHING = re.compile(
    r"\b(?:it|them|one|two|three|four|five|both|do|dont|don't)$", re.IGNORECASE
)
MARKUP = re.compile(r"[*_`#]{1,3}")
# How far from the end of its turn a question may stand, in sentences.
LAST_FEW = 3
LONGEST_QUESTION = 200
MOST_WORDS = 12
# An answer with a subject mostly stands alone, unless it is as short as "I do".
MOST_WORDS_WITH_SUBJECT = 4
# The worth from which words without a subject are a fact by themselves.
STANDS_ALONE = 0.8
# A short preference is passed over if its worth with the question is below this.
CHOICE = 0.25
MOST_WORDS_OF_A_CHOICE = 7


@dataclass(frozen=True)
class Answer:
    question: str
    words: str
    # The first piece of the message. `words` may also have a "yes" or "no" before it.
    piece: Piece

    @property
    def text(self) -> str:
        return f"{self.question} {self.words}"

    @property
    def as_judged(self) -> str:
        """The form of the examples, in which a question mark parts the two."""
        return f"{self.question.rstrip('.:?？')}? {self.words}"

    @property
    def question_as_judged(self) -> str:
        """With a blank for the answer, it shows whether it asks about the person."""
        return f"{self.question.rstrip('.:?？')}? X"

    def candidate(self, verdicts: Mapping[str, Verdict]) -> Candidate | None:
        """What the pair says. None if the words are better read alone."""
        together = verdicts[self.as_judged]
        if not self._needs_question(together, verdicts):
            return None
        sentence = self.piece.sentence
        if together.reason:
            return Candidate(self.words, sentence, together.reason)
        return replace(together.candidate(self.text, sentence), question=self.question)

    def _needs_question(
        self, together: Verdict, verdicts: Mapping[str, Verdict]
    ) -> bool:
        alone = verdicts.get(as_judged(self.piece.text))
        if alone is None or together.is_secret:
            return True
        if alone.is_secret:
            return False
        if self.piece.has_subject:
            # "Which genre shall I search?" "I like comedies": a choice, for now.
            is_a_choice = together.reason == Reason.REQUEST and together.worth < CHOICE
            if is_a_choice and alone.kind == Kind.PREFERENCE:
                return True
            if len(self.piece.text.split()) > MOST_WORDS_WITH_SUBJECT:
                return False
            is_incomplete = alone.reason or not _names_something(self.piece.text)
            return bool(is_incomplete) and together.reason is None
        # "Anything else?" "no calls after six": a fact, but not the answer.
        is_statement = alone.kind == Kind.NEED or len(self.words.split()) > 2
        if alone.worth >= STANDS_ALONE and is_statement:
            is_personal = verdicts[self.question_as_judged].reason is None
            return is_personal and together.reason is None
        return True


def _names_something(clause: str) -> bool:
    """Whether it says what it is about, which "I'm a 9" and "I love it" don't."""
    has_noun = any(term.isalpha() for term in content_terms(clause))
    return has_noun and not STANDS_FOR_SOMETHING.search(clause)


def _question_in(turn: list[str]) -> str:
    """The last question of the turn, with the one before if the two stand together."""
    last = [MARKUP.sub("", sentence).strip() for sentence in turn[-LAST_FEW:]]
    asked: list[str] = []
    for sentence in reversed(last):
        if sentence.endswith(("?", "？")):
            asked.insert(0, LEAD_IN.sub("", sentence))
        elif asked:
            break
    if not asked:
        asked = [sentence for sentence in last if ASKS_FOR.search(sentence)][-1:]
    for count in (2, 1):
        question = " ".join(asked[-count:])
        if len(question) <= LONGEST_QUESTION:
            return question
    return ""


def answer_in(pieces: list[Piece], turn_before: list[str]) -> Answer | None:
    """The opening of the message, if it may be the answer to the turn before."""
    question = _question_in(turn_before)
    if not question or not pieces or pieces[0].position:
        return None
    first = pieces[0]
    if first.settled not in (None, Reason.SMALL_TALK):
        return None
    start = 0 if YES_OR_NO.match(first.sentence) else first.start
    words = first.sentence[start : first.end].rstrip(".! ")
    most = MOST_WORDS_OF_A_CHOICE if first.has_subject else MOST_WORDS
    if len(first.text.split()) > most or not re.search(r"\w", words):
        return None
    return Answer(question, words, first)
