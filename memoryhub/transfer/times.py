"""Times as other programs and spreadsheets write them. A time with no zone is taken as UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

from memoryhub.conversations.incoming import parse_time
from memoryhub.core.errors import Invalid
from memoryhub.transfer.records import Undecided

NUMERIC_DATE = re.compile(r"\s*(\d{1,2})([/.-])(\d{1,2})\2\d{2}(?:\d{2})?\b")
EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
AMBIGUOUS = "A date such as 01/02/2024 may be day first or month first. Say which: --date-order dmy or mdy."
HOURS_FROM_UTC = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
}
ZONES = {name: hours * 3600 for name, hours in HOURS_FROM_UTC.items()}


def order_shown_by(text: str) -> str:
    """`dmy` or `mdy` if the date reads only one way, `either` if both, empty if it makes no difference."""
    if (match := NUMERIC_DATE.match(text)) is None or int(match[1]) == int(match[3]):
        return ""
    return (
        "mdy"
        if int(match[3]) > 12
        else "dmy"
        if int(match[1]) > 12 or match[2] == "."
        else "either"
    )


def read_time(value: Any, date_order: str = "") -> datetime | None:
    """None if it is no time."""
    if isinstance(value, str) and re.fullmatch(
        r"\s*(\d{5}|\d{9,19})([.,]\d+)?\s*", value
    ):
        value = float(value.replace(",", "."))
    if isinstance(value, int | float) and 20_000 < value < 80_000:
        return EXCEL_EPOCH + timedelta(seconds=round(value * 86_400))
    with suppress(Invalid):
        return parse_time(value, field="time")
    if not isinstance(value, str) or len(value) > 100:
        return None
    order = order_shown_by(value)
    if order == "either" and not date_order:
        raise Undecided(AMBIGUOUS, date_order=["dmy", "mdy"])
    with suppress(ValueError, OverflowError, Invalid):
        # Parsed against two defaults, so that a value with no year or day isn't completed by a guess.
        first, second = (
            parser.parse(
                value,
                default=default,
                dayfirst=(date_order if order == "either" else order) == "dmy",
                tzinfos=ZONES,
            )
            for default in (
                datetime(2000, 1, 1, tzinfo=UTC),
                datetime(2004, 3, 2, tzinfo=UTC),
            )
        )
        return parse_time(first.isoformat(), field="time") if first == second else None
    return None
