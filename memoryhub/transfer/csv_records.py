"""A CSV file of messages or of memories."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby, islice
from typing import Any

from memoryhub.transfer.csv_layout import Layout, layout_of, rows_of
from memoryhub.transfer.dialects import Json, plain_name, role_named
from memoryhub.transfer.files import TextFile
from memoryhub.transfer.records import (
    Conversation,
    Fact,
    Options,
    Record,
    Skip,
    Undecided,
)
from memoryhub.transfer.tables import unguarded
from memoryhub.transfer.times import AMBIGUOUS, order_shown_by

MOST_SPEAKERS = 200
Row = dict[str, Any]


def _rows(file: TextFile, layout: Layout) -> Iterator[tuple[str, Row | Skip]]:
    names = [plain_name(heading) for heading in layout.headings]
    clock = (
        names.index("time")
        if "time" in names and layout.columns.get("time") != names.index("time")
        else None
    )
    others = {
        i: heading.strip()
        for i, heading in enumerate(layout.headings)
        if names[i] and i not in (*layout.columns.values(), clock)
    }
    for line, cells in islice(
        rows_of(file, layout.separator), layout.heading_row + 1, None
    ):
        place = f"{file.label}line {line}"
        if (
            "".join(cells).strip() in ("", "```")
            or list(map(plain_name, cells)) == names
        ):
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            yield (
                place,
                Skip(
                    place,
                    "The row has more cells than there are headings. Put quotes around its text.",
                ),
            )
            continue
        cells = [unguarded(cell.replace("\r\n", "\n").strip()) for cell in cells] + [
            ""
        ] * len(names)
        row: Row = {purpose: cells[index] for purpose, index in layout.columns.items()}
        row["metadata"] = {
            heading: cells[index] for index, heading in others.items() if cells[index]
        }
        if clock is not None and row.get("time"):
            row["time"] += f" {cells[clock]}"
        yield place, row


def _survey(file: TextFile, layout: Layout, options: Options) -> None:
    """Asks what can't be told, before anything is stored."""
    orders, speakers = set(), dict[str, None]()
    for _, row in _rows(file, layout):
        if isinstance(row, dict):
            orders.add(order_shown_by(row.get("time", "")))
            if len(speakers) < MOST_SPEAKERS and (
                speaker := row.get("role") or row.get("speaker")
            ):
                speakers[speaker[:100]] = None
    unknown = [speaker for speaker in speakers if role_named(speaker) is None]
    if (
        "memory" not in layout.columns
        and not options.assistants
        and len(unknown) * 2 > len(speakers)
    ):
        raise Undecided(
            "The file doesn't say which speakers are agents. Name each with --assistant NAME; the others are "
            f"taken for users. The speakers are: {', '.join(unknown)}.",
            speakers=unknown,
        )
    named = {plain_name(speaker) for speaker in speakers}
    if absent := [
        name
        for name in options.assistants
        if plain_name(name) not in named and len(speakers) < MOST_SPEAKERS
    ]:
        raise Undecided(
            f"No speaker is called {absent[0]}. The speakers are: {', '.join(speakers)}.",
            speakers=list(speakers),
        )
    if not options.date_order and len(certain := orders & {"dmy", "mdy"}) == 1:
        options.date_order = certain.pop()
    if "either" in orders and not options.date_order:
        raise Undecided(AMBIGUOUS, date_order=["dmy", "mdy"])


def _message(row: Row, options: Options) -> Json:
    who = row.get("role") or row.get("speaker", "")
    role = (
        "assistant"
        if plain_name(who) in map(plain_name, options.assistants)
        else role_named(who)
    )
    message = {
        "role": role
        or ("user" if who and (options.assistants or not row.get("role")) else None),
        "content": row["content"],
        "created_at": row.get("time") or None,
        "metadata": row["metadata"],
    }
    name = row.get("speaker") if row.get("role") or role_named(who) is None else None
    message |= {
        key: value
        for key, value in (("name", name), ("tool_call_id", row.get("tool_call_id")))
        if value
    }
    with suppress(ValueError):
        message |= {
            "tool_calls": json.loads(row.get("tool_calls", ""), parse_constant=str)
        }
    return message


def _conversations(
    file: TextFile, layout: Layout, options: Options
) -> Iterator[Record]:
    # A conversation's rows may lie anywhere in the file. A temporary database groups them on disk.
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE rows (conversation TEXT, row TEXT)")
        for place, row in _rows(file, layout):
            if isinstance(row, Skip):
                yield row
            elif not (
                row["content"] or row.get("tool_calls") or row.get("tool_call_id")
            ):
                yield Skip(place, "The row has no message.")
            elif _message(row, options)["role"] is None or row.get("session") == "":
                yield Skip(
                    place,
                    "The row has no conversation id, no role or speaker, or a role that isn't known.",
                )
            else:
                spool.execute(
                    "INSERT INTO rows VALUES (?, ?)",
                    [
                        row.get("session") or row.get("user", ""),
                        json.dumps([place, row]),
                    ],
                )
        ordered = "SELECT conversation, row FROM rows ORDER BY min(rowid) OVER (PARTITION BY conversation), rowid"
        for _, group in groupby(spool.execute(ordered), key=lambda pair: pair[0]):
            places, rows = zip(
                *(json.loads(encoded) for _, encoded in group), strict=True
            )
            user_id = next((row["user"] for row in rows if row.get("user")), None)
            yield Conversation(
                places[0],
                "CSV",
                [_message(row, options) for row in rows],
                rows[0].get("session"),
                user_id,
            )


def _facts(file: TextFile, layout: Layout) -> Iterator[Record]:
    for place, row in _rows(file, layout):
        if isinstance(row, Skip):
            yield row
            continue
        tags = [
            tag.strip(" '\"")
            for tag in re.split(r"[,;|]", row.get("tags", "").strip("[]"))
            if tag.strip()
        ]
        fields = {
            "content": row.get("memory") or row.get("content", ""),
            "tags": tags,
            "metadata": row["metadata"],
        }
        yield Fact(
            place,
            "CSV",
            fields | {"created_at": row.get("time") or None},
            row.get("user") or None,
        )


def read_csv(file: TextFile, options: Options) -> Iterator[Record]:
    layout = layout_of(file, options.columns)
    has_speakers = bool(layout.columns.keys() & {"role", "speaker"})
    if (
        "memory" not in layout.columns
        and not has_speakers
        and "session" in layout.columns
    ):
        headings = [heading for heading in layout.headings if heading.strip()]
        raise Undecided(
            "No column says who spoke. Name one, as in --column speaker=HEADING.",
            columns=headings,
        )
    _survey(file, layout, options)
    return (
        _conversations(file, layout, options)
        if has_speakers and "memory" not in layout.columns
        else _facts(file, layout)
    )
