"""Readers, which turn a file into conversations and memories.

To add a JSON format, write a module in `products/` with `recognises(record)` and
`read(record, place)`, and list it in `json_records.FORMATS`.
"""

from collections.abc import Iterator

from memoryhub.core.errors import Invalid
from memoryhub.transfer.formats.json_file import read_json
from memoryhub.transfer.formats.tables.csv_file import read_csv
from memoryhub.transfer.formats.tables.xlsx import read_workbook
from memoryhub.transfer.records import Options, Record
from memoryhub.transfer.sources.files import TextFile, Workbook
from memoryhub.transfer.sources.json_stream import JsonStream


def opening_of(file: TextFile) -> str:
    """The first character that isn't space."""
    with file.open() as text:
        return JsonStream(text).peek()


def read(source: TextFile | Workbook, options: Options) -> Iterator[Record]:
    if isinstance(source, Workbook):
        return read_workbook(source, options)
    opening = opening_of(source)
    if not opening:
        raise Invalid("The file is empty.")
    if opening == "<":
        raise Invalid(
            "This is HTML or XML. From a ChatGPT or Claude export, "
            "import the zip or its conversations.json."
        )
    if opening in "[{":
        return read_json(source, options)
    return read_csv(source, options)
