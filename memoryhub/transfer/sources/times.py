"""Reads times as other programs and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from memoryhub.conversations.incoming import parse_time
from memoryhub.core import time_zones
from memoryhub.core.errors import Invalid
from memoryhub.transfer.records import Undecided

NUMBER = re.compile(r"\s*(\d{5}|\d{9,19})([.,]\d+)?\s*")
NUMERIC_DATE = re.compile(r"\s*(?:[^\W\d]+,? +)?(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")
# dateutil follows POSIX, where GMT+2 lies west of Greenwich. People mean east.
NAMED_OFFSET = re.compile(r"(?<![a-z])(?:GMT|UTC|UT) ?(?=[+-]\d)", re.IGNORECASE)
# JavaScript ends a time with its zone's long name, and Java with its region.
AFTER_OFFSET = re.compile(r"(?<=\d) *(?:\([^()]*\)|\[[^\[\]]*\])$")
REGION = re.compile(r"\[?([A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_-]+)+)\]?$")
EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
DEFAULT_DAYS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
AMBIGUOUS_DATE = "A date such as 01/02/2024 may be day first or month first. Say which."
# Only names with one meaning. BST, CST and IST each have several.
HOURS_FROM_UTC = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SAST": 2,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
    "HKT": 8,
    "SGT": 8,
    "JST": 9,
    "KST": 9,
    "AWST": 8,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}


def zone_named(name: str) -> tzinfo | None:
    """The zone for a name such as Europe/London; None for an empty one."""
    if not name:
        return None
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise Invalid(time_zones.UNKNOWN, field="time_zone") from error


def order_shown_by(value: Any) -> str:
    """`dmy` or `mdy` if the date reads one way only, `either` if both, else empty."""
    match = NUMERIC_DATE.match(value) if isinstance(value, str) else None
    if match is None:
        return ""
    first, separator, second = int(match[1]), match[2], int(match[3])
    if first == second:
        return ""
    if second > 12:
        return "mdy"
    if first > 12 or separator == ".":
        return "dmy"
    return "either"


def settled_order(orders: Iterable[str]) -> str:
    """The order of day and month that a file's dates agree on, if they show one."""
    certain = set(orders) & {"dmy", "mdy"}
    if len(certain) == 1:
        return certain.pop()
    return ""


@dataclass(frozen=True)
class Clock:
    """Reads one file's times."""

    date_order: str = ""
    # For times that name no zone, or an ambiguous one.
    zone: tzinfo | None = None

    def read(self, value: Any) -> datetime | None:
        """The time, if it is one. Raises `Undecided` if it has two meanings."""
        if value is None:
            return None
        if isinstance(value, dict):
            value = value.get("$date")
        if isinstance(value, str) and NUMBER.fullmatch(value):
            value = float(value.replace(",", "."))
        if isinstance(value, str) and len(value) <= 100:
            moment = self._written(value.strip())
        elif isinstance(value, int | float):
            moment = _counted(value)
        else:
            return None
        if moment is None or not 1900 <= moment.year <= 9000:
            return None
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self.zone or UTC)
        if moment.tzinfo is UTC:
            return moment
        with suppress(ValueError):
            # It keeps its offset, which tells the local day.
            return time_zones.at_offset(moment, time_zones.offset_of(moment))
        return None

    def _written(self, text: str) -> datetime | None:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._written_freely(text)

    def _written_freely(self, text: str) -> datetime | None:
        order = order_shown_by(text)
        if order == "either":
            order = self.date_order
            if not order:
                raise Undecided(AMBIGUOUS_DATE, "date_order")
        text = text.replace("\u2212", "-")
        region = REGION.search(text)
        if region:
            text = text[: region.start()]
        elif NAMED_OFFSET.search(text):
            text = AFTER_OFFSET.sub("", text)
        text = NAMED_OFFSET.sub(" ", text)
        with suppress(ValueError, OverflowError, ZoneInfoNotFoundError):
            # With two defaults, a value that lacks its year or day gives two times.
            first, second = (
                parser.parse(
                    text, default=day, dayfirst=order == "dmy", tzinfos=self._zone
                )
                for day in DEFAULT_DAYS
            )
            if region and first == second and first.tzinfo is None:
                return first.replace(tzinfo=ZoneInfo(region[1]))
            if first == second:
                return first
        return None

    def _zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name in HOURS_FROM_UTC:
            return timezone(timedelta(hours=HOURS_FROM_UTC[name]))
        if name and self.zone is None:
            raise Undecided(
                f"The time zone {name} is unknown, or has more than one meaning. "
                "Say which zone the times are in.",
                "time_zone",
            )
        return None


@dataclass
class Timing:
    """What the times of one record show."""

    clock: Clock
    first: datetime | None = None
    has_unreadable: bool = False
    # Why one of them can't be read without an answer, and that one's place.
    question: Undecided | None = None
    place: str = ""

    def look_at(self, value: Any, place: str) -> None:
        if value is None:
            return
        try:
            moment = self.clock.read(value)
        except Undecided as question:
            if self.question is None:
                self.question, self.place = question, place
            return
        if moment is None:
            self.has_unreadable = True
        self.first = self.first or moment


def _counted(number: float) -> datetime | None:
    """A spreadsheet's count of days, or Unix time in any unit down to nanoseconds."""
    if 20_000 < number < 80_000:
        return EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    with suppress(Invalid, OverflowError):
        while 1e14 < number < 1e20:
            number /= 1000
        return parse_time(number, field="time")
    return None
