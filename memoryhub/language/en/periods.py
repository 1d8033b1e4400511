"""The days that an English query names, and whether it asks about them."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta

from memoryhub.language.asking import NamedDays, Stance
from memoryhub.language.en.period_forms import FORMS, MAY_NAME_DAYS, Setting

MOST_PERIODS = 4
SENTENCE = re.compile(r"(?:[^.!?\n;]|\.(?=\S| \d))+[.!?]*")
# "I moved last week, so where can I buy a sofa?" A date takes its own clause's tense.
CLAUSE_BREAK = re.compile(
    r"(?:,|,? (?:so|but|because)) (?=(?:what|where|when|who|which|why|how|can|could"
    r"|should|would|will|do|does|is|are|any|i|we|please)\b)",
    re.IGNORECASE,
)
# Past in form only.
POLITE = re.compile(
    r"\b(?:(?:was|were) (?:wondering|hoping|thinking|planning)|wanted to|have got)\b"
    r"|\b(?:have|has) (?:i|we) got\b|['’]ve got\b",
    re.IGNORECASE,
)
PAST = re.compile(
    r"\b(?:did(?:n['’]?t)?|was(?:n['’]?t)?|were|had|said|told|spoke|went|got|made|came"
    r"|took|gave|sent|bought|paid|met|ate|saw|wrote|recap|summari[sz]e|summary|recall"
    r"|remember|(?:have|has) (?:i|we|you)"
    r"|(?:i|we|you) (?:just )?(?!\w*eed\b)[a-z]{3,}ed|happened)\b",
    re.IGNORECASE,
)
REGULAR_PAST = re.compile(r"\b(?!\w*eed\b)[a-z]{3,}ed\b", re.IGNORECASE)
AHEAD = re.compile(
    r"\b(?:is|are|am|do|does|will|won['’]t|shall|can|could|should|would|may (?:i|we)"
    r"|want|need|going to|gonna|let['’]?s|please|what['’]?s"
    r"|\w+['’](?:ll|m|re))\b",
    re.IGNORECASE,
)
# These decide for the future, whatever the sentence's tense.
DEADLINE = re.compile(r"\b(?:for|by|until|till|coming|next) (?:the )?$", re.IGNORECASE)
LOOKING_BACK = re.compile(r"\b(?:since|back in|earlier) (?:the )?$", re.IGNORECASE)
SINCE = re.compile(r"\bsince (?:the )?$", re.IGNORECASE)
BESIDE = re.compile(r"\b(?:before|after|than|as) (?:the )?$", re.IGNORECASE)
RANGE_START = re.compile(r"\b(?:between|from) (?:the )?$", re.IGNORECASE)
RANGE_JOINT = re.compile(r" ?(?:and|to|until|till|through|[-–]) ?(?:the )?", re.I)
ASKING = re.compile(
    r"\?|\b(?:remind me|tell me|show me|recap|summari[sz]e|recall|remember (?:what"
    r"|when|how)|what (?:did|was|were|i|we|you|happened))\b"
    r"|^\W*(?:what|when|where|who|which|why|how|did|was|were)\b",
    re.IGNORECASE,
)
TELLING = re.compile(
    r"\b(?:i|we|he|she|it|they|you|is|are|was|were|has|have|had|hasn|didn|isn|went"
    r"|got)\b",
    re.IGNORECASE,
)
# Words that ask what went on, and name no subject.
GOINGS_ON = """
    talk talked discuss discussed discussion chat conversation speak spoke say said tell
    told mention ask happen happened go going get done cover topic recap summarize
    summarise summary remind remember recall show list message anything everything
    something stuff thing again else all last earlier back during since between u we
    just
"""
GOINGS_ON_WORDS = frozenset(GOINGS_ON.split())

Found = tuple[re.Match[str], Callable[[re.Match[str], Setting], NamedDays | None]]


def _matches(sentence: str) -> list[Found]:
    """The sentence's dates from left to right. Of two that overlap, the longer."""
    found = [
        (match, read) for pattern, read in FORMS for match in pattern.finditer(sentence)
    ]
    found.sort(key=lambda pair: (pair[0].start(), -pair[0].end()))
    kept: list[Found] = []
    for match, read in found:
        if not kept or match.start() >= kept[-1][0].end():
            kept.append((match, read))
    return kept[:MOST_PERIODS]


def _looks_back(sentence: str, before: str, is_bare: bool) -> bool | None:
    """Whether a date such as "Monday" is the past one. None if nothing tells."""
    if LOOKING_BACK.search(before):
        return True
    if DEADLINE.search(before):
        return False
    plain, polite_forms = POLITE.subn(" ", sentence)
    # "Can I get a baked potato today?"
    if PAST.search(plain) or (REGULAR_PAST.search(plain) and not AHEAD.search(plain)):
        return True
    if polite_forms or AHEAD.search(plain):
        return False
    return True if is_bare else None


def _is_bare(sentence: str, found: list[Found]) -> bool:
    """Whether it holds next to nothing but its dates: "and on Monday?"."""
    for match, _ in reversed(found):
        sentence = sentence[: match.start()] + sentence[match.end() :]
    small = {"and", "on", "in", "the", "from", "to", "about", "what", "how", "of", "at"}
    return set(re.findall(r"\w+", sentence.lower())) <= small | GOINGS_ON_WORDS


def _stance(
    days: NamedDays, sentence: str, before: str, looks_back: bool | None, today: date
) -> Stance:
    is_over = days.last < today
    if days.first > today or (not is_over and looks_back is False):
        return Stance.PLANNED
    is_in_doubt = looks_back is None and (not is_over or days.any_year)
    only_tells = TELLING.search(sentence) and not ASKING.search(sentence)
    if is_in_doubt or only_tells or BESIDE.search(before):
        return Stance.MENTIONED
    return Stance.ASKED


def _read(
    found: Found, sentence: str, is_bare: bool, today: date, is_range_end: bool
) -> list[NamedDays]:
    """One date's meanings: two, if it may as well be past as to come."""
    match, read = found
    before = "" if is_range_end else sentence[: match.start()][-20:]
    looks_back = _looks_back(sentence, before, is_bare)
    try:
        past = read(match, Setting(today, looks_back=True))
        coming = read(match, Setting(today, looks_back=False))
    except (ValueError, OverflowError):
        # Such as 31 February.
        return []
    if past is None or coming is None:
        return []
    if looks_back is None and past != coming:
        return [
            replace(past, stance=Stance.MENTIONED),
            replace(coming, stance=Stance.PLANNED),
        ]
    days = coming if looks_back is False else past
    if SINCE.search(before) and days.first <= today:
        days = replace(days, last=today, hours=None, any_year=False)
    return [replace(days, stance=_stance(days, sentence, before, looks_back, today))]


def _joined(start: NamedDays, end: NamedDays, words: str) -> NamedDays:
    """From the one to the other, as in "between March and May"."""
    first = start.first
    if first > end.last:
        # Each was read as the latest of its name, so the start is one round too late.
        if start.any_year:
            first = first.replace(year=first.year - 1, day=min(first.day, 28))
        else:
            first -= timedelta(weeks=1)
    first = min(first, end.first)
    return replace(
        start, words=words, first=first, last=end.last, hours=None, any_year=False
    )


def _in_sentence(sentence: str, today: date) -> list[NamedDays]:
    found = _matches(sentence)
    is_bare = _is_bare(sentence, found)
    periods: list[NamedDays] = []
    opening = None
    for one in found:
        match = one[0]
        is_range_end = bool(
            opening and RANGE_JOINT.fullmatch(sentence[opening.end() : match.start()])
        )
        meanings = _read(one, sentence, is_bare, today, is_range_end)
        if opening and is_range_end and len(meanings) == 1:
            words = sentence[opening.start() : match.end()]
            periods[-1] = _joined(periods[-1], meanings[0], words)
        else:
            periods += meanings
        opens_range = RANGE_START.search(sentence[: match.start()][-20:])
        opening = match if opens_range and len(meanings) == 1 else None
    return periods


def named_days(text: str, today: date) -> list[NamedDays]:
    if not MAY_NAME_DAYS.search(text):
        return []
    periods = []
    for sentence in SENTENCE.findall(text):
        for clause in CLAUSE_BREAK.split(sentence):
            periods += _in_sentence(clause, today)
    return periods[:MOST_PERIODS]
