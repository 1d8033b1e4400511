"""The ways in which a fact fails to reach a reply, in words for support staff."""

from enum import Enum, IntEnum


class Stage(IntEnum):
    """The steps from a customer's words to a reply that uses them."""

    SAID = 1
    REMEMBERED = 2
    KEPT = 3
    GIVEN = 4
    USED = 5


class Cause(Enum):
    """Each has the step that failed, a label, and what happened in a sentence."""

    NEVER_SAID = (
        Stage.SAID,
        "Not found",
        "No earlier message of theirs seems to say this",
    )
    NO_USER = (
        Stage.SAID,
        "Not identified",
        "The agent didn't know who it was talking to",
    )
    OTHER_USER = (
        Stage.SAID,
        "Another account",
        "It was said under another account",
    )
    NEVER_LEARNED = (
        Stage.REMEMBERED,
        "Never learned",
        "They said it, but it was never remembered",
    )
    LEARNED_LATE = (
        Stage.REMEMBERED,
        "Learned too late",
        "It hadn't been remembered yet when the agent replied",
    )
    WRONG = (
        Stage.REMEMBERED,
        "Has them wrong",
        "The agent remembered something that they say is wrong",
    )
    IN_REVIEW = (
        Stage.KEPT,
        "Awaiting review",
        "It was waiting for someone to accept it",
    )
    SUPERSEDED = (Stage.KEPT, "Superseded", "It had been replaced as no longer true")
    CORRECTED = (Stage.KEPT, "Corrected", "Its memory had been changed to other words")
    MUTED = (Stage.KEPT, "Muted", "It had been muted")
    ENDED = (Stage.KEPT, "Ended", "It was remembered as something that was over")
    EXPIRED = (Stage.KEPT, "Expired", "Its memory had expired")
    DELETED = (Stage.KEPT, "Deleted", "Its memory had been deleted")
    MEMORY_OFF = (Stage.GIVEN, "Memory is off", "This agent is set not to use memories")
    ANOTHER_AGENTS = (Stage.GIVEN, "Another agent's", "Only another agent may know it")
    NOT_READABLE = (Stage.GIVEN, "Not readable", "Agents aren't allowed to read it")
    SEARCH_FAILED = (
        Stage.GIVEN,
        "Search failed",
        "Looking it up failed at that moment",
    )
    KEPT_OUT = (
        Stage.GIVEN,
        "Kept out",
        "It is kept out of the profile, and didn't seem related",
    )
    RANKED_LOW = (
        Stage.GIVEN,
        "Ranked low",
        "It was remembered, but other things seemed more related",
    )
    CUT = (Stage.GIVEN, "Cut", "It was found, but there was no room left for it")
    NO_RECORD = (
        Stage.GIVEN,
        "No record",
        "It was remembered, but there is no telling whether the agent had it",
    )
    IGNORED = (Stage.USED, "Ignored", "The agent had it, and didn't use it")

    def __init__(self, stage: Stage, label: str, headline: str) -> None:
        self.stage = stage
        self.label = label
        self.headline = headline
