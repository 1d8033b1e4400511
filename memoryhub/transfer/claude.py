"""A conversation from Claude's export."""

import json
from collections.abc import Iterator

from memoryhub.transfer.dialects import Json, plain_name, role_named
from memoryhub.transfer.records import Conversation, Record


def is_claude(record: Json) -> bool:
    return isinstance(record.get("chat_messages"), list)


def _message(raw: Json) -> Json:
    blocks = raw["content"] if isinstance(raw.get("content"), list) else []

    def joined(kind: str) -> str:
        return "\n\n".join(
            block[kind]
            for block in blocks
            if plain_name(block.get("type", kind)) == kind and block.get(kind)
        )

    # `text` repeats the blocks, thinking included, so it counts only where they say nothing.
    text, thinking = joined("text"), joined("thinking")
    fallback = (
        raw["content"] if isinstance(raw.get("content"), str) else raw.get("text") or ""
    )
    message: Json = {
        "role": role_named(raw.get("sender")),
        "content": text or fallback.replace(thinking, "").strip(),
        "created_at": raw.get("created_at"),
        "metadata": {},
    }
    tools = [
        block for block in blocks if block.get("type") in ("tool_use", "tool_result")
    ]
    extras = {
        "thinking": thinking,
        "tool_blocks": tools,
        "attachments": raw.get("attachments"),
        "files": raw.get("files"),
    }
    # An attachment may be a whole book, which must not cost the message its place.
    return message | {
        name: value
        for name, value in extras.items()
        if value and len(json.dumps(value)) < 200_000
    }


def read_claude(record: Json, place: str) -> Iterator[Record]:
    messages = [_message(raw) for raw in record["chat_messages"]]
    if messages and record.get("name"):
        messages[0]["metadata"]["title"] = record["name"]
    yield Conversation(place, "Claude", messages, record.get("uuid"))
