"""What is known of how a conversation went, and the figures that it counts towards."""

from collections import defaultdict
from collections.abc import Callable, Collection
from enum import IntFlag
from functools import cache

from memoryhub.conversations.models import Feedback
from memoryhub.grading.models import Grade
from memoryhub.signals.models import Signal


class Marks(IntFlag):
    """The values are stored, so they never change."""

    NONE = 0
    GOOD = 1
    BAD = 2
    PASS = 4
    FAIL = 8
    NO_REPLY = 16
    WANTS_PERSON = 32
    FRUSTRATED = 64
    REPEATED = 128
    REFUSED = 256
    FORGOT = 512


RATINGS = Marks.GOOD | Marks.BAD
VERDICTS = Marks.PASS | Marks.FAIL
SIGNALS = Marks(sum(Marks[name.upper()] for name in Signal.Name.values))


def _any_of(wanted: Marks) -> Callable[[Marks], bool]:
    return lambda marks: bool(marks & wanted)


def _ungraded_with(wanted: Marks) -> Callable[[Marks], bool]:
    return lambda marks: bool(marks & wanted) and not marks & VERDICTS


# For each column of `DailyCounts`, whether it counts a conversation with these marks.
FIGURES: dict[str, Callable[[Marks], bool]] = {
    "conversations": lambda _: True,
    "rated": _any_of(RATINGS),
    "rated_good": _any_of(Marks.GOOD),
    "rated_bad": _any_of(Marks.BAD),
    "graded": _any_of(VERDICTS),
    "passed": _any_of(Marks.PASS),
    "with_signals": _any_of(SIGNALS),
    **{name: _any_of(Marks[name.upper()]) for name in Signal.Name.values},
    "ungraded_bad": _ungraded_with(Marks.BAD),
    "ungraded_no_reply": _ungraded_with(Marks.NO_REPLY),
    "ungraded_signals": _ungraded_with(SIGNALS),
}


@cache
def figures_of(marks: Marks) -> frozenset[str]:
    return frozenset(name for name, counts in FIGURES.items() if counts(marks))


def still_lost(lost: Marks, present: Marks) -> Marks:
    """The lost marks that no present one stands in for.

    A conversation has one rating and one verdict, so a present one replaces a lost one.
    """
    for group in (RATINGS, VERDICTS):
        if present & group:
            lost &= ~group
    return lost & ~present


def marks_of(session_pks: Collection[int]) -> dict[int, Marks]:
    """The marks of each of these sessions, as stored now."""
    found: dict[int, Marks] = defaultdict(lambda: Marks.NONE)
    sources = ((Feedback, "rating"), (Grade, "verdict"), (Signal, "name"))
    for model, field in sources:
        rows = model.objects.filter(session__in=session_pks)
        for session_pk, value in rows.values_list("session", field):
            found[session_pk] |= Marks[value.upper()]
    for session_pk, marks in found.items():
        # As in `ratings.rating_of`, no complaint hides behind praise.
        if Marks.BAD in marks:
            found[session_pk] &= ~Marks.GOOD
    return found
