"""One table of a CSV file or a workbook, read as rows of named values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from memoryhub.transfer.exports.tables import unguarded
from memoryhub.transfer.formats.fields import plain_name
from memoryhub.transfer.formats.tables.layout import Layout
from memoryhub.transfer.formats.tables.rating_columns import PATTERNS
from memoryhub.transfer.records import Skip

TOO_MANY_CELLS = (
    "The row has more cells than there are headings. Put quotes around its text."
)


@dataclass
class Cells:
    place: str
    cells: list[str]
    # The row that earlier releases took it for, or for a part of, if another one.
    former: list[str] | None = None
    # Why it can't be read.
    fault: str = ""


@dataclass
class Row:
    place: str
    # By purpose; only for the columns that the table has.
    values: dict[str, str]
    metadata: dict[str, str]
    former_values: dict[str, str]
    was_misread: bool


def _clean(cell: str) -> str:
    return unguarded(cell.replace("\r\n", "\n").strip())


def _at(cells: list[str], index: int) -> str:
    if index < len(cells):
        return _clean(cells[index])
    return ""


@dataclass
class Sheet:
    place: str
    layout: Layout
    # Reads all its rows afresh, from the first.
    read: Callable[[], Iterator[Cells]]

    @cached_property
    def _names(self) -> list[str]:
        return [plain_name(heading) for heading in self.layout.headings]

    @cached_property
    def _clock(self) -> int | None:
        """The column with the time of day, if the date has a column of its own."""
        if "time" not in self._names:
            return None
        index = self._names.index("time")
        if index in self.layout.columns.values():
            return None
        return index

    @cached_property
    def _others(self) -> dict[int, str]:
        """The columns that become metadata. Ratings do too, so that 4 isn't lost."""
        columns = self.layout.columns
        used = {columns[purpose] for purpose in columns if purpose not in PATTERNS}
        return {
            index: heading
            for index, heading in enumerate(self.layout.headings)
            if self._names[index] and index not in used and index != self._clock
        }

    @property
    def is_numbered(self) -> bool:
        """True if it numbers its messages, as our own export does."""
        return "seq" in self._names

    def _is_filler(self, cells: list[str]) -> bool:
        """True for an empty row, a code fence, or the headings again."""
        if "".join(cells).strip() in ("", "```"):
            return True
        if len(cells) != len(self._names):
            return False
        pairs = zip(cells, self._names, strict=True)
        return all(plain_name(cell) == name for cell, name in pairs)

    def _row(self, found: Cells) -> Row:
        cells, layout = found.cells, self.layout
        values = {key: _at(cells, index) for key, index in layout.columns.items()}
        if self._clock is not None and values.get("time"):
            values["time"] += f" {_at(cells, self._clock)}"
        others = {name: _at(cells, index) for index, name in self._others.items()}
        metadata = {name: value for name, value in others.items() if value}
        former_values = {
            key: _at(found.former or cells, index)
            for key, index in layout.former_columns.items()
        }
        return Row(found.place, values, metadata, former_values, bool(found.former))

    def rows(self) -> Iterator[Row | Skip]:
        width = len(self._names)
        for found in islice(self.read(), self.layout.heading_row + 1, None):
            if found.fault:
                yield Skip(found.place, found.fault)
            elif self._is_filler(found.cells):
                continue
            elif any(cell.strip() for cell in found.cells[width:]):
                yield Skip(found.place, TOO_MANY_CELLS)
            else:
                yield self._row(found)
