"""Finds phone numbers, by their country's numbering plan, their form and caption.

phonenumbers takes a tenth of a second to import, so it is imported on first use.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from memoryhub.language.meanings import Caption
from memoryhub.language.view import Span, digits_of
from memoryhub.text.sensitive.captions import caption_before, is_mentioned

if TYPE_CHECKING:
    from phonenumbers import PhoneNumber

# Where a number that begins with 0 is looked up, when nothing says that it is a phone.
TRUNK_ZERO_REGIONS = ("GB", "FR", "AU", "JP", "NL", "IN", "CH", "ZA", "DE")
SHORTEST, LONGEST_NATIONAL, LONGEST = 7, 12, 17
MOST_ENDS_TRIED = 3
# A number's possible lengths and its grouping follow from its first digits. So the
# library is asked about those, padded out, and its slow answers can be cached.
OPENING = 4
PADDING = "2345678923456789"

START = r"(?<![A-Za-z0-9_+])(?<![0-9][-./,:])(?<![$€£¥])"
END = r"(?![A-WYZa-wyz0-9_%@]|[-./:][0-9]|-[A-Z]\b)"
GAP = r"(?: ?[-/] ?|\.| {0,2}\(|\)[ -]?| {1,2})"
RUN = re.compile(rf"{START}\(?(?:\+ ?)?[0-9](?:{GAP}?[0-9]){{{SHORTEST - 1},}}+")
GROUP_END = re.compile(rf"[0-9]{END}(?!\)[ -]?[0-9])")
NORTH_AMERICAN = re.compile(
    rf"{START}(?<![A-Za-z]-)(?:1[-. ]?)?"
    rf"(?:\(\d{{3}}\)[ -]?\d{{3}}[-. ]?|[2-9]\d\d[-. ]\d{{3}}[-.])\d{{4}}{END}"
)
SPACED_NORTH_AMERICAN = re.compile(r"(?:1 )?[2-9]\d\d [2-9]\d\d (?!\d\d00)\d{4}")
BRACKETED_AREA_CODE = re.compile(r"(?:\d ?)?\((?:0\d{1,4}|\d{2,3})\)[ -]?\d{3}")
NOT_A_PHONE = re.compile(
    r"""
      (?:19|20)\d\d([-./ ])[01]?\d\1[0-3]?\d\b      # a date
    | [0-3]?\d([-./ ])[0-3]?\d\2(?:19|20)\d\d\b
    | [0-3]\d([-./])[01]\d\3\d\d\s
    | [0-2]\d\.?[03]0\ ?-\ ?[0-2]\d\.?[03]0$        # opening hours
    | (?:19|20)\d\d\ ?-\ ?(?:19|20)\d\d$            # years
    | \+?\d{1,3}(?:\ \d{3})+\.\d\d$                 # an amount
    | \+?\d{1,3}(?:[ .]\d{3})*[ .]000$
    | \+?\d+\.\d{1,2}$ | \+?\d{1,3}\.\d{3,8}(?:$|\ )  # a decimal
    | \d{1,3}(?:\.\d{1,3}){3}$                      # an IP address
    """,
    re.VERBOSE,
)
# After a national number: no digits, a count or a time, or the next phone number.
MAY_FOLLOW = re.compile(
    r"(?! {1,2}\d)| {1,2}(?:\d{1,2}(?:[:/]| ?[A-Za-z]|-\d\d?\D)|0\d{2,4}[ -]?\d{3})"
)
NEXT_NUMBER = re.compile(r"[ /-]+")


def phone_spans(view: str) -> list[Span]:
    spans = []
    for run in RUN.finditer(view):
        spans += _phones_in_run(view, *run.span())
        for match in NORTH_AMERICAN.finditer(view, run.start(), run.end() + 2):
            if caption_before(view, match.start()) in (None, Caption.PHONE):
                spans.append(match.span())
    return spans


def _phones_in_run(view: str, start: int, run_end: int) -> list[Span]:
    """The number that opens a run of digit groups, and any that follow it directly."""
    caption = caption_before(view, start)
    spans = []
    while end := _end_of_phone(view, start, run_end, caption):
        if view[start] == "(" and ")" not in view[start:end]:
            start += 1
        spans.append((start, end))
        gap = NEXT_NUMBER.match(view, end, run_end)
        if gap is None:
            break
        start = gap.end()
    return spans


def _end_of_phone(
    view: str, start: int, run_end: int, caption: Caption | None
) -> int | None:
    written = view[start : min(run_end, start + 2 * LONGEST)]
    is_international = written.lstrip("(").startswith("+")
    if not is_international and caption not in (None, Caption.PHONE):
        return None
    ends = _possible_ends(view, start, start + len(written))
    if is_international:
        return _end_of_international(view, start, ends)
    if re.match(r"00[1-9]", written) and (caption or not written.isdigit()):
        return _end_of_international(view, start, ends)
    if north_american := NORTH_AMERICAN.match(view, start):
        return north_american.end()
    is_bare_digits = caption is None and written.isdigit()
    if is_bare_digits and ends and is_mentioned(Caption.OTHER, view, start):
        return None
    for end in ends:
        if MAY_FOLLOW.match(view, end) and _is_national(view[start:end]):
            return end
    if caption is Caption.PHONE:
        for end in ends:
            fits = len(digits_of(view[start:end])) <= LONGEST_NATIONAL
            if fits and MAY_FOLLOW.match(view, end):
                return end
    return None


def _possible_ends(view: str, start: int, limit: int) -> list[int]:
    """Where a number that begins at `start` may end, furthest first."""
    ends = []
    for group in GROUP_END.finditer(view, start, limit + 3):
        written = view[start : group.end()]
        if group.end() <= limit and SHORTEST <= len(digits_of(written)) <= LONGEST:
            ends.append(group.end())
    ends = ends[::-1][:MOST_ENDS_TRIED]
    return [end for end in ends if not NOT_A_PHONE.match(view[start:end])]


def _end_of_international(view: str, start: int, ends: list[int]) -> int | None:
    """Prefers a number that is in service to one that only has a possible length."""
    import phonenumbers

    possible = []
    for end in ends:
        digits = digits_of(view[start:end]).removeprefix("00")
        if _is_possible_abroad(_padded_opening(digits)):
            possible.append(end)
    if len(possible) > 1:
        for end in possible:
            number = international_number(view[start:end])
            if number and phonenumbers.is_valid_number(number):
                return end
    return possible[0] if possible else None


def _padded_opening(digits: str) -> str:
    return (digits[:OPENING] + PADDING)[: len(digits)]


@lru_cache(maxsize=20_000)
def _is_possible_abroad(digits: str) -> bool:
    return international_number(digits) is not None


def international_number(written: str) -> "PhoneNumber | None":
    """Reads a number that begins with its country code, if its length is possible."""
    import phonenumbers

    try:
        number = phonenumbers.parse("+" + digits_of(written).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return None
    length = phonenumbers.is_possible_number_with_reason(number)
    return number if length == phonenumbers.ValidationResult.IS_POSSIBLE else None


def _is_national(written: str) -> bool:
    """Whether the form alone shows a phone number that lacks its country code."""
    digits = digits_of(written)
    if not 10 <= len(digits) <= LONGEST_NATIONAL:
        return False
    if BRACKETED_AREA_CODE.match(written) or SPACED_NORTH_AMERICAN.fullmatch(written):
        return True
    if not re.match(r"0[1-9]", digits):
        return False
    first_group = re.findall(r"\d+", written)[0]
    return _is_usual_somewhere(_padded_opening(digits), len(first_group))


@lru_cache(maxsize=20_000)
def _is_usual_somewhere(digits: str, first_group_length: int) -> bool:
    """Grouped digits must open with a region's area code; solid ones be a mobile."""
    import phonenumbers

    for region in TRUNK_ZERO_REGIONS:
        country_code = phonenumbers.country_code_for_region(region)
        number = phonenumbers.PhoneNumber(country_code, int(digits))
        if first_group_length == len(digits):
            if phonenumbers.number_type(number) == phonenumbers.PhoneNumberType.MOBILE:
                return True
        elif phonenumbers.is_possible_number(number):
            usual = phonenumbers.format_number(
                number, phonenumbers.PhoneNumberFormat.NATIONAL
            )
            if len(re.findall(r"\d+", usual)[0]) == first_group_length:
                return True
    return False
