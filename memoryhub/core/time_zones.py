"""Time zones by name, and offsets from UTC in minutes, which is how they are stored."""

from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator

UNKNOWN = "The time zone isn't known. Give a name such as Europe/London."
MINUTE = timedelta(minutes=1)
LARGEST_OFFSET = 24 * 60 - 1
OFFSET_RANGE = [MinValueValidator(-LARGEST_OFFSET), MaxValueValidator(LARGEST_OFFSET)]


@cache
def known_names() -> frozenset[str]:
    # "localtime" is whatever this machine is set to, so it would not survive a move.
    return frozenset(available_timezones() - {"localtime"})


def validate_name(name: str) -> None:
    if name and name not in known_names():
        raise ValidationError(UNKNOWN)


def named_or_default(name: str) -> tzinfo:
    """The zone of this name, or the installation's for an empty one."""
    return ZoneInfo(name or settings.MEMORYHUB_TIME_ZONE)


def offset_of(moment: datetime) -> int:
    offset = moment.utcoffset()
    return offset // MINUTE if offset else 0


def at_offset(moment: datetime, minutes: int) -> datetime:
    return moment.astimezone(timezone(timedelta(minutes=minutes)))
