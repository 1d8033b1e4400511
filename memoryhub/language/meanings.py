"""What a language reads in a text, in forms that are the same for every language."""

import calendar
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

HOME = "home"


@dataclass(frozen=True)
class Claim:
    """What a statement claims, as far as is needed to see that another replaces it."""

    # A short code for what it is about, such as "name" or `HOME`. It is stored.
    slot: str
    # The terms that fill the slot. Empty for a plain yes or no.
    value: frozenset[str]
    affirmed: bool
    # False where the words may mean something else: "I work at a standing desk".
    is_clear: bool = True
    # True if the value is a country or the like, which may contain a town.
    is_region: bool = False

    def differs_from(self, older: "Claim") -> bool:
        """Whether the two say different things about the same slot."""
        if self.slot != older.slot:
            return False
        if self.affirmed != older.affirmed:
            return self.value <= older.value or older.value <= self.value
        if not self.affirmed:
            return False
        # "Sam" adds nothing to "Sam Jones", but "York" is not "New York".
        if self.slot == HOME:
            return self.value != older.value
        return not self.value <= older.value

    def replaces(self, older: "Claim") -> bool:
        """Whether the older claim can't hold any longer."""
        if not self.is_clear or not self.differs_from(older):
            return False
        are_both_homes = self.slot == HOME and self.affirmed and older.affirmed
        one_may_contain_the_other = self.is_region != older.is_region
        return not (are_both_homes and one_may_contain_the_other)


@dataclass(frozen=True)
class Target:
    """What an order to forget names."""

    # The terms that a memory should hold.
    terms: frozenset[str]
    # The same, with a tag's term in place of a word for it: "food" for "diet".
    terms_as_tags: frozenset[str] = frozenset()
    # The slot, if the words name one, as "my address" does.
    slot: str = ""
    is_everything: bool = False
    is_last_said: bool = False
    # If it names several things, as "my name and where I live" does, each of them.
    parts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Period:
    """A named month or day. Without a year it stands for that time in any year."""

    month: int
    day: int | None = None
    year: int | None = None

    def bounds(self, year: int) -> tuple[date, date]:
        """Its first and last day in that year."""
        _, days_in_month = calendar.monthrange(year, self.month)
        if self.day:
            day = date(year, self.month, min(self.day, days_in_month))
            return day, day
        return date(year, self.month, 1), date(year, self.month, days_in_month)


class Caption(Enum):
    """What the words before a number say that it is."""

    CARD = auto()
    PHONE = auto()
    # An account's number may be a card's, but is no phone number.
    ACCOUNT = auto()
    OTHER = auto()
