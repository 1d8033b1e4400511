"""Splits text of any script into words."""

import re
import unicodedata
import zlib

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: these have no spaces to split on, or
# join endings to the word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
)
INDIC = "\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(
    rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[{INDIC}])+(?:\+\+|#)?"
    r"|[\U0001f300-\U0001faff])"
)
# The same words in folded ASCII, found several times faster.
ASCII_WORD = re.compile(r"[a-z0-9]+(?:\+\+|#)?")
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"}
)


def fold(text: str) -> str:
    """Lower case without accents, so that "Zürich" and "zurich" are one word."""
    if text.isascii():
        return text.lower()
    bare = ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)


def words(text: str, *, single_characters: bool = False) -> list[str]:
    """Folded words. Scripts without spaces give overlapping pairs of characters."""
    folded = fold(text)
    if folded.isascii():
        return ASCII_WORD.findall(folded)
    found: list[str] = []
    for run, word in WORD.findall(folded):
        if word or len(run) == 1:
            found.append(word or run)
            continue
        found.extend(run[start : start + 2] for start in range(len(run) - 1))
        if single_characters:
            found.extend(run)
    return found


def term_code(term: str) -> int:
    """The number that stands for a term in what is stored."""
    return zlib.crc32(term.encode())
