"""Pairs a short answer with the assistant's question, without which it says nothing."""

import re
from dataclasses import dataclass, replace

from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.en.extractor.clauses import LEAD_IN
from memoryhub.language.en.extractor.pieces import Piece
from memoryhub.language.verdicts import Kind, Verdict

# A question in the form of a request: "Please tell me your shoe size."
ASKS_FOR = re.compile(
    r"\b(?:tell (?:me|us)|let (?:me|us) know|provide|share|enter|confirm|give me"
    r"|i(?:'ll)? need)\b.{0,30}\b(?:your|what|which|where|how|whether)\b",
    re.IGNORECASE,
)
YES_OR_NO = re.compile(r"\W*(?:yes|yeah|yep|yup|no|nope|nah)\b", re.IGNORECASE)
MARKUP = re.compile(r"[*_`#]{1,3}")
# How far from the end of its turn a question may stand, in sentences.
LAST_FEW = 3
LONGEST_QUESTION = 200
MOST_WORDS = 12
# An answer with a subject mostly stands alone, unless it is as short as "I do".
MOST_WORDS_WITH_SUBJECT = 4


@dataclass(frozen=True)
class Answer:
    question: str
    words: str
    # The pieces of the message that it covers.
    pieces: list[Piece]

    @property
    def text(self) -> str:
        return f"{self.question} {self.words}"

    @property
    def as_judged(self) -> str:
        """The form of the examples, in which a question mark parts the two."""
        return f"{self.question.rstrip('.:?？')}? {self.words}"

    def candidate(self, verdict: Verdict) -> Candidate:
        sentence = self.pieces[0].sentence
        if verdict.reason:
            return Candidate(self.words, sentence, verdict.reason)
        return replace(verdict.candidate(self.text, sentence), question=self.question)

    def is_needed(self, together: Verdict, alone: list[Candidate]) -> bool:
        """Whether the pair's verdict holds, and not those on the words alone."""
        if together.is_secret:
            return True
        if any(one.reason == Reason.SECRET for one in alone):
            return False
        stands_alone = any(one.reason is None for one in alone)
        if self.pieces[0].has_subject:
            return not stands_alone and together.reason is None
        return not (stands_alone and together.reason and together.kind == Kind.NEED)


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
    most = MOST_WORDS_WITH_SUBJECT if first.has_subject else MOST_WORDS
    if len(first.text.split()) > most or not re.search(r"\w", words):
        return None
    return Answer(question, words, [first])
