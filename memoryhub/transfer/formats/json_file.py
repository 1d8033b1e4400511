"""Streams the values of a JSON or JSON Lines file."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any, TextIO

from memoryhub.core import limits
from memoryhub.transfer.formats import chat
from memoryhub.transfer.formats.fields import SESSION_KEYS, pick, trimmed_id
from memoryhub.transfer.formats.json_records import (
    has_own_format,
    inherit_user,
    records_in,
    records_or_skip,
)
from memoryhub.transfer.records import Conversation, Fact, Json, Options, Record, Skip
from memoryhub.transfer.sources.files import TextFile
from memoryhub.transfer.sources.json_stream import (
    LARGEST_RECORD,
    RECORD_TOO_LARGE,
    SPACE,
    BrokenJson,
    JsonStream,
    decode,
)
from memoryhub.transfer.sources.spool import Spool, Spooled

# LibreChat's tree goes two levels deeper with every message.
DEEPEST = 800
LARGEST_LIST_IN_MEMORY = 4 * limits.MB
LINE_ENDS = ("\n", "\r")

Placed = Iterable[tuple[str, Any]]


def _broken(error: BrokenJson, label: str) -> Skip:
    reason = f"The JSON breaks here, so the rest wasn't read: {error.cause}."
    return Skip(f"{label}line {error.line}", reason)


def _sequence(values: Placed, options: Options) -> Iterator[Record]:
    """Reads each value as a record. Bare messages are gathered, and come last."""
    with closing(Spool()) as bare:
        for place, value in values:
            if isinstance(value, Skip):
                yield value
            elif chat.is_spoken(value):
                bare.add(trimmed_id(pick(value, *SESSION_KEYS)), place, value)
            else:
                yield from records_or_skip(value, place, options)
        sessions = (group.with_places() for group in bare.groups())
        yield from chat.read_bare(sessions, options)


def _whole_lines(text: TextIO, longest: int) -> Iterator[str | None]:
    """Each line, or None for one that is too long to hold."""
    while line := text.readline(longest):
        if len(line) < longest or line.endswith(LINE_ENDS):
            yield line
            continue
        yield None
        while line and not line.endswith(LINE_ENDS):
            line = text.readline(limits.MB)


def _is_blank(line: str) -> bool:
    return bool(SPACE.fullmatch(line[:200]))


def _lines(file: TextFile) -> Placed:
    with file.open() as text:
        for number, line in enumerate(_whole_lines(text, LARGEST_RECORD), 1):
            place = f"{file.label}line {number}"
            if line is None:
                yield place, Skip(place, f"{RECORD_TOO_LARGE}.")
                continue
            line = line.strip().strip("\ufeff\x1a,")
            try:
                while not _is_blank(line):
                    value, end = decode(line, 0, DEEPEST)
                    yield place, value
                    line = line[end:].lstrip(" ,\t\ufeff")
            except json.JSONDecodeError as error:
                yield place, Skip(place, f"It is not valid JSON: {error.msg}.")


def _is_json_lines(file: TextFile) -> bool:
    """True if the first line is a whole value and more follows, or later ones are."""
    first: list[str] = []
    with file.open() as text:
        for line in _whole_lines(text, LARGEST_RECORD // 8):
            if line is None and not first:
                return False
            if line and not _is_blank(line):
                first.append(line.lstrip("\ufeff").rstrip())
            if len(first) == 4:
                break
    if len(first) < 2 or first[0].strip() == "[":
        return False
    whole = [line[0] + line[-1] in ("{}", "[]") for line in first]
    return whole[0] or sum(whole) >= min(2, len(first) - 1)


def _items(stream: JsonStream, label: str) -> Placed:
    for number, (line, value) in enumerate(stream.items(), 1):
        yield f"{label}record {number} (line {line})", value


def _list(stream: JsonStream, label: str, options: Options) -> Iterator[Record]:
    """Reads a list of records. Those before a break in it are still read."""
    error = None

    def items() -> Placed:
        nonlocal error
        try:
            yield from _items(stream, label)
        except BrokenJson as broken:
            error = broken

    yield from _sequence(items(), options)
    if error:
        raise error


def _holds_records(values: Spooled, options: Options) -> bool:
    return any(
        isinstance(found, Conversation | Fact)
        for value in islice(values, 5)
        if not chat.is_spoken(value)
        for found in records_in(value, "", options)
    )


def _object(stream: JsonStream, label: str, options: Options) -> Iterator[Record]:
    """Reads one record, or a wrapper around lists of them. Lists wait on disk."""
    place = f"{label}line {stream.line}"
    record: Json = {}
    lists: dict[str, Spooled] = {}
    error = None
    with closing(Spool()) as spool:
        try:
            for key in stream.keys():  # noqa: SIM118 - not a dict
                if stream.peek() != "[":
                    record[key] = stream.value()
                    continue
                record[key] = lists[key] = spool.under(key)
                for item_place, value in _items(stream, label):
                    spool.add(key, item_place, value)
        except BrokenJson as broken:
            error = broken
        wrapped = []
        is_one_record = has_own_format(record)
        for key, values in lists.items():
            if not is_one_record and _holds_records(values, options):
                wrapped.append(record.pop(key))
            elif values.size() <= LARGEST_LIST_IN_MEMORY:
                record[key] = list(values)
        for values in wrapped:
            for found in _sequence(values.with_places(), options):
                yield inherit_user(found, record)
        if error:
            raise error
        if wrapped:
            yield from records_in(record, place, options)
        else:
            yield from records_or_skip(record, place, options)


def read_json(file: TextFile, options: Options) -> Iterator[Record]:
    if _is_json_lines(file):
        yield from _sequence(_lines(file), options)
        return
    with file.open() as text:
        stream = JsonStream(text, DEEPEST)
        try:
            while opening := stream.peek():
                if opening == "[":
                    yield from _list(stream, file.label, options)
                else:
                    yield from _object(stream, file.label, options)
        except BrokenJson as error:
            yield _broken(error, file.label)
