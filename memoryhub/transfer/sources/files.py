"""Opens a file as text, in the encoding that charset-normalizer finds."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, TextIO

import charset_normalizer

from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge

LARGEST = 2048 * limits.MB
TOO_LARGE = "over the limit of 2 GB. Split it, and import the parts."
NOT_TEXT = (
    "This is not a text file in UTF-8, UTF-16 or Windows-1252. "
    "MemoryHub reads JSON, JSON Lines, CSV and .xlsx, also zipped."
)
PIECE = 64 * limits.KB
# The encodings that are read, by rank. Of several that fit, the lowest is taken.
ENCODINGS = {
    "utf_32": 0,
    "utf_16": 0,
    "utf_8": 1,
    "cp1252": 2,
    "utf_16_le": 3,
    "utf_16_be": 3,
}
# Chat is full of symbols and mixed scripts, which the default of 0.2 takes for noise.
MOST_NOISE = 2.0
FIRST_BEYOND_ASCII = re.compile(rb"[\x80-\xff].*?[\x00-\x7f]{6}", re.DOTALL)
CONTROL = re.compile("[\x00-\x08]")


def _encoding_of(sample: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        sample,
        cp_isolation=list(ENCODINGS),
        threshold=MOST_NOISE,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    if not matches:
        raise Invalid(NOT_TEXT)
    return min((match.encoding for match in matches), key=ENCODINGS.__getitem__)


def _sample(stream: IO[bytes]) -> bytes:
    """Reads the stretch that shows the encoding: up to the first bytes beyond ASCII."""
    head = piece = stream.read(PIECE)
    while piece and piece.isascii() and stream.tell() <= LARGEST:
        piece = stream.read(PIECE)
    if piece.isascii():
        return head
    piece += stream.read(PIECE)
    found = FIRST_BEYOND_ASCII.search(piece)
    if found is None:
        return piece
    # A multiple of four bytes cuts no UTF-16 or UTF-32 character in two.
    return piece[: found.end() - found.end() % 4]


@dataclass
class TextFile:
    """A file of text, which can be opened any number of times."""

    open_bytes: Callable[[], Any]
    # Begins each place in a report: empty, or which file of a zip this is.
    label: str = ""
    encoding: str = "utf_8"
    size: int = 0
    notes: list[str] = field(default_factory=list)
    _current: IO[bytes] | None = None

    def examine(self) -> "TextFile":
        """Finds the encoding, and counts what a compressed file really expands to."""
        with self.open_bytes() as stream:
            self.encoding = _encoding_of(_sample(stream))
        damaged = 0
        with self.open() as text:
            piece = text.read(4096)
            if len(CONTROL.findall(piece)) > len(piece) / 50 + 2:
                raise Invalid(NOT_TEXT)
            while piece:
                damaged += piece.count("\ufffd")
                self.size = text.buffer.tell()
                if self.size > LARGEST:
                    raise TooLarge(f"The file expands to {TOO_LARGE}")
                piece = text.read(limits.MB)
        if self.encoding == "cp1252":
            self.notes.append(
                "The file isn't UTF-8, so it was read as Windows-1252. "
                "Check its accented letters."
            )
        if damaged:
            self.notes.append(f"{damaged:,} damaged characters read as U+FFFD.")
        return self

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with self.open_bytes() as stream:
            self._current = stream
            try:
                yield io.TextIOWrapper(
                    stream, self.encoding, errors="replace", newline=""
                )
            finally:
                self._current = None

    @property
    def percent(self) -> int:
        """How far the open file has been read."""
        if self._current is None:
            return 0
        return 100 * self._current.tell() // max(self.size, 1)


@dataclass
class Workbook:
    """An .xlsx file."""

    open_bytes: Callable[[], Any]
    label: str = ""


@dataclass
class RatingsFile:
    """The `message_feedback.json` of ChatGPT's export."""

    open_bytes: Callable[[], Any]
