"""What the classifier says of a clause, and what follows for learning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from memoryhub.core.database import Vector
from memoryhub.language.candidates import Candidate, Reason


class Kind(StrEnum):
    """The labels of what is kept."""

    # Allergies, health, diet, accessibility and hard limits.
    NEED = "need"
    # Who they are: name, age, sizes, home, work and habits.
    STANDING = "standing"
    # What they like and dislike, and how they want replies.
    PREFERENCE = "preference"
    # People, things that they own or use, events and plans.
    LASTING = "lasting"
    # What holds for some days or months.
    ENDING = "ending"
    # A fact that they aren't sure of themselves.
    UNSURE = "unsure"


# The labels of what is passed over.
REASONS = {
    "question": Reason.QUESTION,
    "request": Reason.REQUEST,
    "small_talk": Reason.SMALL_TALK,
    "passing": Reason.PASSING,
    "hypothetical": Reason.HYPOTHETICAL,
    "not_personal": Reason.NOT_PERSONAL,
    "secret": Reason.SECRET,
    "foreign": Reason.OTHER_LANGUAGE,
}
# From this worth a clause is kept for review, and from the next it is kept outright.
DOUBTFUL = 0.4
SURE = 0.45
# A clause of many words often holds a fact beside its main point, so it takes less.
MANY_WORDS = 12
DOUBTFUL_IF_LONG = 0.25
# From this chance of being a secret it is refused, whatever else it may be.
SECRET = 0.4


@dataclass(frozen=True)
class Verdict:
    text: str
    # The probability of each label.
    chances: Mapping[str, float]
    vector: Vector | None = None

    @cached_property
    def worth(self) -> float:
        """The probability that the text should be kept."""
        return sum(self.chances[kind] for kind in Kind)

    @cached_property
    def kind(self) -> Kind:
        """What the text is, if it is kept."""
        return max(Kind, key=lambda kind: self.chances[kind])

    @cached_property
    def is_secret(self) -> bool:
        return self.chances["secret"] >= SECRET

    @cached_property
    def is_sure(self) -> bool:
        return self.worth >= SURE and not self.is_secret

    @cached_property
    def reason(self) -> Reason | None:
        """Why the text is passed over, if it is."""
        if self.is_secret:
            return Reason.SECRET
        # A question that it answers doesn't count.
        own_words = self.text.rpartition("? ")[2]
        is_long = len(own_words.split()) >= MANY_WORDS
        if self.worth >= (DOUBTFUL_IF_LONG if is_long else DOUBTFUL):
            return None
        return REASONS[max(REASONS, key=lambda label: self.chances[label])]

    def candidate(self, text: str, sentence: str) -> Candidate:
        """The candidate for the text that was judged, or for one built around it."""
        if self.reason:
            return Candidate(text, sentence, self.reason)
        return Candidate(
            text,
            sentence,
            doubtful=not self.is_sure or self.kind == Kind.UNSURE,
            temporary=self.chances[Kind.ENDING] > self.worth / 2,
            vector=self.vector if text == self.text else None,
        )


# Gives the verdict on each text. One call serves a whole message.
Judge = Callable[[Sequence[str]], Mapping[str, Verdict]]
