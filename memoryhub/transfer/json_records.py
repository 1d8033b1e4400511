"""Finds the conversations and memories in JSON or JSON Lines, whatever they are wrapped in."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from memoryhub.core.errors import Invalid
from memoryhub.transfer.chatgpt import is_chatgpt, read_chatgpt
from memoryhub.transfer.claude import is_claude, read_claude
from memoryhub.transfer.dialects import (
    TIME_KEYS,
    Json,
    as_chat_message,
    dialect_of,
    is_message,
    pick,
)
from memoryhub.transfer.files import TextFile
from memoryhub.transfer.json_stream import (
    LARGEST_RECORD,
    SPACE,
    BrokenJson,
    JsonStream,
    decode,
)
from memoryhub.transfer.records import Conversation, Fact, Record, Skip

SESSION_KEYS = ("session_id", "conversation_id", "thread_id", "chat_id")
USER_KEYS = ("user_id", "customer_id", "user")
LIST_KEYS = ("messages", "conversations", "conversation", "traj", "turns", "history")
DEEPEST_WRAPPING = 4
UNKNOWN = "It holds neither a list of messages nor a memory."


def _user_in(record: Json, depth: int = 3) -> Any:
    if isinstance(named := pick(record, *USER_KEYS), str | int):
        return named
    inner = (
        _user_in(value, depth - 1)
        for value in record.values()
        if depth and isinstance(value, dict)
    )
    return next((user for user in inner if user is not None), None)


def _is_message_list(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value[:5]))


def _conversation(record: Json, raws: list[Any], place: str) -> Iterator[Record]:
    system = record.get("system") or record.get("system_prompt")
    messages: list[Json] = (
        [{"role": "system", "content": system}] if isinstance(system, str) else []
    )
    for number, raw in enumerate(raws, 1):
        try:
            messages.append(as_chat_message(raw, number, messages))
        except Invalid as refusal:
            yield Skip(f"{place}, message {number}", refusal.message)
    if messages and messages[0].get("created_at") is None:
        messages[0]["created_at"] = pick(record, *TIME_KEYS)
    dialect = next(
        (dialect_of(raw) for raw in raws if is_message(raw)), "chat messages"
    )
    yield Conversation(
        place,
        dialect,
        messages,
        pick(record, *SESSION_KEYS, "id", "uuid"),
        _user_in(record),
    )


def _fact(record: Json, place: str) -> Fact:
    fields = {
        "content": pick(record, "memory"),
        "tags": pick(record, "categories", "tags"),
        "metadata": pick(record, "metadata"),
    }
    return Fact(
        place,
        "mem0",
        fields | {"created_at": pick(record, *TIME_KEYS)},
        _user_in(record),
    )


def _found_in(
    value: Any, place: str, depth: int = DEEPEST_WRAPPING
) -> Iterator[Record]:
    if _is_message_list(value):
        yield from _conversation({}, value, place)
    elif isinstance(value, dict) and is_chatgpt(value):
        yield from read_chatgpt(value, place)
    elif isinstance(value, dict) and is_claude(value):
        yield from read_claude(value, place)
    elif isinstance(value, dict) and isinstance(pick(value, "memory"), str):
        yield _fact(value, place)
    elif isinstance(value, dict) and (
        lists := {key: item for key, item in value.items() if _is_message_list(item)}
    ):
        if (named := pick(lists, *LIST_KEYS)) or len(lists) == 1:
            yield from _conversation(value, named or next(iter(lists.values())), place)
        else:
            for key, raws in lists.items():
                yield from _conversation(value | {"session_id": key}, raws, place)
    elif depth and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            for record in _found_in(inner, place, depth - 1):
                if (
                    isinstance(value, dict)
                    and not isinstance(record, Skip)
                    and record.user_id is None
                ):
                    record.user_id = _user_in(value, 0)
                yield record


def _interpret(value: Any, place: str) -> list[Record]:
    try:
        return list(_found_in(value, place)) or [Skip(place, UNKNOWN)]
    except (AttributeError, TypeError, KeyError):
        return [Skip(place, "A field has a type that this format doesn't allow.")]


def _sequence(values: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    """Bare messages among the records are gathered, by the session that they name, if any."""
    loose: dict[str, tuple[str, Json, list[Any]]] = {}
    for place, value in values:
        if isinstance(value, Skip):
            yield value
        elif is_message(value):
            owner = {
                "session_id": pick(value, *SESSION_KEYS),
                "user_id": _user_in(value, 0),
            }
            loose.setdefault(str(owner["session_id"]), (place, owner, []))[2].append(
                value
            )
        else:
            yield from _interpret(value, place)
    for place, owner, raws in loose.values():
        yield from _conversation(owner, raws, place)


def _lines(file: TextFile) -> Iterator[tuple[str, Any]]:
    with file.open() as text:
        for number, line in enumerate(
            iter(lambda: text.readline(LARGEST_RECORD), ""), 1
        ):
            place, line = (
                f"{file.label}line {number}",
                line.strip().strip("\ufeff\x1a,"),
            )
            try:
                while not SPACE.fullmatch(line[:200]):
                    value, end = decode(line)
                    yield place, value
                    line = line[end:].lstrip(" ,\t\ufeff")
            except json.JSONDecodeError as error:
                yield place, Skip(place, f"It is not valid JSON: {error.msg}.")


def _is_json_lines(file: TextFile) -> bool:
    """Two of the first lines are whole values by themselves, or the first is and more follows."""
    with file.open() as text:
        lines = (
            line.rstrip()
            for line in iter(lambda: text.readline(LARGEST_RECORD // 8), "")
        )
        first = list(
            islice((line for line in lines if not SPACE.fullmatch(line[:200])), 4)
        )
    whole = [line[0] + line[-1] in ("{}", "[]") for line in first]
    return (
        len(first) > 1
        and first[0].strip() != "["
        and (whole[0] or sum(whole) >= min(2, len(first) - 1))
    )


def _items(stream: JsonStream, label: str) -> Iterator[tuple[str, Any]]:
    for number, (line, value) in enumerate(stream.items(), 1):
        yield f"{label}record {number} (line {line})", value


def _object(stream: JsonStream, label: str) -> Iterator[Record]:
    """It is one record, or a wrapper around a list of them that may be too long to hold."""
    kept: Json = {}
    is_wrapper, place = False, f"{label}line {stream.line}"
    for key in stream.keys():  # noqa: SIM118 - not a dict
        if stream.peek() != "[":
            kept[key] = stream.value()
            continue
        items = _items(stream, label)
        head = list(islice(items, 5))
        found = (
            record
            for _, value in head
            if not is_message(value)
            for record in _interpret(value, "")
        )
        if key != "chat_messages" and any(
            not isinstance(record, Skip) for record in found
        ):
            is_wrapper = True
            for record in _sequence(chain(head, items)):
                if not isinstance(record, Skip) and record.user_id is None:
                    record.user_id = _user_in(kept, 0)
                yield record
        else:
            kept[key] = [value for _, value in chain(head, items)]
    yield from (
        record
        for record in _interpret(kept, place)
        if not (is_wrapper and record == Skip(place, UNKNOWN))
    )


def read_json(file: TextFile) -> Iterator[Record]:
    if _is_json_lines(file):
        yield from _sequence(_lines(file))
        return
    with file.open() as text:
        stream = JsonStream(text)
        try:
            while opening := stream.peek():
                yield from (
                    _sequence(_items(stream, file.label))
                    if opening == "["
                    else _object(stream, file.label)
                )
        except BrokenJson as broken:
            yield Skip(
                f"{file.label}line {broken.line}",
                f"The JSON breaks here, so the rest wasn't read: {broken.cause}.",
            )
