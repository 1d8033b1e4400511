"""Patterns that find a name in any case, with or without its accents.

SQLite knows the case of ASCII letters only, and PostgreSQL needs an extension to drop
accents. Both run these regular expressions alike, whatever their locale.
"""

import re
from collections import defaultdict
from functools import cache

from memoryhub.language.words import fold

# Latin, Greek, Cyrillic and the other alphabets, with their precomposed letters.
ALPHABETS = range(0x2000)
# An accent that is stored after its letter, and the vowel marks of Hebrew and Arabic.
ANY_ACCENTS = "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]*"
APOSTROPHES = "['’‘ʼ`´]"
PUNCTUATION = {"'": APOSTROPHES, "-": "[-‐‑– ]", " ": "[ \u00a0]+"}
# The pairs may be written as one letter: ß, æ and œ.
PAIR_OR_CHARACTER = re.compile("ss|ae|oe|.")


@cache
def _letters_by_plain_form() -> dict[str, str]:
    """Such as "n": "NnÑñŃń…"."""
    letters: dict[str, str] = defaultdict(str)
    for letter in map(chr, ALPHABETS):
        if letter.isalpha():
            letters[fold(letter)] += letter
    return dict(letters)


def _pattern_for(plain: str) -> str:
    if plain in PUNCTUATION:
        return PUNCTUATION[plain]
    letters = _letters_by_plain_form().get(plain)
    if letters is None:
        return re.escape(plain)
    one_letter = f"[{letters}]{ANY_ACCENTS}"
    if len(plain) == 1:
        return one_letter
    two_letters = _pattern_for(plain[0]) + _pattern_for(plain[1])
    return f"(?:{one_letter}|{two_letters})"


def any_spelling(text: str) -> str:
    """A pattern for the `regex` lookup, by which "nunez" finds Núñez and NUNEZ."""
    plain = " ".join(fold(re.sub(APOSTROPHES, "'", text)).split())
    as_typed = re.escape(text)
    if not plain:
        return as_typed
    pieces = PAIR_OR_CHARACTER.findall(plain)
    loosely = "".join(_pattern_for(piece) for piece in pieces)
    # As typed too, for what folds in a way that the table lacks, such as ｶ to カ.
    return f"(?:{loosely}|{as_typed})"
