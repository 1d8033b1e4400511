"""The form of a text that the finders read, and the markers that replace finds."""

import re

Span = tuple[int, int]

REDACTED = "[redacted]"
CARD = "[card number]"
SECRET = "[secret]"
EMAIL_ADDRESS = "[e-mail address]"
PHONE = "[phone number]"
MARKERS = (REDACTED, CARD, SECRET, EMAIL_ADDRESS, PHONE)

# Stands for each character that must not be read. It is no letter, digit or space.
BLANK = "\ufffc"
DATA_URL = r"data:[\w/+.;=-]{0,100};base64,[A-Za-z0-9+/=%_-]+"
UNREAD = re.compile("|".join([*map(re.escape, MARKERS), DATA_URL]))

# Chinese, Japanese, Korean and Thai letters, which may touch a value with no space.
UNSPACED = "\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uac00-\ud7af"

SPACES = [0xA0, 0xAD, *range(0x2000, 0x200C), 0x202F, 0x205F, 0x2060, 0x3000, 0xFEFF]
DASHES = [*range(0x2010, 0x2016), 0x2212]
FULL_WIDTH = range(0xFF01, 0xFF5F)
FULL_WIDTH_OFFSET = 0xFEE0
TO_ASCII = {
    **dict.fromkeys(SPACES, " "),
    **dict.fromkeys(DASHES, "-"),
    **{code: chr(code - FULL_WIDTH_OFFSET) for code in FULL_WIDTH},
    ord("’"): "'",
}
OTHER_DIGIT = re.compile(r"[^\D0-9]")


def plain_view(text: str) -> str:
    """Returns the text at the same length, with ASCII digits, spaces and dashes.

    Markers and base64 data URLs are blanked, so that nothing is found in them.
    """
    return with_ascii_signs(UNREAD.sub(lambda match: BLANK * len(match[0]), text))


def with_ascii_signs(text: str) -> str:
    if text.isascii():
        return text
    return OTHER_DIGIT.sub(lambda match: str(int(match[0])), text.translate(TO_ASCII))


def lower_case(view: str) -> str:
    """Keeps the length, which only a dotted capital I would change."""
    return view.replace("İ", "I").lower()


def digits_of(view: str) -> str:
    return re.sub(r"[^0-9]+", "", view)


def text_before(view: str, position: int, length: int) -> str:
    return view[max(position - length, 0) : position]
