"""What a language reads in a query, in forms that are the same for every language."""

from dataclasses import dataclass
from datetime import date
from enum import Enum, StrEnum, auto


class Stance(StrEnum):
    """What a query does with the days that it names."""

    # "What did we talk about yesterday?" All that was said then is wanted.
    ASKED = "asked"
    # "I moved last week." What was said then may help, if it fits otherwise.
    MENTIONED = "mentioned"
    # "Book a table for Monday." Only what speaks of that day bears on it.
    PLANNED = "planned"


@dataclass(frozen=True)
class NamedDays:
    """A run of the user's days, both ends included, and the words that name it."""

    words: str
    first: date
    last: date
    stance: Stance = Stance.ASKED
    # The part of the day, in hours from the start of `first`. A night ends past 24.
    hours: tuple[int, int] | None = None
    # "In March" names the latest March, but may mean an earlier one.
    any_year: bool = False
    # "Yesterday" means another day in every text, and "March" doesn't.
    is_relative: bool = True


class Reliance(Enum):
    """How a message stands to the turns before it."""

    # "Thanks!", "Good morning"
    SMALL_TALK = auto()
    # "OK", "great": an answer after a question, and small talk otherwise.
    ASSENT = auto()
    # "How much was it?", "and for her?", "yes please"
    REFERS_BACK = auto()
    # "Thailand", "two adults": it has no sentence of its own.
    FRAGMENT = auto()
    # "Where do I live?", "Who is Tom?": it says whom it is about.
    ANCHORED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Name:
    """A name in a text."""

    words: str
    # The terms of what the text says that it names: "landlord" in "my landlord, Tom".
    role: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Question:
    """What a question or a request comes to, without its phrasing."""

    # The terms of what it is about.
    terms: frozenset[str]
    # What it wants to know of that, such as a time or a price, if the language tells.
    wanted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Grievance:
    """What a complaint of being forgotten is about, without the complaining."""

    # What the user says is so: "I'm vegetarian".
    stated: tuple[str, ...] = ()
    # What they only name: "my order number".
    named: tuple[str, ...] = ()
    # What they say the agent has wrong: "Anna" in "It's Ann, not Anna".
    denied: tuple[str, ...] = ()
    # They say that something is wrong, and not only forgotten.
    disputes: bool = False
