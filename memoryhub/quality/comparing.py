"""Says whether an agent version is really worse, or better, than the one before."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from memoryhub.quality.rates import Rate, differ
from memoryhub.quality.report import Figures
from memoryhub.signals.models import Signal

SIGNAL_MEASURES = ("with_signals", *Signal.Name.values)
# The figures that versions are compared on. More is worse, except for `passed`.
MEASURES = ("rated_bad", "passed", *SIGNAL_MEASURES)
# With fewer conversations, even a doubled rate of trouble would hardly ever show.
ENOUGH = 30


class Verdict(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    MIXED = "mixed"
    NO_CLEAR_DIFFERENCE = "no_clear_difference"
    TOO_FEW = "too_few"


@dataclass(frozen=True)
class Shift:
    """A figure whose rate has moved by more than chance would move it."""

    figure: str
    before: Rate
    after: Rate

    @property
    def is_worse(self) -> bool:
        has_risen = self.after.share > self.before.share
        if self.figure == "passed":
            return not has_risen
        return has_risen


def shifts_between(
    before: Figures, after: Figures, measures: Collection[str] = MEASURES
) -> list[Shift]:
    """Allows for the number of measures, or one in three equal pairs would differ."""
    among = len(measures)
    if before.lacks_signals or after.lacks_signals:
        # The newest are searched first, so the later side would always look worse.
        measures = [figure for figure in measures if figure not in SIGNAL_MEASURES]
    return [
        Shift(figure, before.rate(figure), after.rate(figure))
        for figure in measures
        if differ(before.rate(figure), after.rate(figure), among=among)
    ]


@dataclass(frozen=True)
class Comparison:
    before: Figures
    after: Figures
    shifts: list[Shift]

    @property
    def verdict(self) -> Verdict:
        directions = {shift.is_worse for shift in self.shifts}
        if directions == {True}:
            return Verdict.WORSE
        if directions == {False}:
            return Verdict.BETTER
        if directions:
            return Verdict.MIXED
        sizes = (side.counts["conversations"] for side in (self.before, self.after))
        if min(sizes) < ENOUGH:
            return Verdict.TOO_FEW
        return Verdict.NO_CLEAR_DIFFERENCE


def compare_versions(versions: list[Figures]) -> list[Comparison]:
    """Compares each version with its agent's previous one that had conversations."""
    used = [version for version in versions if version.counts["conversations"]]
    return [
        Comparison(before, after, shifts_between(before, after))
        for before, after in pairwise(used)
        if before.scope.agent == after.scope.agent
    ]
