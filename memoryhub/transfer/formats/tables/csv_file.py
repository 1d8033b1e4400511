"""Cuts a CSV or TSV file into cells, minding quotation marks that were just typed."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import TextIO

from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.transfer.formats.tables.layout import best_layout
from memoryhub.transfer.formats.tables.sheet import Cells, Sheet
from memoryhub.transfer.formats.tables.table import read_tables
from memoryhub.transfer.records import Options, Record
from memoryhub.transfer.sources.files import TextFile

SEPARATORS = ",;\t|"
LONGEST_LINE = 16 * limits.MB
UNCLOSED = "A quotation mark opens a cell here, and isn't closed where the cell ends."
QUOTED = r'"(?:[^"]++|"")*+"'

csv.field_size_limit(LONGEST_LINE)


class Lines:
    """A file's lines, of which some can be put back to be read again."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._put_back: deque[str] = deque()
        self.number = 0
        # Those read since the caller last emptied the list.
        self.taken: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if self._put_back:
            line = self._put_back.popleft()
        else:
            line = self._read()
        self.number += 1
        self.taken.append(line)
        return line

    def _read(self) -> str:
        line = self._text.readline(LONGEST_LINE)
        if not line:
            raise StopIteration
        if len(line) == LONGEST_LINE:
            raise TooLarge(
                f"Line {self.number + 1} is over the limit of 16 MB for one row."
            )
        return line.replace("\x00", "\ufffd").strip("\ufeff\x1a")

    def put_back(self, lines: list[str]) -> None:
        self._put_back.extendleft(reversed(lines))
        self.number -= len(lines)


class Quoting:
    """Tells quotation marks that enclose a cell from those that are its text."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        between = re.escape(separator)
        cell = rf' *+(?:{QUOTED} *+|(?!")[^{between}\r\n]*+)'
        self._row = re.compile(rf"{cell}(?:{between}{cell})*+[\r\n]*")
        self._cell = re.compile(rf" *(?:({QUOTED}) *|([^{between}]*))(?:{between}|$)")

    def is_sound(self, lines: list[str]) -> bool:
        text = "".join(lines)
        return '"' not in text or bool(self._row.fullmatch(text))

    def is_just_text(self, line: str) -> bool:
        """True if the marks on an unsound row's first line leave no cell open."""
        # Tab-separated files are often written with no quoting at all.
        return self._separator == "\t" or line.count('"') % 2 == 0

    def as_typed(self, line: str) -> list[str]:
        line = line.rstrip("\r\n")
        cells = []
        for match in self._cell.finditer(line):
            quoted, plain = match.groups()
            cells.append(quoted[1:-1].replace('""', '"') if quoted else plain)
            if match.end() == len(line):
                break
        return cells


def _rows(file: TextFile, separator: str) -> Iterator[Cells]:
    quoting = Quoting(separator)
    with file.open() as text:
        lines = Lines(text)
        # What a lenient reader makes of an unsound row, and the last line of that.
        swallowed, swallowed_to = None, 0
        while True:
            lines.taken = []
            number = lines.number + 1
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells = []
            place = f"{file.label}line {number}"
            if number > swallowed_to:
                swallowed = None
            if quoting.is_sound(lines.taken):
                yield Cells(place, cells, swallowed)
                continue
            if swallowed is None:
                swallowed, swallowed_to = cells, lines.number
            first, *rest = lines.taken
            lines.put_back(rest)
            if quoting.is_just_text(first):
                yield Cells(place, quoting.as_typed(first), swallowed)
            else:
                yield Cells(place, [], fault=UNCLOSED)


def read_csv(file: TextFile, options: Options) -> Iterator[Record]:
    sheets = []
    for separator in SEPARATORS:
        read = partial(_rows, file, separator)
        if layout := best_layout((row.cells for row in read()), options.columns):
            sheets.append(Sheet(file.label, layout, read))
    if not sheets:
        raise Invalid("The file is empty.")
    best = max(sheets, key=lambda sheet: sheet.layout.fit)
    return read_tables([best], "CSV", options)
