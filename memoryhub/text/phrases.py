"""Finds given phrases in a text, and long numbers however they are written."""

import json
import re
from collections.abc import Iterable

from memoryhub.language.view import (
    BLANK,
    Span,
    digits_of,
    plain_view,
    text_before,
    with_ascii_signs,
)
from memoryhub.text.sensitive.cards import card_spans, is_card_number
from memoryhub.text.sensitive.phones import international_number

FEWEST_DIGITS = 7
GAP = r"[\s().,/_·-]{0,5}+"
OPENING = r"(?:\((?=\+?\d{1,5}\)))?\+?"
NUMBER = re.compile(rf"{OPENING}\d(?:[\s().-]{{0,5}}+\d){{{FEWEST_DIGITS - 1},}}")
DECIMAL = re.compile(r"\d+\.\d+")
# A digit before a phrase is no part of a number if it ends an escape such as \u00a0.
NO_DIGIT_BEFORE = r"(?:(?<!\d)|(?<=\\u[0-9a-f]{4}))"


class Phrases:
    """Ignores case and spacing, and finds a phrase where JSON has escaped it too."""

    def __init__(self, phrases: Iterable[str]) -> None:
        wordings: set[str] = set()
        numbers: set[str] = set()
        for phrase in phrases:
            view = with_ascii_signs(phrase).strip()
            cards = [view[start:end] for start, end in card_spans(view)]
            numbers.update(_loosely(digits_of(card)) for card in cards)
            if NUMBER.fullmatch(view) and not DECIMAL.fullmatch(view):
                numbers.add(_number_pattern(view))
                wordings.add(_bounded(view, _literally(view)))
            else:
                wordings.update(map(_wording_pattern, _escaped_forms(phrase)))
        self._wordings = _any_of(wordings - {""})
        self._numbers = _any_of(
            f"{NO_DIGIT_BEFORE}{OPENING}{number}(?!\\d)" for number in numbers
        )

    def spans(self, text: str) -> list[Span]:
        view = plain_view(text)
        spans = []
        # A phrase may hold a whole marker, but must not cut one, nor a data URL.
        for match in self._wordings.finditer(with_ascii_signs(text)):
            if not any(_is_inside_blank(view, edge) for edge in match.span()):
                spans.append(match.span())
        numbers = list(self._numbers.finditer(view))
        edges = {edge for match in numbers for edge in match.span()}
        for match in numbers:
            is_beside_another = match.start() - 1 in edges or match.end() + 1 in edges
            if is_beside_another or not _is_part_of_longer_number(view, match):
                spans.append(match.span())
        return spans


def _is_inside_blank(view: str, position: int) -> bool:
    return position > 0 and view.startswith(BLANK * 2, position - 1)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(patterns, key=len, reverse=True)
    return re.compile("|".join(longest_first) or "(?!)", re.IGNORECASE)


def _escaped_forms(phrase: str) -> set[str]:
    phrase = phrase.strip()
    escaped = json.dumps(phrase)[1:-1]
    partly_escaped = json.dumps(phrase, ensure_ascii=False)[1:-1]
    return {
        with_ascii_signs(form).strip() for form in (phrase, escaped, partly_escaped)
    }


def _literally(view: str) -> str:
    return r"\s+".join(re.escape(word) for word in re.split(r"\s+", view))


def _loosely(digits: str) -> str:
    return GAP.join(digits)


def _bounded(view: str, pattern: str) -> str:
    """Keeps "14 Mill Lane" from being found in "114 Mill Lane"."""
    if view[:1].isdigit():
        pattern = NO_DIGIT_BEFORE + pattern
    if view[-1:].isdigit():
        pattern += r"(?!\d)"
    return pattern


def _wording_pattern(view: str) -> str:
    pattern = ""
    position = 0
    for number in NUMBER.finditer(view):
        pattern += _literally(view[position : number.start()])
        pattern += f"(?:{_literally(number[0])}|{OPENING}{_number_pattern(number[0])})"
        position = number.end()
    return _bounded(view, pattern + _literally(view[position:]))


def _number_pattern(written: str) -> str:
    """Matches the digits in any grouping, with or without a phone's country code."""
    digits = digits_of(written)
    forms = _international_forms(written) or _national_forms(digits)
    return f"(?:{'|'.join([*forms, _loosely(digits)])})"


def _international_forms(written: str) -> list[str]:
    import phonenumbers

    number = international_number(written)
    if number is None:
        return []
    has_prefix = written.lstrip("(").startswith(("+", "00"))
    is_long = len(digits_of(written)) > 10
    if not has_prefix and not (is_long and phonenumbers.is_valid_number(number)):
        return []
    national = phonenumbers.format_number(
        number, phonenumbers.PhoneNumberFormat.NATIONAL
    )
    own_part = _loosely(phonenumbers.national_significant_number(number))
    return [
        f"(?:00 ?)?{number.country_code}{GAP}(?:0{GAP})?{own_part}",
        _loosely(digits_of(national)),
        own_part,
    ]


def _national_forms(digits: str) -> list[str]:
    """The country is unknown, so any country code may stand before the number."""
    if not 9 <= len(digits) <= 12:
        return []
    own_part = _loosely(digits.removeprefix("0"))
    return [
        rf"(?:(?<=\+)|00 ?)[1-9]\d{{0,2}}{GAP}(?:0{GAP})?{own_part}",
        rf"1[ .-]\(?{_loosely(digits)}",
    ]


def _is_part_of_longer_number(view: str, match: re.Match[str]) -> bool:
    """Whether more groups, joined in the same way, stand beside the match."""
    # What stands beside a card is its expiry date, its security code or another card.
    if is_card_number(digits_of(match[0])):
        return False
    gaps = "".join(set(match[0]) & set(" .-"))
    if not gaps or match[0].startswith(("+", "(")):
        return False
    joined = f"[{re.escape(gaps)}]"
    before = text_before(view, match.start(), 5)
    after = view[match.end() : match.end() + 6]
    return bool(
        re.search(rf"\d{{4}}{joined}$", before) or re.match(rf"{joined}\d{{4}}", after)
    )
