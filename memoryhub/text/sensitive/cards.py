"""Finds payment card numbers, by grouping, issuer, check digit and caption."""

import re

from stdnum import ean, luhn

from memoryhub.language.meanings import Caption
from memoryhub.language.view import BLANK, Span, digits_of, text_before
from memoryhub.text.sensitive.captions import caption_before, is_mentioned

ISSUED = re.compile(
    r"""
      4\d{12}(?:\d{3}){0,2}             # Visa
    | (?:5[1-5]|2[2-7])\d{14}           # Mastercard, Mir
    | 3[47]\d{13}                       # American Express
    | 3[0689]\d{12}(?:\d\d)?            # Diners Club
    | 35\d{14}(?:\d{3})?                # JCB
    | (?:5[06-8]|6\d)\d{14}(?:\d{3})?   # Maestro, Discover, UnionPay
    | (?:8[12]\d\d|9792)\d{12}          # RuPay, Troy
    """,
    re.VERBOSE,
)
SHORTEST, LONGEST = 13, 19
# How cards are printed and typed, as the lengths of their groups.
GROUPINGS = {
    (4, 4, 4, 4),
    (4, 4, 4, 4, 3),
    (4, 4, 4, 3),
    (4, 4, 4, 2),
    (4, 4, 4, 1),
    (4, 6, 5),
    (4, 6, 4),
    (4, 4, 8),
    (4, 8, 4),
    (8, 4, 4),
    (8, 8),
    (4, 12),
    (12, 4),
    (6, 13),
    *((length,) for length in range(SHORTEST, LONGEST + 1)),
}
MOST_GROUPS = max(map(len, GROUPINGS))

GAP = r"\s{0,4}+[-./,_·]?\s{0,4}+"
RUN = re.compile(rf"[0-9](?:{GAP}[0-9]){{{SHORTEST - 1},}}+")
GROUP = re.compile(r"[0-9]+")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z]{4})?(?: \d{4}){3,7}\b")
CARD_DETAILS = re.compile(
    r"[\s,;|/(-]{0,4}(?:exp|cv[vc]|(?:0[1-9]|1[0-2]) ?/ ?(?:20)?\d\d(?![\d/]))",
    re.IGNORECASE,
)
LETTER = re.compile(r"[A-Za-z]")


def card_spans(view: str) -> list[Span]:
    if not RUN.search(view):
        return []
    for pattern in (UUID, IBAN):
        view = pattern.sub(lambda match: BLANK * len(match[0]), view)
    spans = []
    for run in RUN.finditer(view):
        groups = [group.span() for group in GROUP.finditer(view, *run.span())]
        spans += _cards_in_run(view, groups) or _captioned_card(view, groups)
    return spans


def _cards_in_run(view: str, groups: list[Span]) -> list[Span]:
    """A run of digit groups may hold several cards, with dates or codes beside them."""
    lengths = tuple(end - start for start, end in groups)
    spans = []
    first = 0
    passed_over = 0
    while first < len(groups):
        count = 0
        if not _is_inside_number(view, groups, first, passed_over):
            last = first + MOST_GROUPS
            count = _count_card_groups(view, groups[first:last], lengths[first:last])
        if count:
            spans.append((groups[first][0], groups[first + count - 1][1]))
            first += count
            passed_over = 0
        else:
            first += 1
            passed_over += 1
    return spans


def _is_inside_number(
    view: str, groups: list[Span], index: int, passed_over: int
) -> bool:
    """Whether this group carries on a longer number that began before it."""
    if passed_over == 0:
        return False
    earlier_start, earlier_end = groups[index - 1]
    start, end = groups[index]
    gap = view[earlier_end:start]
    if end - start >= SHORTEST:
        return gap in (".", "-")
    if not view.startswith(gap, end):
        return False
    if gap in (".", "-"):
        return True
    if earlier_end - earlier_start != 4:
        return False
    # One group of four before a card may be a year or a PIN, if the card ends the run.
    is_last_card = len(groups) - index == 4
    follows_year = view[earlier_start - 1 : earlier_start] == "/"
    return not follows_year and not (passed_over == 1 and is_last_card)


def _count_card_groups(view: str, groups: list[Span], lengths: tuple[int, ...]) -> int:
    """How many of these groups, from the first, make a card number; 0 if none do."""
    if lengths[0] < 4:
        return 0
    for count in range(len(groups), 0, -1):
        if lengths[:count] not in GROUPINGS:
            continue
        start, end = groups[0][0], groups[count - 1][1]
        if is_card_number(digits_of(view[start:end])):
            return count if _reads_as_card(view, start, end) else 0
    return 0


def is_card_number(digits: str) -> bool:
    if not ISSUED.fullmatch(digits) or not luhn.is_valid(digits):
        return False
    # Thirteen digits are far more often a product's barcode than an old Visa card.
    return len(digits) > SHORTEST or not ean.is_valid(digits)


def _reads_as_card(view: str, start: int, end: int) -> bool:
    """One number in ten passes the check by chance, so the words around it decide."""
    if CARD_DETAILS.match(view, end):
        return True
    caption = caption_before(view, start)
    if caption is Caption.CARD:
        return True
    if view[start:end].isdigit():
        neighbours = text_before(view, start, 1) + view[end : end + 1]
        return caption is not Caption.OTHER and not LETTER.search(neighbours)
    return caption is not Caption.OTHER or is_mentioned(Caption.CARD, view, start)


def _captioned_card(view: str, groups: list[Span]) -> list[Span]:
    """What is called a card may be oddly grouped, of any issuer, or mistyped."""
    start = groups[0][0]
    if caption_before(view, start) is not Caption.CARD:
        return []
    digits = ""
    mistyped = []
    for group_start, end in groups[:LONGEST]:
        digits += view[group_start:end]
        if not SHORTEST <= len(digits) <= LONGEST:
            continue
        is_issued = bool(ISSUED.fullmatch(digits))
        is_whole_run = end == groups[-1][1]
        if luhn.is_valid(digits) and (is_issued or is_whole_run):
            return [(start, end)]
        if is_issued and len(digits) in (15, 16):
            mistyped = [(start, end)]
    return mistyped
