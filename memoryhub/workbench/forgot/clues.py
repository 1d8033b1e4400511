"""What a complaint, the reply before it and the question before that give away."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from memoryhub.chat.prompting.gathering import only_asks
from memoryhub.language.asking import Grievance
from memoryhub.language.registry import current_language
from memoryhub.text.sentences import shorten
from memoryhub.text.terms import content_terms
from memoryhub.workbench.forgot.complaints import Complaint, sentences_of

MOST_OF_A_KIND = 3
LONGEST_CLUE = 400


class Origin(Enum):
    # The customer says it again: "I told you I'm vegan".
    STATED = auto()
    # They say what the agent has wrong: "I never said I was vegan".
    DENIED = auto()
    # They name it: "You forgot my address".
    NAMED = auto()
    # The reply asked for it: "What's your address?"
    ASKED_FOR = auto()
    # What they had asked, and what the reply said to that.
    QUESTION = auto()
    REPLY = auto()


def telling_terms(text: str) -> set[str]:
    """The terms without the very common ones, unless there are no others."""
    search = current_language().search
    terms = set(content_terms(text))
    return terms - search.weak_terms - search.filler_terms or terms


@dataclass
class Clue:
    origin: Origin
    text: str

    @cached_property
    def terms(self) -> set[str]:
        return telling_terms(self.text)


@dataclass
class Clues:
    all: list[Clue] = field(default_factory=list)
    # The customer says that something is wrong, and not only forgotten.
    disputes: bool = False
    # The terms that the reply has, and the question hadn't.
    new_in_reply: set[str] = field(default_factory=set)

    def add(self, origin: Origin, texts: list[str] | tuple[str, ...]) -> None:
        found = [Clue(origin, shorten(text, LONGEST_CLUE)) for text in texts]
        self.all += [clue for clue in found if clue.terms][:MOST_OF_A_KIND]

    def of(self, origin: Origin) -> list[Clue]:
        return [clue for clue in self.all if clue.origin == origin]

    @property
    def restatement(self) -> str:
        """What the customer says is so, as a sentence. Empty if they don't."""
        for clue in self.of(Origin.STATED):
            return clue.text[:1].upper() + clue.text[1:]
        return ""


def _grievance(complaint: Complaint) -> Grievance:
    said = [sentence for part in complaint.parts for sentence in sentences_of(part)]
    return current_language().search.grievance_in(said)


def clues_in(complaint: Complaint, words: str = "") -> Clues:
    """`words` are staff's own idea of what is meant, and take the place of the rest."""
    if words:
        clues = Clues()
        clues.add(Origin.STATED, [words])
        return clues
    grievance = _grievance(complaint)
    clues = Clues(disputes=grievance.disputes)
    clues.add(Origin.STATED, grievance.stated)
    clues.add(Origin.DENIED, grievance.denied)
    clues.add(Origin.NAMED, grievance.named)
    asked = " ".join(sentences_of(complaint.question)) if complaint.question else ""
    clues.add(Origin.QUESTION, [asked])
    if complaint.reply:
        reply = sentences_of(complaint.reply)
        turned = current_language().search.as_asked_by_user
        questions = [turned(one) for one in reversed(reply) if only_asks(one)]
        clues.add(Origin.ASKED_FOR, questions)
        clues.add(Origin.REPLY, [one for one in reply if not only_asks(one)])
        clues.new_in_reply = set(content_terms(" ".join(reply)))
        clues.new_in_reply -= set(content_terms(asked))
    return clues
