"""A conversation given as a list of messages, or as bare messages."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice, pairwise
from typing import Any

from memoryhub.core.errors import Invalid
from memoryhub.transfer.formats.dialects import (
    SIMPLE_KEYS,
    MessageReader,
    dialect_of,
    is_message,
)
from memoryhub.transfer.formats.fields import (
    LISTS,
    SESSION_KEYS,
    TIME_KEYS,
    own_user,
    pick,
    trimmed_id,
    users_in,
)
from memoryhub.transfer.formats.log import Entry, Log, moment_of
from memoryhub.transfer.formats.products import claude_code
from memoryhub.transfer.formats.ratings import rating_on
from memoryhub.transfer.marks import mark_of
from memoryhub.transfer.records import Conversation, Json, Options, Record, Skip, Turn
from memoryhub.transfer.sources.times import Clock

LIST_KEYS = ("messages", "conversations", "conversation", "traj", "turns", "history")
WRONG_TYPE = "A field has a type that this format doesn't allow."


def is_spoken(raw: Any) -> bool:
    return is_message(raw) or claude_code.is_entry(raw)


def is_message_list(value: Any) -> bool:
    return isinstance(value, LISTS) and any(map(is_spoken, islice(value, 5)))


def _format_of(raws: Iterable[Any]) -> str:
    for raw in raws:
        if claude_code.is_entry(raw):
            return claude_code.NAME
        if is_message(raw):
            return dialect_of(raw)
    return "chat messages"


def _turns_in(raw: Any, place: str, reader: MessageReader) -> list[Turn]:
    if not claude_code.is_entry(raw):
        return [Turn(reader.read(raw), place, rating=rating_on(raw))]
    # Earlier releases stored such an entry as its raw JSON.
    former_mark = ""
    if is_message(raw):
        former_mark = mark_of(reader.read(raw))
    return [
        Turn(message, place, former_mark=former_mark)
        for message in claude_code.messages_in(raw)
    ]


def _turns(placed: Iterable[tuple[str, Any]]) -> Iterator[tuple[Json, Turn] | Skip]:
    """Each message as the file has it, with its turn."""
    reader = MessageReader()
    for place, raw in placed:
        try:
            for turn in _turns_in(raw, place, reader):
                yield raw, turn
        except Invalid as refusal:
            yield Skip(place, refusal.message)
        except (AttributeError, TypeError):
            yield Skip(place, WRONG_TYPE)


def _record_turns(
    record: Json, raws: Iterable[Any], place: str
) -> Iterator[tuple[Json, Turn] | Skip]:
    """A record's turns, after its system prompt. The first has the record's time."""
    placed = ((f"{place}, message {n}", raw) for n, raw in enumerate(raws, 1))
    found = _turns(placed)
    system = record.get("system") or record.get("system_prompt")
    if isinstance(system, str):
        prompt = Turn({"role": "system", "content": system}, place)
        found = chain([({}, prompt)], found)
    started_at = pick(record, *TIME_KEYS)
    for item in found:
        if not isinstance(item, Skip):
            message = item[1].message
            if message.get("created_at") is None:
                message["created_at"] = started_at
            started_at = None
        yield item


def _source_id(record: Json) -> Any:
    return pick(record, *SESSION_KEYS, "id", "uuid")


def _is_newest_first(turns: list[Turn]) -> bool:
    if len(turns) < 2:
        return False
    first, last = (
        moment_of(turn.message.get("created_at"), Clock())
        for turn in (turns[0], turns[-1])
    )
    if first is None or last is None or first <= last:
        return False
    moments = [moment_of(turn.message.get("created_at"), Clock()) for turn in turns]
    known = [moment for moment in moments if moment is not None]
    if len(known) < len(turns):
        return False
    return all(earlier >= later for earlier, later in pairwise(known))


def listed(record: Json, raws: list[Any], place: str) -> Iterator[Record]:
    """A record's list of messages, as one conversation."""
    turns = []
    for item in _record_turns(record, raws, place):
        if isinstance(item, Skip):
            yield item
        else:
            turns.append(item[1])
    if _is_newest_first(turns):
        turns.reverse()
    if turns or not raws:
        yield Conversation(
            place, _format_of(raws), turns, _source_id(record), users_in(record)
        )


def _needs_sorting_out(raws: Any) -> bool:
    """True if the messages name their own users or sessions, or are very many."""
    if not isinstance(raws, list):
        return True
    objects = [
        raw for raw in raws if isinstance(raw, dict) and not SIMPLE_KEYS.issuperset(raw)
    ]
    sessions = {trimmed_id(pick(raw, *SESSION_KEYS)) for raw in objects} - {""}
    return len(sessions) > 1 or any(own_user(raw) is not None for raw in objects)


def _sorted_out(
    record: Json, raws: Any, place: str, options: Options
) -> Iterator[Record]:
    source_id, user_ids = _source_id(record), users_in(record)
    first_user = user_ids[0] if user_ids else None
    with closing(Log(options, keeps_order=True, named_around=user_ids)) as log:
        for item in _record_turns(record, raws, place):
            if isinstance(item, Skip):
                yield item
                continue
            raw, turn = item
            if source_id is None:
                session = pick(raw, *SESSION_KEYS)
            else:
                session = source_id
            entry = Entry(turn, session, own_user(raw), source_id, first_user)
            log.add(entry, _format_of(raws))
        yield from log.records()


def read_list(
    record: Json, raws: Any, place: str, options: Options
) -> Iterator[Record]:
    if _needs_sorting_out(raws):
        return _sorted_out(record, raws, place, options)
    return listed(record, raws, place)


def read_bare(
    sessions: Iterable[Iterable[tuple[str, Any]]], options: Options
) -> Iterator[Record]:
    """Messages with no record around them, given by the session that they name."""
    with closing(Log(options)) as log:
        for placed in sessions:
            format_name = ""
            for item in _turns(placed):
                if isinstance(item, Skip):
                    yield item
                    continue
                raw, turn = item
                format_name = format_name or _format_of([raw])
                session, user = pick(raw, *SESSION_KEYS), own_user(raw)
                log.add(Entry(turn, session, user, session, user), format_name)
        yield from log.records()
