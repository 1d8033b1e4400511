"""What an extractor makes of a piece of a message."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from memoryhub.core.database import Vector

# A longer sentence is passed over, unless the user asks to have it remembered.
LONGEST_SENTENCE = 1200
# A fact may run over so many sentences: "I got a bike. It cost $800."
MOST_JOINED = 3


class Reason(StrEnum):
    """Why a piece of a message was passed over. The values are stored."""

    QUESTION = "question"
    REQUEST = "request"
    HYPOTHETICAL = "hypothetical"
    QUOTED = "quoted"
    SMALL_TALK = "small_talk"
    PASSING = "passing"
    NOT_PERSONAL = "not_personal"
    SECRET = "secret"
    OTHER_LANGUAGE = "other_language"
    TOO_LONG = "too_long"
    UNSUPPORTED = "unsupported"
    RETRACTED = "retracted"
    MUTED = "muted"
    READ_ONLY = "read_only"
    NO_MATCH = "no_match"
    EXCEPTION = "exception"
    NOT_ENDED = "not_ended"
    MODEL_FAILED = "model_failed"
    MODEL_FOUND_NOTHING = "model_found_nothing"
    MODEL_FAILED_UNREAD = "model_failed_unread"
    NEEDS_MODEL = "needs_model"
    OTHER_SPEAKER = "other_speaker"
    CORRECTED = "corrected"
    NO_ORDER = "no_order"
    UNSURE = "unsure"
    OWN_ID = "own_id"


# For staff and for models, who read them in English whatever users write in.
EXPLANATIONS: dict[str, str] = {
    Reason.QUESTION: "It is a question",
    Reason.REQUEST: "It asks for something",
    Reason.HYPOTHETICAL: "It is hypothetical",
    Reason.QUOTED: "It is quoted text, not the user's own statement",
    Reason.SMALL_TALK: "It is about this conversation",
    Reason.PASSING: "It won't stay true for long",
    Reason.NOT_PERSONAL: "It says nothing about the user",
    Reason.SECRET: "It holds a password, card number, key or other secret",
    Reason.OTHER_LANGUAGE: (
        "It is in another language, which takes a language model or a multilingual "
        "embedding model"
    ),
    Reason.TOO_LONG: "It is too long to be a fact",
    Reason.UNSUPPORTED: "The message doesn't say this",
    Reason.RETRACTED: "It was corrected or deleted after it was said",
    Reason.MUTED: "Staff have muted this fact",
    Reason.READ_ONLY: "It would change a memory that agents may only read",
    Reason.NO_MATCH: "Nothing like it is remembered",
    Reason.EXCEPTION: (
        "It orders everything forgotten but something, which could remove too much. "
        "Each fact to forget must be named"
    ),
    Reason.NOT_ENDED: (
        "The fact that it would end is newer, corrected or read-only, or the user "
        "wasn't sure"
    ),
    Reason.MODEL_FAILED: (
        "The model gave no usable answer, so the built-in extractor was used"
    ),
    Reason.MODEL_FOUND_NOTHING: "The model found no lasting fact in it",
    Reason.MODEL_FAILED_UNREAD: (
        "The model gave no usable answer, and only a model can obey the agent's "
        "remember. Relearning reads it again"
    ),
    Reason.NEEDS_MODEL: (
        "Only a model can obey the agent's remember, and none was there to learn "
        "with. Relearning reads it again"
    ),
    Reason.OTHER_SPEAKER: "Someone other than the user said it",
    Reason.CORRECTED: "It would change a fact that staff have corrected",
    Reason.NO_ORDER: "It is no plain order to forget",
    Reason.UNSURE: "The model was unsure, so the known fact was left as it is",
    Reason.OWN_ID: "It only gives the id under which the user is stored",
}


@dataclass(frozen=True)
class Candidate:
    """A fact to keep, an order to forget, or words to pass over."""

    text: str
    # The sentence of the message that it comes from.
    sentence: str
    # Why it is passed over, if it is.
    reason: Reason | None = None
    # A doubtful fact waits for review.
    doubtful: bool = False
    # The user asked for it, with "remember" or "forget".
    explicit: bool = False
    # If so, `text` names what is to be forgotten.
    forget: bool = False
    tags: list[str] = field(default_factory=list)
    # The vector of `text`, if it was embedded to be judged.
    vector: Vector | None = field(default=None, compare=False, repr=False)
    # The assistant's question that it answers. `text` stands alone without it.
    question: str = ""
    # It holds only for a time. Without `until`, its wording or a default gives the day.
    temporary: bool = False
    # The last day on which it is current.
    until: date | None = None
    # A model saw the known facts, so no rule adds to `until`, `replaces` or `ends`.
    decided: bool = False
    # The ids of the memories that it supersedes.
    replaces: tuple[str, ...] = ()
    # The ids of the memories that it says are over, or will be after `until`. If that
    # is all that it says, `text` is empty.
    ends: tuple[str, ...] = ()
