"""A conversation from LibreChat, exported as a list or as a tree of `children`."""

from collections.abc import Iterator
from typing import Any

from memoryhub.transfer.formats.fields import LISTS, own_user
from memoryhub.transfer.formats.ratings import rating_on
from memoryhub.transfer.records import Conversation, Json, Record, Turn


def _roots(record: Json) -> Any:
    return record.get("messagesTree") or record.get("messages")


def recognises(record: Json) -> bool:
    if not isinstance(_roots(record), LISTS):
        return False
    first = next(iter(_roots(record)), None)
    return isinstance(first, dict) and "isCreatedByUser" in first


def _flattened(roots: list[Json]) -> list[tuple[Json, int | None]]:
    """Each message with its parent's position, parents first."""
    flat: list[tuple[Json, int | None]] = []
    positions: dict[Any, int] = {}
    waiting: list[tuple[Json, int | None]] = [(root, None) for root in reversed(roots)]
    while waiting:
        raw, parent = waiting.pop()
        if parent is None and raw.get("parentMessageId"):
            parent = positions.get(raw["parentMessageId"])
        positions[raw.get("messageId")] = len(flat)
        waiting += [(child, len(flat)) for child in reversed(raw.get("children") or [])]
        flat.append((raw, parent))
    return flat


def _left_behind(flat: list[tuple[Json, int | None]]) -> set[int]:
    """The positions off the last message's branch, which is the one LibreChat shows."""
    parents = [parent for _, parent in flat]
    if all(parent is None for parent in parents):
        return set()
    positions = set(range(len(flat)))
    position: int | None = len(flat) - 1
    while position is not None:
        positions.remove(position)
        position = parents[position]
    return positions


def _joined(parts: list[Json], kind: str) -> str:
    texts = []
    for part in parts:
        text = part.get(kind)
        if isinstance(text, dict):
            text = text.get("value")
        if text:
            texts.append(text)
    return "\n\n".join(texts)


def _message(raw: Json) -> Json:
    roles = {True: "user", False: "assistant"}
    parts = [part for part in raw.get("content") or [] if isinstance(part, dict)]
    message: Json = {
        "role": roles.get(raw.get("isCreatedByUser")),  # type: ignore[arg-type]
        "content": raw.get("text") or _joined(parts, "text"),
        "created_at": raw.get("createdAt"),
        "metadata": {},
    }
    extras = {
        "thinking": _joined(parts, "think"),
        "tool_blocks": [part for part in parts if part.get("type") == "tool_call"],
        "files": raw.get("files"),
    }
    return message | {name: value for name, value in extras.items() if value}


def read(record: Json, place: str) -> Iterator[Record]:
    flat = _flattened(list(_roots(record)))
    left_behind = _left_behind(flat)
    turns = [
        Turn(_message(raw), is_replaced=position in left_behind, rating=rating_on(raw))
        for position, (raw, _) in enumerate(flat)
    ]
    if record.get("title"):
        turns[0].message["metadata"]["title"] = record["title"]
    named = [own_user(record), *(own_user(raw) for raw, _ in flat)]
    user_ids = [user for user in dict.fromkeys(named) if user is not None]
    source_id = record.get("conversationId")
    yield Conversation(place, "LibreChat", turns, source_id, user_ids)
