"""Reads each sheet of an Excel workbook as a table."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import partial
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.text.repair import repair
from memoryhub.transfer.formats.tables.layout import best_layout
from memoryhub.transfer.formats.tables.sheet import Cells, Sheet
from memoryhub.transfer.formats.tables.table import read_tables
from memoryhub.transfer.records import Options, Record, Skip
from memoryhub.transfer.sources import files
from memoryhub.transfer.sources.files import TOO_LARGE, Workbook

# openpyxl streams the sheets, but holds the other parts, with their text, in memory.
LARGEST_PART = 200 * limits.MB
DAMAGED = (ParseError, LookupError, OSError, TypeError, ValueError)

# openpyxl warns of styles and extensions that it drops, and none of them is read here.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGED as error:
        raise Invalid(
            "The workbook is damaged. Open it, and save it again as .xlsx or CSV."
        ) from error


def _check_size(stream: IO[bytes]) -> None:
    with ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    if sum(part.file_size for part in parts) > files.LARGEST:
        raise TooLarge(f"The workbook expands to {TOO_LARGE}")
    for part in parts:
        if part.file_size > LARGEST_PART and "/worksheets/" not in part.filename:
            raise TooLarge(
                "The workbook's text is over the limit of 200 MB. Save it as CSV."
            )


def _text(cell: Any) -> str:
    """The cell's value as a CSV file would hold it."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return repair(unescape(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # An id such as 00042 is kept as 42, with a format that shows its zeros.
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return str(value)


def _rows(worksheet: Any, place: str) -> Iterator[Cells]:
    with _refusing_damage():
        for number, row in enumerate(worksheet.iter_rows(), 1):
            yield Cells(f"{place}, row {number}", [_text(cell) for cell in row])


def read_workbook(source: Workbook, options: Options) -> Iterator[Record]:
    # Imported here, so that a server that reads no workbook doesn't pay for it.
    import openpyxl

    with source.open_bytes() as stream:
        _check_size(stream)
        with _refusing_damage():
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(workbook):
            sheets = []
            for number, worksheet in enumerate(workbook.worksheets, 1):
                place = f"{source.label}sheet {number}"
                if worksheet.sheet_state != "visible":
                    yield Skip(place, "The sheet is hidden, so it wasn't read.")
                    continue
                # Some programs declare a size that is too small.
                worksheet.reset_dimensions()
                read = partial(_rows, worksheet, place)
                if layout := best_layout((r.cells for r in read()), options.columns):
                    sheets.append(Sheet(place, layout, read))
            if not sheets:
                raise Invalid("The workbook is empty.")
            yield from read_tables(sheets, "Excel", options)
