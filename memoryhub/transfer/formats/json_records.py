"""Finds the conversations and memories in a JSON value, whatever wraps them."""

from collections.abc import Iterator
from typing import Any

from memoryhub.transfer.formats import chat
from memoryhub.transfer.formats.fields import LISTS, pick, users_in
from memoryhub.transfer.formats.products import (
    chatgpt,
    claude,
    claude_code,
    letta,
    librechat,
    mem0,
)
from memoryhub.transfer.records import Conversation, Fact, Json, Options, Record, Skip

# A record that none of these recognises is searched for a list of chat messages.
FORMATS = (chatgpt, claude, claude_code, letta, librechat, mem0)
DEEPEST_WRAPPING = 4
UNKNOWN = "It holds neither a list of messages nor a memory."


def has_own_format(record: Json) -> bool:
    return any(reader.recognises(record) for reader in FORMATS)


def inherit_user(found: Record, wrapper: Json) -> Record:
    """Gives a record that names no user the one that its wrapper names."""
    if isinstance(found, Conversation | Fact) and not found.user_ids:
        found.user_ids = users_in(wrapper, depth=0)
    return found


def _in_object(
    record: Json, place: str, options: Options, depth: int
) -> Iterator[Record]:
    for reader in FORMATS:
        if reader.recognises(record):
            yield from reader.read(record, place)
            return
    lists = {key: item for key, item in record.items() if chat.is_message_list(item)}
    if named := pick(lists, *chat.LIST_KEYS):
        yield from chat.read_list(record, named, place, options)
    elif len(lists) == 1:
        yield from chat.read_list(record, lists.popitem()[1], place, options)
    elif lists:
        for key, raws in lists.items():
            session = record | {"session_id": key}
            yield from chat.read_list(session, raws, place, options)
    elif depth:
        for inner in record.values():
            for found in _in_value(inner, place, options, depth - 1):
                yield inherit_user(found, record)


def _in_value(value: Any, place: str, options: Options, depth: int) -> Iterator[Record]:
    if isinstance(value, dict):
        yield from _in_object(value, place, options, depth)
    elif chat.is_message_list(value):
        yield from chat.read_list({}, value, place, options)
    elif depth and isinstance(value, LISTS):
        for inner in value:
            yield from _in_value(inner, place, options, depth - 1)


def records_in(value: Any, place: str, options: Options) -> Iterator[Record]:
    """Yields what the value holds, which may be nothing."""
    try:
        yield from _in_value(value, place, options, DEEPEST_WRAPPING)
    except (AttributeError, TypeError, KeyError):
        yield Skip(place, chat.WRONG_TYPE)


def records_or_skip(value: Any, place: str, options: Options) -> Iterator[Record]:
    """Yields what the value holds, or else says that it holds nothing."""
    is_empty = True
    for found in records_in(value, place, options):
        is_empty = False
        yield found
    if is_empty:
        yield Skip(place, UNKNOWN)
