"""Works out from an English statement's wording the last day on which it holds."""

import re
from datetime import date, timedelta

from memoryhub.language.en import dates
from memoryhub.language.en.dates import COUNT, MONTHS, WEEKDAY, WEEKDAYS
from memoryhub.language.meanings import Period

FLAGS = re.IGNORECASE | re.VERBOSE
LONGEST_READ = 1500
ENDING = re.compile(
    r"""
    \b(?:until|till?|thru|through|up\ to
      |(?:ends|expires|finishes|runs\ out)(?:\ [oi]n)?)
    \ (?:about\ |around\ |at\ least\ )?(?P<when>.{1,40})
    """,
    FLAGS,
)
# "Monday through Friday" and "I lived there until March" name no end that is to come.
NO_END_AHEAD = re.compile(
    rf"""
    \b(?:every|each|usually|always|normally|was|were|had|did|didn't|lived|worked)\b
    | \b(?:{WEEKDAY})s?\ (?:through|thru)\b
    | \b(?:work|open)\ (?:from\ )?(?:{WEEKDAY})\b
    """,
    FLAGS,
)
_COUNT = COUNT.replace(" ", r"\ ")
LENGTH = re.compile(
    rf"""
    \b(?P<lead>for\ (?:the\ next\ |another\ )?|another\ |in\ )?
    (?:(?P<count>{_COUNT}|few|couple\ of)\ )?(?P<more>more\ )?
    (?P<unit>day|night|week|fortnight|month|year)s?\b(?P<left>\ (?:more|left|to\ go))?
    """,
    FLAGS,
)
SO_FAR = re.compile(r"\b(?:been|(?:have|has|ve) (?:had|\w+ed))\b", re.IGNORECASE)
SEASONS = {"winter": 2, "spring": 5, "summer": 8, "autumn": 11, "fall": 11}
FEASTS = {"christmas": Period(12, 25), "xmas": Period(12, 25), "new year": Period(1, 1)}
SPAN = re.compile(
    rf"""
    \b(?: (?P<near>today|tonight|this\ (?:morning|afternoon|evening)|tomorrow)
      | (?:(?P<next>next)|this|the|all)\ (?P<span>weekend|week|month|quarter|year)
      | end\ of\ (?P<ending>week|month|quarter|year)
      | (?P<skip>next\ )?(?P<weekday>{WEEKDAY})
      | (?P<season>{"|".join(SEASONS)}) | (?P<feast>christmas|xmas|new\ year)
      | the\ (?P<day>[0-3]?\d)(?:st|nd|rd|th)(?!\ (?:floor|grade|time|\w+er\b))
      | (?P<year>20\d\d) )\b
    """,
    FLAGS,
)
OPENS_WITH_A_TIME = re.compile(
    r"(?:(?:the|this|next|end|start|beginning|middle|of|early|late|mid)[ -])*"
    rf"(?:\d|{dates.MONTH}|{WEEKDAY}|{'|'.join(SEASONS)}|{'|'.join(FEASTS)}"
    r"|to(?:day|night|morrow)|week|month|quarter|year)",
    re.IGNORECASE,
)
# For what ends and names no day. They are long, since a fact that ends early misleads.
USUAL_DAYS = 30
DAYS_BY_SUBJECT = [
    (
        re.compile(r"\b(?:a cold|flu|covid|fever|cough|sick|ill|sore|jet.?lag)", re.I),
        14,
    ),
    (re.compile(r"\b(?:pregnan|expecting|engaged|wedding|leave)", re.I), 270),
    (
        re.compile(
            r"\b(?:planning|training|studying|saving|renovating|preparing|looking for"
            r"|recovering|semester|term|season|broke)",
            re.I,
        ),
        120,
    ),
]


def _next_end(period: Period, said_on: date) -> date:
    """The period's last day, the next time that it comes round."""
    if period.year:
        return period.bounds(period.year)[1]
    _, last_day = period.bounds(said_on.year)
    if last_day < said_on:
        _, last_day = period.bounds(said_on.year + 1)
    return last_day


def _end_of(span: str, day: date) -> date:
    if span in ("week", "weekend"):
        return day + timedelta(days=6 - day.weekday())
    last_months = {"month": day.month, "quarter": -(-day.month // 3) * 3, "year": 12}
    return Period(last_months[span]).bounds(day.year)[1]


def _end_of_span(found: dict[str, str], said_on: date) -> date:
    if "near" in found:
        return said_on + timedelta(days=1 if found["near"] == "tomorrow" else 0)
    if span := found.get("span") or found.get("ending"):
        last_day = _end_of(span, said_on)
        if "next" in found:
            return _end_of(span, last_day + timedelta(days=1))
        return last_day
    if "weekday" in found:
        days_ahead = (WEEKDAYS.index(found["weekday"]) - said_on.weekday()) % 7
        return said_on + timedelta(days=days_ahead or 7)
    if "season" in found:
        return _next_end(Period(SEASONS[found["season"]]), said_on)
    if "feast" in found:
        return _next_end(FEASTS[found["feast"]], said_on)
    if "year" in found:
        return date(int(found["year"]), 12, 31)
    month = said_on
    if int(found["day"]) < said_on.day:
        month = _end_of("month", said_on) + timedelta(days=1)
    return Period(month.month, int(found["day"])).bounds(month.year)[1]


def _last_day_named(text: str, said_on: date) -> date | None:
    periods = dates.named_periods(text)
    if periods:
        return _next_end(periods[-1], said_on)
    ends = []
    for match in SPAN.finditer(text):
        found = {key: part.lower() for key, part in match.groupdict().items() if part}
        ends.append(_end_of_span(found, said_on))
    return ends[0] if ends else None


def _stated_end(statement: str, said_on: date) -> date | None:
    """ "Until the 20th", "through March"."""
    for match in ENDING.finditer(statement):
        when = re.split(r"[;.]\s| (?:and|but|so|then|when|because) ", match["when"])[0]
        if OPENS_WITH_A_TIME.match(when) and not NO_END_AHEAD.search(statement):
            # "In" lets a month's name count without a day.
            is_month = when.split()[0].rstrip(".,!").lower() in MONTHS
            return _last_day_named(f"in {when}" if is_month else when, said_on)
    return None


def _end_of_length(statement: str, said_on: date, is_temporary: bool) -> date | None:
    """ "For two more weeks". In what is known to end, also "for two weeks"."""
    for match in LENGTH.finditer(statement):
        lead = (match["lead"] or "").lower()
        looks_ahead = match["more"] or match["left"] or "next" in lead or "ano" in lead
        is_bare = is_temporary and lead and match["count"]
        if not looks_ahead and not (is_bare and not SO_FAR.search(statement)):
            continue
        written = (match["count"] or "a").lower()
        count = dates.count_of(
            f"a {written}" if written[:3] in ("few", "cou") else written
        )
        unit = match["unit"].lower()
        if unit in ("night", "fortnight"):
            count, unit = count * (14 if unit == "fortnight" else 1), "day"
        start = said_on
        if lead == "for " and not looks_ahead:
            rest = statement[: match.start()] + statement[match.end() :]
            start = _last_day_named(rest, said_on) or said_on
        return dates.shift(start, count, unit)
    return None


def last_day(statement: str, said_on: date, *, is_temporary: bool) -> date | None:
    statement = statement[:LONGEST_READ]
    stated = _stated_end(statement, said_on)
    stated = stated or _end_of_length(statement, said_on, is_temporary)
    if stated or not is_temporary:
        return stated
    # "Since Monday" and "last week" say when it began.
    ahead = re.sub(
        r"(?i)\b(?:since|last) (?:the |last )?\w+(?: \d+\w*)?", "", statement
    )
    named = _last_day_named(ahead, said_on)
    if named and named >= said_on:
        return named
    lengths = [days for pattern, days in DAYS_BY_SUBJECT if pattern.search(statement)]
    return said_on + timedelta(days=max(lengths, default=USUAL_DAYS))
