"""Messages or memories, from the tables of a CSV file or a workbook."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, suppress

from memoryhub.text.repair import repair
from memoryhub.transfer.formats.fields import plain_name, role_named
from memoryhub.transfer.formats.log import Entry, Log
from memoryhub.transfer.formats.tables.rating_columns import COMMENT_ON, RatingColumn
from memoryhub.transfer.formats.tables.sheet import Row, Sheet
from memoryhub.transfer.formats.tables.survey import Survey, speaker_of, survey
from memoryhub.transfer.marks import mark_of
from memoryhub.transfer.records import Fact, Json, Note, Options, Record, Skip, Turn

NO_TEXT = "No heading names a column of messages or memories, so it wasn't read."


def _role(values: dict[str, str], found: Survey) -> str | None:
    speaker = speaker_of(values)
    assistants = found.options.assistants
    if plain_name(speaker) in map(plain_name, assistants):
        return "assistant"
    if role := role_named(speaker):
        return role
    if not speaker:
        return None
    if assistants or (not values.get("role") and found.strangers_are_users):
        return "user"
    return None


def _message(values: dict[str, str], role: str | None) -> Json:
    message: Json = {
        "role": role,
        "content": values.get("content", ""),
        "created_at": values.get("time") or None,
    }
    speaker = values.get("speaker")
    if speaker and (values.get("role") or role_named(speaker) is None):
        message["name"] = speaker
    if values.get("tool_call_id"):
        message["tool_call_id"] = values["tool_call_id"]
    if values.get("tool_calls"):
        with suppress(ValueError, RecursionError):
            calls = json.loads(values["tool_calls"], parse_constant=str)
            message["tool_calls"] = repair(calls)
    return message


def _fault(values: dict[str, str], role: str | None) -> str:
    if not any(values.get(key) for key in ("content", "tool_calls", "tool_call_id")):
        return "The row has no message."
    if role is None:
        return "The row has no role or speaker, or one that isn't known."
    if values.get("session") == "":
        return "The row has no conversation id."
    return ""


def _entry(row: Row, role: str | None, sheet: Sheet) -> Entry:
    values, former = row.values, row.former_values
    user = values.get("user") or None
    # With no session to tie it to a named user's rows, it is a stranger's.
    if user is None and role == "user" and "session" not in values:
        user = ""
    return Entry(
        Turn(_message(values, role) | {"metadata": row.metadata}, row.place),
        values.get("session"),
        user,
        former.get("session"),
        former.get("user"),
        part=sheet.place,
        former_part="" if "session" in former else sheet.place + former.get("user", ""),
    )


def _rating_columns(sheet: Sheet, found: Survey) -> list[RatingColumn]:
    layout = sheet.layout
    columns = [
        RatingColumn(purpose, layout.headings[index], found.options.rating_scale)
        for purpose, index in layout.columns.items()
        if purpose in COMMENT_ON
    ]
    if not columns:
        return []
    last_session = None
    for row in sheet.rows():
        if not isinstance(row, Row):
            continue
        role = _role(row.values, found)
        if not _fault(row.values, role):
            last_session = row.values.get("session")
        elif _only_rates(row, last_session):
            role = None
        else:
            # Such as a row of totals.
            continue
        for column in columns:
            column.look_at(row.values, role)
    return columns


def _only_rates(row: Row, last_session: str | None) -> bool:
    """True for a survey's answer, in a row of its own after its conversation's."""
    if not last_session or row.values.get("content"):
        return False
    is_rated = any(row.values.get(purpose) for purpose in COMMENT_ON)
    return is_rated and row.values.get("session") == last_session


def _entries(sheet: Sheet, found: Survey) -> Iterator[Entry | Skip | Note]:
    rating_columns = _rating_columns(sheet, found)
    # Each entry waits for the next row, which may rate it.
    before: Entry | None = None
    misread: dict[str, str] = {}
    misread_mark = ""
    for row in sheet.rows():
        if isinstance(row, Skip):
            yield row
            continue
        role = _role(row.values, found)
        fault = _fault(row.values, role)
        if fault and before and _only_rates(row, before.session):
            message = before.turn.message
            message["metadata"] = row.metadata | message["metadata"]
            for column in rating_columns:
                column.rate(before.turn, row.values)
            continue
        if fault:
            is_stranger = role is None and speaker_of(row.values)
            wanted = ("assistants",) if is_stranger else ()
            yield Skip(row.place, fault, wanted_options=wanted)
            continue
        entry = _entry(row, role, sheet)
        # Many rows may have been read as one, whose fingerprint is then taken once.
        if row.was_misread and row.former_values != misread:
            misread = row.former_values
            misread_mark = mark_of(_message(misread, _role(misread, found)))
        if row.was_misread:
            entry.turn.former_mark = misread_mark
        for column in rating_columns:
            column.rate(entry.turn, row.values)
        if before:
            yield before
        before = entry
    if before:
        yield before
    for column in rating_columns:
        yield from column.notes()


def _fact(row: Row, name: str, found: Survey) -> Fact:
    values, former = row.values, row.former_values
    tags = re.split(r"[,;|]", values.get("tags", "").strip("[]"))
    return Fact(
        row.place,
        name,
        values.get("memory") or values.get("content", ""),
        [values["user"]] if values.get("user") else [],
        tags=[tag.strip(" '\"") for tag in tags if tag.strip()],
        metadata=row.metadata,
        created_at=values.get("time") or None,
        date_order=found.date_order,
        former_content=former.get("memory") or former.get("content", ""),
    )


def read_tables(sheets: list[Sheet], name: str, options: Options) -> Iterator[Record]:
    """`name` is the format's, for the report."""
    found = yield from survey(sheets, options)
    keeps_order = all(sheet.is_numbered for sheet in sheets)
    with closing(Log(options, keeps_order=keeps_order)) as log:
        for sheet in sheets:
            if not sheet.layout.has_text:
                yield Skip(sheet.place, NO_TEXT, wanted_options=("columns",))
            elif sheet.layout.has_messages:
                for item in _entries(sheet, found):
                    if isinstance(item, Entry):
                        log.add(item, name)
                    else:
                        yield item
            else:
                for row in sheet.rows():
                    yield row if isinstance(row, Skip) else _fact(row, name, found)
        yield from log.records()
