"""Dates in English text: the day that a statement points to, and the period that a query asks about."""

import re
from datetime import date, timedelta

from memoryhub.language.base import Dates
from memoryhub.language.meanings import Period

MONTHS = """january february march april may june july august september october november december""".split()
WEEKDAYS = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
]
COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3} | {
    word: count
    for count, word in enumerate(
        [
            "one",
            "two",
            "three",
            "four",
            "five",
            "six",
            "seven",
            "eight",
            "nine",
            "ten",
            "eleven",
            "twelve",
        ],
        1,
    )
}

MONTH = rf"(?:{'|'.join(MONTHS)}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?=\.? \d))"
WEEKDAY = "|".join(WEEKDAYS)
COUNT = rf"\d{{1,3}}|{'|'.join(sorted(COUNTS, key=len, reverse=True))}"
CALENDAR_DATE = re.compile(
    rf"\b(?:(?P<day_before>[0-3]?\d)(?:st|nd|rd|th)?,? (?:of )?)?(?P<month>{MONTH})\b\.?"
    r"(?:,? (?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b)?(?:,? (?:of )?(?P<year>(?:19|20)\d\d)\b)?",
    re.IGNORECASE,
)
ISO_DATE = re.compile(r"\b((?:19|20)\d\d)-(0[1-9]|1[0-2])(?:-([0-3]\d))?\b")
RELATIVE_DATE = re.compile(
    rf"\b(?:(?P<near>yesterday|last night|today|tonight|this (?:morning|afternoon|evening)|tomorrow)"
    rf"|(?P<side>last|next) (?P<period>weekend|week|month|year|{WEEKDAY})"
    rf"|(?P<ago>{COUNT}) (?P<ago_unit>day|week|month|year)s? ago"
    rf"|in (?P<ahead>{COUNT}) (?P<ahead_unit>day|week|month|year)s?)\b",
    re.IGNORECASE,
)
TIME_WORDS = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|{WEEKDAY}|(?:week(?:end)?|month|year)s?"
    r"|(?:last|this|next) (?:night|morning|summer|winter|spring|fall|autumn)|(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
ASKS_WHEN = re.compile(
    r"^\W*(?:(?:since |around )?when|how long|(?:in |on )?(?:what|which) (?:year|month|day|date))\b",
    re.IGNORECASE,
)


def _named_periods(text: str) -> list[Period]:
    periods = [
        Period(int(month), int(day or 0) or None, int(year))
        for year, month, day in ISO_DATE.findall(text)
    ]
    for match in CALENDAR_DATE.finditer(text):
        name, day, year = (
            match["month"],
            match["day"] or match["day_before"],
            match["year"],
        )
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


def _shift(start: date, count: int, unit: str) -> date:
    if unit in ("day", "week"):
        return start + timedelta(days=count * (7 if unit == "week" else 1))
    year, month = divmod(
        start.year * 12 + start.month - 1 + count * (12 if unit == "year" else 1), 12
    )
    return Period(month + 1, start.day).bounds(year)[0]


def _relative_date(match: re.Match[str], said_on: date) -> date:
    found = {
        name: value.casefold() for name, value in match.groupdict().items() if value
    }
    if "near" in found:
        return _shift(
            said_on,
            {"yesterday": -1, "last night": -1, "tomorrow": 1}.get(found["near"], 0),
            "day",
        )
    if "side" in found:
        sign = -1 if found["side"] == "last" else 1
        period = "saturday" if found["period"] == "weekend" else found["period"]
        if period in WEEKDAYS:
            return _shift(
                said_on,
                sign * ((sign * (WEEKDAYS.index(period) - said_on.weekday())) % 7 or 7),
                "day",
            )
        return _shift(said_on, sign, period)
    side, sign = ("ago", -1) if "ago" in found else ("ahead", 1)
    return _shift(
        said_on,
        sign * (COUNTS.get(found[side]) or int(found[side])),
        found[f"{side}_unit"],
    )


class EnglishDates(Dates):
    def named_periods(self, text: str) -> list[Period]:
        return _named_periods(text)

    def event_date(self, statement: str, said_on: date) -> date | None:
        for period in _named_periods(statement):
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

    def asks_when(self, query: str) -> bool:
        return bool(ASKS_WHEN.match(query))
