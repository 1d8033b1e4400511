"""Patterns that find a name in any case, with or without its accents.

SQLite knows the case of ASCII letters only, and PostgreSQL needs an extension to drop
accents. Both run these regular expressions alike, whatever their locale.
"""

import re
from collections import defaultdict
from functools import cache

from memoryhub.language.words import ACCENTS, fold

# Latin, Greek, Cyrillic and the other alphabets, with their precomposed letters.
ALPHABETS = range(0x2000)
# An accent that is stored after its letter, and the vowel marks of Hebrew and Arabic.
ANY_ACCENTS = f"{ACCENTS.pattern}*"
APOSTROPHES = "['’‘ʼ`´]"
PUNCTUATION = {"'": APOSTROPHES, "-": "[-‐‑– ]", " ": "[ \u00a0]+"}
# The pairs that may be written as one letter.
LIGATURES = {"ss": "ß", "ae": "æ", "oe": "œ"}
PAIR_OR_CHARACTER = re.compile("|".join([*LIGATURES, "."]))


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


def plain_form(text: str) -> str:
    return " ".join(fold(re.sub(APOSTROPHES, "'", text)).split())


def any_spelling(text: str) -> str:
    """A pattern for the `regex` lookup, by which "nunez" finds Núñez and NUNEZ."""
    plain = plain_form(text)
    as_typed = re.escape(text)
    if not plain:
        return as_typed
    pieces = PAIR_OR_CHARACTER.findall(plain)
    loosely = "".join(_pattern_for(piece) for piece in pieces)
    # As typed too, for what folds in a way that the table lacks, such as ｶ to カ.
    return f"(?:{loosely}|{as_typed})"


@cache
def plain_letters() -> dict[str, str]:
    """For each letter, the one that stands for all its spellings. For an accent, "".

    The index of names has a copy, so a change needs a migration that rebuilds it.
    """
    table = {}
    for plain, letters in _letters_by_plain_form().items():
        # A few, such as the lunate sigma, fold to a letter that folds further.
        plainest = fold(plain)
        stands_for = LIGATURES.get(plainest, plainest)
        if len(stands_for) == 1:
            table.update(dict.fromkeys(letters, stands_for))
    for accent in ACCENTS.findall("".join(map(chr, ALPHABETS))):
        table[accent] = ""
    return table


def letter_pairs(text: str) -> set[str]:
    """The text's characters in their plain forms, each alone and with the next."""
    table = plain_letters()
    plain = "".join(table.get(character, character) for character in text)
    for pair, ligature in LIGATURES.items():
        plain = plain.replace(ligature, pair)
    return {plain[at : at + size] for at in range(len(plain)) for size in (1, 2)}


def pairs_in_any_spelling(text: str) -> set[str]:
    """Those `letter_pairs` that everything has in which `any_spelling` finds this."""
    pieces = re.split(f"[{re.escape(''.join(PUNCTUATION))}]", plain_form(text))
    loosely = {pair for piece in pieces for pair in letter_pairs(piece)}
    return loosely & letter_pairs(text)
