"""Walks a JSON document a value at a time, keeping count of lines."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TextIO

from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.text.repair import repair

LARGEST_RECORD = 48 * limits.MB
RECORD_TOO_LARGE = "One record is over the limit of 48 MB"
# Also what surrounds JSON that was copied from a page: a code fence, or a comment.
SPACE = re.compile(r"(?:[\s\ufeff\x1a]++|(?:```|//|#)[^\r\n]*+)*")
NEEDS_REPAIR = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")


def _finite(text: str) -> float | None:
    value = float(text)
    return value if math.isfinite(value) else None


# Not strict, because people's files have raw tabs and line breaks inside strings.
# NaN is how pandas writes null.
DECODER = json.JSONDecoder(
    strict=False, parse_constant=lambda _: None, parse_float=_finite
)


class BrokenJson(Invalid):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"The file is not valid JSON at line {line}: {cause}.")
        self.line, self.cause = line, cause


def decode(text: str, start: int, deepest: int) -> tuple[Any, int]:
    """Returns the value that begins at `start`, and where it ends."""
    too_deep = "It is nested too deeply"
    try:
        value, end = DECODER.raw_decode(text, start)
        if text.find("\x00", start, end) >= 0 or NEEDS_REPAIR.search(text, start, end):
            value = repair(value)
    except RecursionError as error:
        raise json.JSONDecodeError(too_deep, text, start) from error
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise json.JSONDecodeError(
            "A number has too many digits", text, start
        ) from error
    # Counting is far quicker than walking, and few values have so many brackets.
    brackets = text.count("{", start, end) + text.count("[", start, end)
    if brackets >= deepest and limits.is_deeper_than({"": value}, deepest):
        raise json.JSONDecodeError(too_deep, text, start)
    return value, end


class JsonStream:
    def __init__(self, text: TextIO, deepest: int = limits.JSON_DEPTH) -> None:
        self._text = text
        self._deepest = deepest
        self._buffer = ""
        self._position = 0
        self.line = 1

    def _fill(self) -> bool:
        rest = self._buffer[self._position :]
        wanted = min(len(rest), LARGEST_RECORD - len(rest))
        piece = self._text.read(max(256 * limits.KB, wanted))
        self._buffer, self._position = rest + piece, 0
        return bool(piece)

    def _move_to(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._position, position)
        self._position = position

    def peek(self) -> str:
        """The next character that isn't space; empty at the end."""
        while True:
            if space := SPACE.match(self._buffer, self._position):
                self._move_to(space.end())
            if self._position < len(self._buffer) or not self._fill():
                return self._buffer[self._position : self._position + 1]

    def _take(self, *allowed: str) -> str:
        found = self.peek()
        if not found:
            raise BrokenJson(self.line, "It is cut short")
        if found not in allowed:
            raise BrokenJson(self.line, f"Expecting {' or '.join(allowed)}")
        self._position += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = decode(self._buffer, self._position, self._deepest)
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._position, error.pos)
                is_at_end = error.pos >= len(self._buffer) - 12
                if not is_at_end and not error.msg.startswith("Unterminated"):
                    raise BrokenJson(line, error.msg) from error
                if len(self._buffer) - self._position > LARGEST_RECORD:
                    raise BrokenJson(self.line, RECORD_TOO_LARGE) from error
                if not self._fill():
                    raise BrokenJson(line, "It is cut short") from error
                continue
            # A number at the end of the buffer may go on.
            if isinstance(value, int | float) and end > len(self._buffer) - 3:
                if self._fill():
                    continue
                value, end = decode(self._buffer, 0, self._deepest)
            self._move_to(end)
            return value

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self._take(",", closing) == closing:
                return
        self._take(closing)

    def items(self) -> Iterator[tuple[int, Any]]:
        """Each item of the list that comes next, with its line."""
        for _ in self._entries("[", "]"):
            yield self.line, self.value()

    def keys(self) -> Iterator[str]:
        """Each key of the object that comes next. The caller reads each value."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                self._take('"')
            key = self.value()
            self._take(":")
            yield key

    def skip(self) -> None:
        """Passes over the next value, without holding a whole list in memory."""
        if self.peek() != "[":
            self.value()
            return
        for _ in self.items():
            pass
