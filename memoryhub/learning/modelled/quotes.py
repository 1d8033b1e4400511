"""Finds a model's quote in a text, whatever its case, spacing, marks and script."""

import re
import unicodedata
from functools import lru_cache

from memoryhub.language.view import Span
from memoryhub.language.words import fold

# Unicode calls these letters or marks: apostrophes, tatweel and variation selectors.
NOT_LETTERS = re.compile("[\u02b9-\u02bf\u0640\ufe00-\ufe0f]")
ELLIPSIS = re.compile(r"\.{3}|…")
QUOTATION = re.compile(
    r"""
      "[^"]{1,2000}" | [“„][^“”„]{1,2000}[”“] | «[^«»]{1,2000}» | »[^«»]{1,2000}«
    | 「[^「」]{1,2000}」 | 『[^『』]{1,2000}』
    # An apostrophe inside a word neither opens nor closes one.
    | (?<!\w)['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,600}['’](?!\w)
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=8192)
def _plain(character: str) -> str:
    decomposed = unicodedata.normalize("NFKD", fold(character))
    kept = [part for part in decomposed if unicodedata.category(part)[0] in "LMN"]
    return NOT_LETTERS.sub("", "".join(kept))


def letters_of(text: str) -> str:
    """Only the text's letters and digits, in lower case and without accents."""
    return "".join(map(_plain, text))


def _is_spaced(character: str) -> bool:
    # Scripts without capitals have no spaces, or join small words to the next.
    return character.isupper() or character.islower()


class Quotable:
    """A text in which quotes are looked up."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._letters = letters_of(text)
        # For each letter, where it stands in the text.
        self._places = [
            place for place, character in enumerate(text) for _ in _plain(character)
        ]

    def find(self, quote: str) -> Span | None:
        """Where the quote stands. An ellipsis in it may stand for words left out."""
        pieces = [letters_of(piece) for piece in ELLIPSIS.split(quote)]
        starts = []
        end = 0
        for piece in filter(None, pieces):
            start = self._next_place(piece, end)
            if start is None:
                return None
            starts.append(start)
            end = start + len(piece)
        if not starts:
            return self._find_signs(quote.strip())
        return self._places[starts[0]], self._places[end - 1] + 1

    def _find_signs(self, quote: str) -> Span | None:
        """Finds a quote without letters, such as a thumbs-up."""
        if quote and quote == self.text.strip():
            return 0, len(self.text)
        return None

    def _next_place(self, letters: str, earliest: int) -> int | None:
        start = self._letters.find(letters, earliest)
        while start >= 0:
            first = self._places[start]
            last = self._places[start + len(letters) - 1]
            if not self._cuts_a_word(first, last):
                return start
            start = self._letters.find(letters, start + 1)
        return None

    def _cuts_a_word(self, first: int, last: int) -> bool:
        """As "vegan" cuts "nonvegan", and "9" cuts "19". An ending may be left off."""
        before = self.text[max(first - 1, 0) : first]
        after = self.text[last + 1 : last + 2]
        if _is_spaced(before) and _is_spaced(self.text[first]):
            return True
        if before.isdigit() and self.text[first].isdigit():
            return True
        return after.isdigit() and self.text[last].isdigit()


def quotations_in(text: str) -> list[Span]:
    """Where the text has something between quotation marks."""
    return [match.span() for match in QUOTATION.finditer(text)]
