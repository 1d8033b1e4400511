"""Walks a JSON document a value at a time, with the standard decoder, keeping count of lines."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TextIO

from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.text.repair import repair

LARGEST_RECORD = 48 * limits.MB
# Also what surrounds JSON that was copied from a page: a code fence, or a line of comment.
SPACE = re.compile(r"(?:[\s\ufeff\x1a]++|(?:```|//|#)[^\r\n]*+)*")
NEEDS_REPAIR = re.compile(r"\\u(?:0000|[dD][89a-fA-F])|\x00")


def _finite(text: str) -> float | None:
    return value if math.isfinite(value := float(text)) else None


# Not strict, because people's files have raw tabs and line breaks inside strings. NaN is pandas's null.
DECODER = json.JSONDecoder(
    strict=False, parse_constant=lambda _: None, parse_float=_finite
)


class BrokenJson(Invalid):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"The file is not valid JSON at line {line}: {cause}.")
        self.line, self.cause = line, cause


def decode(text: str, start: int = 0) -> tuple[Any, int]:
    try:
        value, end = DECODER.raw_decode(text, start)
        if limits.is_deeper_than({"": value}, limits.JSON_DEPTH):
            raise RecursionError
    except RecursionError as error:
        raise json.JSONDecodeError(
            f"It is nested more than {limits.JSON_DEPTH} levels deep", text, start
        ) from error
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise json.JSONDecodeError(
            "A number has too many digits", text, start
        ) from error
    return (repair(value) if NEEDS_REPAIR.search(text, start, end) else value), end


class JsonStream:
    def __init__(self, text: TextIO) -> None:
        self._text, self._buffer, self._position = text, "", 0
        self.line = 1

    def _fill(self) -> bool:
        rest = self._buffer[self._position :]
        piece = self._text.read(max(256 * limits.KB, len(rest)))
        self._buffer, self._position = rest + piece, 0
        return bool(piece)

    def _move_to(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._position, position)
        self._position = position

    def peek(self) -> str:
        """The next character that isn't space; empty at the end."""
        while True:
            self._move_to(SPACE.match(self._buffer, self._position).end())  # type: ignore[union-attr]
            if self._position < len(self._buffer) or not self._fill():
                return self._buffer[self._position : self._position + 1]

    def _take(self, *allowed: str) -> str:
        if (found := self.peek()) not in allowed:
            raise BrokenJson(
                self.line,
                f"Expecting {' or '.join(allowed)}" if found else "It is cut short",
            )
        self._position += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._position, error.pos)
                if error.pos < len(self._buffer) - 12 and not error.msg.startswith(
                    "Unterminated"
                ):
                    raise BrokenJson(line, error.msg) from error
                if len(self._buffer) - self._position > LARGEST_RECORD:
                    raise BrokenJson(
                        self.line, "One record is over the limit of 48 MB"
                    ) from error
                if not self._fill():
                    raise BrokenJson(line, "It is cut short") from error
                continue
            # A number at the end of the buffer may go on.
            if isinstance(value, int | float) and end > len(self._buffer) - 3:
                if self._fill():
                    continue
                value, end = decode(self._buffer)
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
        """Each key of the object that comes next. The caller reads its value before asking for another."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                self._take('"')
            key = self.value()
            self._take(":")
            yield key

    def skip(self) -> None:
        for _ in self.items() if self.peek() == "[" else [self.value()]:
            pass
