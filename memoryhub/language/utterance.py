"""What an extractor is given: a user's message, and the setting it was said in."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class EarlierTurn:
    # "user" or "assistant".
    role: str
    text: str
    speaker: str = ""


@dataclass(frozen=True)
class Utterance:
    text: str
    # The turns just before it, oldest first.
    before: tuple[EarlierTurn, ...] = ()
    # The day on which it was said, where the user was.
    day: date | None = None
    # The message's `name`, if it has one.
    speaker: str = ""
    # False if a second person is speaking in the user's role.
    is_users_own: bool = True

    @property
    def prompted_by(self) -> str:
        """What the assistant said last, if this message is the reply to it."""
        if self.before and self.before[-1].role == "assistant":
            return self.before[-1].text
        return ""
