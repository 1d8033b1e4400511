"""The days and weeks that figures are kept by: those of the installation's zone."""

from datetime import date, datetime, time, timedelta

from django.utils import timezone

from memoryhub.core.time_zones import named_or_default

DAY = timedelta(days=1)
WEEK = timedelta(weeks=1)


def day_of(moment: datetime) -> date:
    return moment.astimezone(named_or_default("")).date()


def today() -> date:
    return day_of(timezone.now())


def monday_of(day: date) -> date:
    return day - day.weekday() * DAY


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, named_or_default(""))
