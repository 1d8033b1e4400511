"""Each way in which English names a run of days, and the days that it means."""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from memoryhub.language.asking import NamedDays
from memoryhub.language.en.dates import COUNTS, MONTHS, WEEKDAYS

Match = re.Match[str]
Run = tuple[date, date]

# By their first month, in the northern hemisphere.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
HOURS = {
    "morning": (0, 12),
    "afternoon": (12, 18),
    "evening": (17, 24),
    "night": (17, 29),
}
DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
# "Two weeks ago" is seldom meant to the day.
LEEWAY = {"day": 0, "week": 3, "fortnight": 3, "month": 15, "year": 60}
VAGUE = {"couple": (2, 3), "few": (2, 5), "several": (3, 7)}
SIDES = {"last": -1, "previous": -1, "next": 1}

WEEKDAY = "|".join(WEEKDAYS)
SEASON = "|".join(SEASONS)
MONTH = "|".join(MONTHS) + "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
COUNT = rf"(?:a )?(?:couple(?: of)?|few)|several|\d{{1,3}}|{'|'.join(COUNTS)}"
UNIT = "|".join(DAYS_IN)
PART = rf"(?: (?P<part>{'|'.join(HOURS)}))?"
SIDE = r"(?P<side>last|previous|next|this(?: past| coming)?)"
YEAR = r"(?:,? (?:of )?(?P<year>(?:19|20)\d\d|(?:last|this|next) year))?"
ORDINAL = r"(?:st|nd|rd|th)"
# "May I", "march on" and a friend called April are not dates.
INTRODUCED = re.compile(
    r"\b(?:in|of|since|during|early|late|mid|between|until|by|(?:between|from) \w+ "
    r"(?:and|to|through))\W$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Setting:
    today: date
    # Whether "Monday" and "March" are the latest ones, or else the next.
    looks_back: bool


def _named(match: Match, run: Run) -> NamedDays:
    part = (match.groupdict().get("part") or "").lower()
    return NamedDays(match[0], *run, hours=HOURS.get(part))


def _group(match: Match, name: str) -> str:
    return (match.groupdict().get(name) or "").lower()


def _months(year: int, month: int, count: int = 1) -> Run:
    """A run of whole months. `month` may lie outside 1 to 12."""
    first_year, first_month = divmod(12 * year + month - 1, 12)
    last_year, last_month = divmod(12 * year + month + count - 2, 12)
    _, last_day = calendar.monthrange(last_year, last_month + 1)
    first = date(first_year, first_month + 1, 1)
    return first, date(last_year, last_month + 1, last_day)


def _nearest(runs: list[Run], side: str, setting: Setting) -> Run:
    """Which of the runs, given in order, "last", "next" or no such word means."""
    today = setting.today
    if SIDES.get(side) == -1 or side == "this past":
        return [run for run in runs if run[1] < today][-1]
    if side in ("next", "this coming"):
        return next(run for run in runs if run[0] > today)
    if setting.looks_back:
        return [run for run in runs if run[0] <= today][-1]
    return next(run for run in runs if run[1] >= today)


def _near_day(match: Match, setting: Setting) -> NamedDays | None:
    words = match[0].lower()
    # A capital within a sentence makes a title of it: "Who sang Yesterday?"
    if match[0].istitle() and re.search(r"[a-z] $", match.string[: match.start()]):
        return None
    away = 0
    if "yesterday" in words or words.startswith("last"):
        away = -1
    elif "tomorrow" in words:
        away = 1
    if "before" in words or "day after" in words:
        away *= 2
    day = setting.today + timedelta(days=away)
    return _named(match, (day, day))


def _week_of(today: date, weeks_away: int) -> date:
    """That week's Monday."""
    return today + timedelta(days=-today.weekday(), weeks=weeks_away)


def _weekday(match: Match, setting: Setting) -> NamedDays:
    name = _group(match, "weekday")
    start, length = (5, 1) if name == "weekend" else (WEEKDAYS.index(name), 0)
    runs = []
    for weeks_away in (-1, 0, 1):
        first = _week_of(setting.today, weeks_away) + timedelta(days=start)
        runs.append((first, first + timedelta(days=length)))
    side = _group(match, "side")
    if week := _group(match, "week"):
        return _named(match, runs[1 + SIDES.get(week, 0)])
    # Nobody calls today "Monday" in telling of it.
    if not side and name != "weekend" and setting.looks_back:
        side = "last"
    return _named(match, _nearest(runs, side, setting))


def _calendar_unit(match: Match, setting: Setting) -> NamedDays:
    today = setting.today
    away = SIDES.get(_group(match, "side"), 0)
    if "before last" in match[0].lower():
        away = -2
    unit = _group(match, "unit")
    if unit == "week":
        monday = _week_of(today, away)
        return _named(match, (monday, monday + timedelta(days=6)))
    if unit == "month":
        return _named(match, _months(today.year, today.month + away))
    return _named(match, _months(today.year + away, 1, 12))


def _counted(match: Match) -> tuple[int, int]:
    """The fewest and the most days that a count of units may mean."""
    written = _group(match, "count") or "one"
    days = DAYS_IN[_group(match, "unit")]
    for word, (fewest, most) in VAGUE.items():
        if word in written:
            return fewest * days, most * days
    count = COUNTS.get(written) or int(written)
    return count * days, count * days


def _ago(match: Match, setting: Setting) -> NamedDays:
    fewest, most = _counted(match)
    leeway = LEEWAY[_group(match, "unit")]
    first = setting.today - timedelta(days=most + leeway)
    return _named(match, (first, setting.today - timedelta(days=fewest - leeway)))


def _ahead(match: Match, setting: Setting) -> NamedDays:
    fewest, most = _counted(match)
    leeway = LEEWAY[_group(match, "unit")]
    first = setting.today + timedelta(days=fewest - leeway)
    return _named(match, (first, setting.today + timedelta(days=most + leeway)))


def _lately(match: Match, setting: Setting) -> NamedDays | None:
    # "The last week of May" is not the one behind us.
    if re.match(r" (?:of|before|in)\b", match.string[match.end() :], re.IGNORECASE):
        return None
    _, most = _counted(match)
    return _named(match, (setting.today - timedelta(days=most), setting.today))


def _other_day(match: Match, setting: Setting) -> NamedDays:
    today = setting.today
    return _named(match, (today - timedelta(days=7), today - timedelta(days=1)))


def _yearly(match: Match, setting: Setting, runs: dict[int, Run]) -> NamedDays:
    """Chooses among each year's run, by the year or the side that is named."""
    written = _group(match, "year")
    side = _group(match, "side")
    if written:
        run = runs[_year_of(written, setting)]
    else:
        run = _nearest(list(runs.values()), side, setting)
    is_relative = bool(side) or written.endswith("year")
    named = _named(match, run)
    return replace(named, any_year=not written and not side, is_relative=is_relative)


def _year_of(written: str, setting: Setting) -> int:
    if written.isdigit():
        return int(written)
    return setting.today.year + SIDES.get(written.split()[0], 0)


def _years(match: Match, setting: Setting) -> range:
    if written := _group(match, "year"):
        year = _year_of(written, setting)
        return range(year, year + 1)
    return range(setting.today.year - 2, setting.today.year + 2)


def _month_or_day(match: Match, setting: Setting) -> NamedDays | None:
    name = _group(match, "month")
    day = int(_group(match, "day") or _group(match, "day_before") or 0)
    is_introduced = INTRODUCED.search(match.string[: match.start()][-30:])
    opens_range = re.match(
        rf" (?:to|through) (?:{MONTH})\b", match.string[match.end() :], re.I
    )
    if not (day or match["year"] or match["side"] or is_introduced or opens_range):
        return None
    # "This may help", "these 2 may clash"
    is_unmarked = not match["year"] and not re.search(rf"\d{ORDINAL}", match[0])
    if match["month"] == "may" and is_unmarked and not is_introduced:
        is_verb = re.match(r" [a-z]", match.string[match.end() :])
        if is_verb and not match["day"] and _group(match, "side") not in SIDES:
            return None
    month = [full[:3] for full in MONTHS].index(name[:3]) + 1
    runs = {}
    for year in _years(match, setting):
        first, last = _months(year, month)
        if day:
            first = last = first.replace(day=min(day, last.day))
        runs[year] = (first, last)
    return _yearly(match, setting, runs)


def _season(match: Match, setting: Setting) -> NamedDays | None:
    before = match.string[: match.start()][-20:]
    is_introduced = re.search(r"\b(?:in|during|over|since) (?:the )?$", before, re.I)
    if not (match["side"] or match["year"] or is_introduced):
        return None
    month = SEASONS[_group(match, "season")]
    runs = {year: _months(year, month, 3) for year in _years(match, setting)}
    return _yearly(match, setting, runs)


def _day_of_month(match: Match, setting: Setting) -> NamedDays:
    today = setting.today
    wanted = int(match["day"])
    months = [_months(today.year, today.month + away) for away in range(-2, 3)]
    days = [first.replace(day=wanted) for first, last in months if wanted <= last.day]
    named = _named(match, _nearest([(day, day) for day in days], "", setting))
    return replace(named, is_relative=False)


def _in_digits(match: Match, _: Setting) -> NamedDays:
    year = int(match["year"])
    run = _months(year, 1, 12)
    if month := _group(match, "month"):
        run = _months(year, int(month))
    if day := _group(match, "day"):
        run = (run[0].replace(day=int(day)),) * 2
    return replace(_named(match, run), is_relative=False)


# Every form holds one of these, so most texts need no closer look.
MAY_NAME_DAYS = re.compile(
    rf"\d|day|night|morning|noon|evening|tomorrow|week|month|year|{MONTH}|{SEASON}",
    re.IGNORECASE,
)
DAY = r"[12]\d|3[01]|0?[1-9]"
FORMS = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), read)
    for pattern, read in [
        (rf"(?:(?:the )?day before )?yesterday{PART}", _near_day),
        (rf"(?:(?:the )?day after )?tomorrow{PART}", _near_day),
        (r"today|tonight|(?:the )?night before last", _near_day),
        (r"(?<!the )(?<!my )(?<!our )last (?P<part>night|evening)", _near_day),
        (r"this (?P<part>morning|afternoon|evening)", _near_day),
        (
            rf"(?:{SIDE} )?(?P<weekday>{WEEKDAY}){PART}"
            r"(?:,? (?:of )?(?P<week>last|this|next) week)?",
            _weekday,
        ),
        (rf"(?:{SIDE}|(?:at|over|on) the) (?P<weekday>weekend)", _weekday),
        (
            r"(?P<side>last|previous|this|next) (?P<unit>week|month|year)",
            _calendar_unit,
        ),
        (r"(?:the )?(?P<unit>week|month|year) before last", _calendar_unit),
        (rf"(?P<count>{COUNT}) (?P<unit>{UNIT})s? (?:ago|back)", _ago),
        (rf"in (?P<count>{COUNT}) (?P<unit>{UNIT})s?", _ahead),
        (
            rf"(?:the last|(?:the |this )?past|last(?= (?:{COUNT}) )) "
            rf"(?:(?P<count>{COUNT}) )?(?P<unit>{UNIT})s?",
            _lately,
        ),
        (r"the other (?:day|night)", _other_day),
        (
            rf"(?:{SIDE} |(?P<day_before>{DAY}){ORDINAL}?,? (?:of )?)?"
            rf"(?P<month>{MONTH})(?:\.?,? (?:the )?(?P<day>{DAY}){ORDINAL}?\b)?{YEAR}",
            _month_or_day,
        ),
        (rf"(?:{SIDE} )?(?P<season>{SEASON}){YEAR}", _season),
        (
            rf"(?<=on the )(?P<day>{DAY}){ORDINAL}(?! (?!and|to|at|about)\w)",
            _day_of_month,
        ),
        (
            r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])(?:-(?P<day>[0-3]\d))?",
            _in_digits,
        ),
        (r"(?:(?<=\bin )|(?<=during )|(?<=since ))(?P<year>(?:19|20)\d\d)", _in_digits),
    ]
]
