"""What a language reads in a text, in forms that are the same for every language."""

import calendar
from dataclasses import dataclass
from datetime import date
from enum import Enum, IntEnum, auto

HOME = "home"
# The slot of a denial that ends all that is said of its owner, as a death does.
EVERYTHING = "*"
# The slot of a name that is used for something, if nothing says for what.
UNKNOWN = "?"


class Change(IntEnum):
    """How plainly a statement says that something has changed."""

    NONE = 0
    # "Now", "no longer".
    MARKED = 1
    # "Switched to", "instead".
    SWITCH = 2
    # Nothing shows this much, so a slot that needs it holds any number of values.
    IMPOSSIBLE = 3


@dataclass(frozen=True)
class Claim:
    """One thing that a statement claims, as far as is needed to compare it."""

    # What it is about, such as "name" or `HOME`. A statement's first one is stored.
    slot: str
    # The terms that fill the slot. A denial without any denies them all.
    value: frozenset[str]
    affirmed: bool
    # False where the words may mean something else: "I joined Figma".
    is_clear: bool = True
    # Other words may confine it or take it back, so it replaces nothing.
    is_hedged: bool = False
    # Whom it is about. Empty for the user.
    owner: frozenset[str] = frozenset()
    # What another value must show to take this slot, and what this statement shows.
    needs: Change = Change.NONE
    change: Change = Change.NONE
    # Terms that narrow it: "for invoices".
    context: frozenset[str] = frozenset()
    # Terms that confine it to one part of life: "at work".
    setting: frozenset[str] = frozenset()
    # The names that tell its pet or person from another.
    names: frozenset[str] = frozenset()
    # The further slots in which a denial ends the value: a sale ends having and using.
    reaches: frozenset[str] = frozenset()
    # It holds beside another value: "I also work at".
    is_extra: bool = False
    # It is about several things, of which only one may change: "two cats".
    is_several: bool = False
    # It means one particular thing, of which the user may have more: "my cat died".
    is_particular: bool = False
    # It tells of something that happened, which nothing later undoes.
    is_history: bool = False
    # Values of different scales may both hold, as a town and a country do, unless their
    # areas are known to differ.
    scale: str = ""
    areas: frozenset[str] = frozenset()
    # A value that no list knows, and the sorts of name with which it fills the slot.
    wording: str = ""
    expects: frozenset[str] = frozenset()
    # Which of the statement's clauses makes it.
    clause: int = 0

    @property
    def has_one_value(self) -> bool:
        return self.needs != Change.IMPOSSIBLE


@dataclass(frozen=True)
class Reading:
    """All that a statement claims."""

    claims: tuple[Claim, ...]
    # Equal for two wordings of one fact, and for no others.
    gist: str
    # The gists of statements that say less, and nothing else.
    covers: frozenset[str] = frozenset()
    # How many clauses must be outdated for the whole to be.
    clauses: int = 1
    # Terms by which statements on the same subject can be found.
    cues: frozenset[str] = frozenset()
    # It tells of a change that has happened, so "this week" doesn't say when it ends.
    tells_of_change: bool = False
    # Its words confine it to a time: "this week", "for now".
    is_for_a_time: bool = False


@dataclass(frozen=True)
class Target:
    """What an order to forget names."""

    # The terms that a memory should hold.
    terms: frozenset[str]
    # The same, with a tag's term in place of a word for it: "food" for "diet". Empty
    # unless it names a whole subject, as "everything about my diet" does.
    terms_as_tags: frozenset[str] = frozenset()
    # The slots, if the words name some, as "my address" does, and terms of their facts.
    slots: frozenset[str] = frozenset()
    cues: frozenset[str] = frozenset()
    # The fact, if the words state it: "that I live in Oslo".
    statement: str = ""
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
