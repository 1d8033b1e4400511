"""Scores texts by whether their day is one that the query names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from memoryhub.language.asking import NamedDays, Stance
from memoryhub.language.meanings import Period
from memoryhub.recall.bm25 import Mask, Scores

Numbers = NDArray[np.int64]
HOURS_A_DAY = 24
# People tell of an event on the day or soon after.
DAYS_TO_REPORT = 7
MOST_YEARS = 50
# How well a text's day fits.
WITHIN = 1.0
ON_THE_DAY = 1.5
AT_THE_HOUR = 2.0
SOON_AFTER = 0.7
ANOTHER_YEAR = 0.8
# "I moved last week" says less of what is wanted than a question about last week.
ONLY_MENTIONED = 0.5


@dataclass
class DayFit:
    """For each text, how well its day fits, and whether that makes it relevant."""

    scores: Scores
    is_asked: Mask

    @classmethod
    def none(cls, count: int) -> "DayFit":
        return cls(np.zeros(count), np.zeros(count, dtype=bool))

    def __or__(self, other: "DayFit") -> "DayFit":
        scores = np.maximum(self.scores, other.scores)
        return DayFit(scores, self.is_asked | other.is_asked)


def hour_number(local_time: datetime) -> int:
    """The hour on the user's clock, counted from the calendar's start."""
    return local_time.toordinal() * HOURS_A_DAY + local_time.hour


def _in_year(day: date, years_back: int) -> int:
    return Period(day.month, day.day).bounds(day.year - years_back)[0].toordinal()


def _runs(named: NamedDays, days: Numbers) -> Iterator[tuple[int, int]]:
    """The first and last day, and then the same in each earlier year that may count."""
    years = 1
    if named.any_year:
        earliest = date.fromordinal(int(days[days > 0].min(initial=days.max() or 1)))
        years = min(max(named.last.year - earliest.year + 2, 1), MOST_YEARS)
    for years_back in range(years):
        yield _in_year(named.first, years_back), _in_year(named.last, years_back)


def _scores_within(within: Mask, first: int, last: int) -> Scores:
    return np.where(within, ON_THE_DAY if first == last else WITHIN, 0.0)


def _fit(named: NamedDays, hours: Numbers, allowed: Mask, reported: Mask) -> DayFit:
    days = hours // HOURS_A_DAY
    fit = DayFit.none(len(days))
    is_latest = True
    for first, last in _runs(named, days):
        within = (days >= first) & (days <= last)
        scores = _scores_within(within, first, last)
        soon_after = reported & (days > last) & (days <= last + DAYS_TO_REPORT)
        scores[soon_after] = SOON_AFTER
        if first == last:
            scores[soon_after & (days == last + 1)] = WITHIN
        if named.hours:
            start, end = (first * HOURS_A_DAY + hour for hour in named.hours)
            at_the_hour = (hours >= start) & (hours < end)
            scores[at_the_hour] = AT_THE_HOUR
            within |= at_the_hour
        if is_latest:
            fit |= DayFit(scores, within)
        else:
            fit.scores = np.maximum(fit.scores, ANOTHER_YEAR * scores)
        # "In March" is the latest March of which anything is known.
        is_latest = is_latest and not (within & allowed).any()
    return fit


def _by_stance(fit: DayFit, named: NamedDays) -> DayFit:
    if named.stance == Stance.ASKED:
        return fit
    share = ONLY_MENTIONED if named.is_relative else 1
    return DayFit(share * fit.scores, np.zeros(len(fit.scores), dtype=bool))


def said_on(
    named_days: Sequence[NamedDays], hours: Numbers, allowed: Mask, tells_time: Mask
) -> DayFit:
    """By the hour at which each text was said. A later text may tell of the time."""
    fit = DayFit.none(len(hours))
    for named in named_days:
        if named.stance != Stance.PLANNED:
            reported = tells_time | (not named.is_relative)
            fit |= _by_stance(_fit(named, hours, allowed, reported), named)
    return fit


def speaking_of(
    named_days: Sequence[NamedDays], days: Numbers, allowed: Mask
) -> DayFit:
    """By the day that each text speaks of, which is 0 if it speaks of none."""
    fit = DayFit.none(len(days))
    for named in named_days:
        runs = _runs(named, days)
        for first, last in runs:
            within = (days >= first) & (days <= last)
            found = DayFit(_scores_within(within, first, last), within)
            if named.stance == Stance.PLANNED:
                fit |= found
                break
            fit |= _by_stance(found, named)
            if (within & allowed).any():
                break
    return fit
