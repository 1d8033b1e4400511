"""Works out a CSV file's separator, its row of headings, and what each column is for."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.transfer.dialects import plain_name
from memoryhub.transfer.files import TextFile
from memoryhub.transfer.records import Undecided

SEPARATORS = ",;\t|"
# By purpose, the headings that are taken for it, best first.
HEADINGS = {
    "content": "content message text body messagetext messagebody utterance comment msg",
    "memory": "memory fact statement",
    "role": "role sendertype authortype speakertype direction",
    "speaker": "speaker sender author from name sendername authorname",
    "session": "sessionid session conversationid conversation threadid thread chatid ticketid "
    "ticketnumber ticket ticketno caseid",
    "user": "userid user customerid customer enduser customeremail email contact",
    "time": "createdat timestamp datetime sentat created date time",
    "tags": "tags categories category",
    "tool_calls": "toolcalls",
    "tool_call_id": "toolcallid",
}

csv.field_size_limit(16 * limits.MB)


@dataclass(frozen=True)
class Layout:
    separator: str
    heading_row: int
    headings: list[str]
    columns: dict[str, int]


def rows_of(file: TextFile, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on."""
    with file.open() as text:
        lines = (line.replace("\x00", "\ufffd").strip("\ufeff\x1a") for line in text)
        reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise Invalid(
                f"The row at line {line} never ends. Look for a quotation mark that isn't closed."
            ) from error


def _columns(headings: list[str], chosen: dict[str, str]) -> dict[str, int]:
    names = [plain_name(heading) for heading in headings]
    columns = {
        purpose: names.index(plain_name(name))
        for purpose, name in chosen.items()
        if plain_name(name) in names and name
    }
    for purpose, known in HEADINGS.items():
        found = (names.index(name) for name in known.split() if name in names)
        if (
            purpose not in chosen
            and (index := next((i for i in found if i not in columns.values()), None))
            is not None
        ):
            columns[purpose] = index
    return columns


def layout_of(file: TextFile, chosen: dict[str, str]) -> Layout:
    if unknown := set(chosen) - set(HEADINGS):
        raise Invalid(
            f"A column can't be mapped to {min(unknown)}. The purposes are: {', '.join(HEADINGS)}."
        )
    candidates = [
        Layout(separator, number, row, _columns(row, chosen))
        for separator in SEPARATORS
        for number, (_, row) in enumerate(islice(rows_of(file, separator), 20))
        if any(row) and not row[0].startswith("sep=")
    ]
    if not candidates:
        raise Invalid("The file is empty.")
    best = max(
        candidates,
        key=lambda found: (
            len(found.columns),
            not found.columns and sum(map(bool, found.headings)),
            -found.heading_row,
        ),
    )
    headings = [heading.strip()[:100] for heading in best.headings if heading.strip()][
        :100
    ]
    if missing := [
        name for purpose, name in chosen.items() if name and purpose not in best.columns
    ]:
        raise Undecided(
            f"There is no column called {missing[0]}. The columns are: {', '.join(headings)}.",
            columns=headings,
        )
    if not best.columns.keys() & {"content", "memory"}:
        raise Undecided(
            "The file isn't JSON, and as CSV it has no column of messages or memories that can be told "
            "by its heading. Name one, as in --column content=HEADING. "
            f"The columns are: {', '.join(headings)}.",
            columns=headings,
        )
    return best
