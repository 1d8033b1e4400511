"""A conversation from Claude's export."""

import json
from collections.abc import Iterator

from memoryhub.transfer.formats.fields import LISTS, plain_name, role_named
from memoryhub.transfer.records import Conversation, Json, Record, Skip, Turn

# An attachment may be a whole book, which must not cost the message its place.
LARGEST_EXTRA = 200_000
EXTRA_TOO_LARGE = "An attachment or tool result over 200 KB. Its message is kept."


def recognises(record: Json) -> bool:
    return isinstance(record.get("chat_messages"), LISTS)


def joined(blocks: list[Json], kind: str) -> str:
    """The words of the `text` or the `thinking` blocks."""
    return "\n\n".join(
        block[kind]
        for block in blocks
        if plain_name(block.get("type", kind)) == kind and block.get(kind)
    )


def _blocks(raw: Json) -> list[Json]:
    if isinstance(raw.get("content"), list):
        return raw["content"]
    return []


def _text(raw: Json) -> str:
    if text := joined(_blocks(raw), "text"):
        return text
    # `text` repeats the blocks, thinking included, so it counts only without them.
    if isinstance(raw.get("content"), str):
        whole = raw["content"]
    else:
        whole = raw.get("text") or ""
    return whole.replace(joined(_blocks(raw), "thinking"), "").strip()


def _extras(raw: Json) -> Json:
    blocks = _blocks(raw)
    tools = [one for one in blocks if one.get("type") in ("tool_use", "tool_result")]
    return {
        "thinking": joined(blocks, "thinking"),
        "tool_blocks": tools,
        "attachments": raw.get("attachments"),
        "files": raw.get("files"),
    }


def read(record: Json, place: str) -> Iterator[Record]:
    turns = []
    for raw in record["chat_messages"]:
        message: Json = {
            "role": role_named(raw.get("sender")),
            "content": _text(raw),
            "created_at": raw.get("created_at"),
            "metadata": {},
        }
        for name, value in _extras(raw).items():
            if not value:
                continue
            if len(json.dumps(value)) >= LARGEST_EXTRA:
                yield Skip(place, EXTRA_TOO_LARGE, is_fault=False)
            else:
                message[name] = value
        turns.append(Turn(message))
    if turns and record.get("name"):
        turns[0].message["metadata"]["title"] = record["name"]
    yield Conversation(place, "Claude", turns, record.get("uuid"))
