"""Dates in English: the day a statement points to, and the period a query names."""

import re
from datetime import date, timedelta

from memoryhub.language.base import Dates
from memoryhub.language.meanings import Period

MONTHS = """
    january february march april may june july august september october november
    december
""".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3}
COUNTS |= {word: count for count, word in enumerate(NUMBERS, 1)}
DAYS_FROM_TODAY = {"yesterday": -1, "last night": -1, "tomorrow": 1}

MONTH = (
    rf"(?:{'|'.join(MONTHS)}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov"
    r"|dec)(?=\.? \d))"
)
WEEKDAY = "|".join(WEEKDAYS)
COUNT = rf"\d{{1,3}}|{'|'.join(sorted(COUNTS, key=len, reverse=True))}"
CALENDAR_DATE = re.compile(
    r"\b(?:(?P<day_before>[0-3]?\d)(?:st|nd|rd"
    rf"|th)?,? (?:of )?)?(?P<month>{MONTH})\b\.?"
    r"(?:,? (?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b)?(?:,? (?:of )?(?P<year>(?:19"
    r"|20)\d\d)\b)?",
    re.IGNORECASE,
)
ISO_DATE = re.compile(r"\b((?:19|20)\d\d)-(0[1-9]|1[0-2])(?:-([0-3]\d))?\b")
RELATIVE_DATE = re.compile(
    r"\b(?:(?P<near>yesterday|last night|today|tonight|this (?:morning|afternoon"
    r"|evening)|tomorrow)"
    rf"|(?P<side>last|next) (?P<period>weekend|week|month|year|{WEEKDAY})"
    rf"|(?P<ago>{COUNT}) (?P<ago_unit>day|week|month|year)s? ago"
    rf"|in (?P<ahead>{COUNT}) (?P<ahead_unit>day|week|month|year)s?)\b",
    re.IGNORECASE,
)
ANY_TIME = (
    rf"yesterday|today|tonight|tomorrow|ago|recently|{WEEKDAY}"
    r"|(?:week(?:end)?|month|year)s?|(?:19|20)\d\d"
)
# These tell a time only after "last", "this" or "next".
SOME_TIME = "night|morning|summer|winter|spring|fall|autumn"
TIME_WORDS = re.compile(
    rf"\b(?:{ANY_TIME}|(?:last|this|next) (?:{SOME_TIME}))\b", re.IGNORECASE
)
TIME_WORD = re.compile(rf"\b(?:{ANY_TIME}|{SOME_TIME})\b", re.IGNORECASE)
ASKS_WHEN = re.compile(
    r"^\W*(?:(?:since |around )?when|how long|(?:in |on )?(?:what|which) (?:year|month"
    r"|day|date))\b",
    re.IGNORECASE,
)


def named_periods(text: str) -> list[Period]:
    periods = [
        Period(int(month), int(day or 0) or None, int(year))
        for year, month, day in ISO_DATE.findall(text)
    ]
    for match in CALENDAR_DATE.finditer(text):
        name = match["month"]
        day = match["day"] or match["day_before"]
        year = match["year"]
        # "May I", "march on" and a friend called April are not dates.
        introduced = re.search(
            r"\b(in|of|since|during|last|next|this|early|late|mid)\W$",
            text[: match.start()][-10:],
            re.I,
        )
        if day or year or introduced:
            month = [full[:3] for full in MONTHS].index(name[:3].casefold()) + 1
            periods.append(
                Period(month, int(day or 0) or None, int(year) if year else None)
            )
    return periods


def shift(start: date, count: int, unit: str) -> date:
    if unit == "day":
        return start + timedelta(days=count)
    if unit == "week":
        return start + timedelta(weeks=count)
    months = count * 12 if unit == "year" else count
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return Period(month + 1, start.day).bounds(year)[0]


def count_of(written: str) -> int:
    return COUNTS.get(written) or int(written)


def _relative_date(match: re.Match[str], said_on: date) -> date:
    found = {
        name: value.casefold() for name, value in match.groupdict().items() if value
    }
    if "near" in found:
        return shift(said_on, DAYS_FROM_TODAY.get(found["near"], 0), "day")
    if "ago" in found:
        return shift(said_on, -count_of(found["ago"]), found["ago_unit"])
    if "ahead" in found:
        return shift(said_on, count_of(found["ahead"]), found["ahead_unit"])
    sign = -1 if found["side"] == "last" else 1
    period = "saturday" if found["period"] == "weekend" else found["period"]
    if period not in WEEKDAYS:
        return shift(said_on, sign, period)
    days_away = (sign * (WEEKDAYS.index(period) - said_on.weekday())) % 7 or 7
    return shift(said_on, sign * days_away, "day")


class EnglishDates(Dates):
    def event_date(self, statement: str, said_on: date) -> date | None:
        for period in named_periods(statement):
            if period.year:
                first_day, _ = period.bounds(period.year)
                return first_day
        match = RELATIVE_DATE.search(statement)
        if match is None:
            return None
        try:
            return _relative_date(match, said_on)
        except (ValueError, OverflowError):
            return None

    def tells_time(self, text: str) -> bool:
        return bool(TIME_WORDS.search(text))

    def may_tell_time(self, word: str) -> bool:
        return bool(TIME_WORD.search(word))

    def asks_when(self, query: str) -> bool:
        return bool(ASKS_WHEN.match(query))
