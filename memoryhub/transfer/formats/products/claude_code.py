"""A Claude Code log: one entry a line, with its message under `message`."""

from collections.abc import Iterator
from typing import Any

from memoryhub.transfer.formats.dialects import tool_call
from memoryhub.transfer.formats.fields import TIME_KEYS, pick, role_named
from memoryhub.transfer.formats.products.claude import joined
from memoryhub.transfer.records import Json, Record, Skip

NAME = "Claude Code"
BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")


def recognises(record: Json) -> bool:
    """True for the entries that hold no message."""
    has_its_keys = bool(record.keys() & {"leafUuid", "snapshot", "operation"})
    return has_its_keys and record.get("type") in BOOKKEEPING


def read(record: Json, place: str) -> Iterator[Record]:
    yield Skip(place, "The log's own bookkeeping, such as a summary.", is_fault=False)


def is_entry(raw: Any) -> bool:
    if not isinstance(raw, dict) or not isinstance(raw.get("message"), dict):
        return False
    return "role" in raw["message"] and "content" in raw["message"]


def _result(block: Json) -> Json:
    return {
        "role": "tool",
        "tool_call_id": block.get("tool_use_id"),
        "content": block.get("content") or "",
    }


def _said(role: str | None, blocks: list[Json]) -> Json:
    message: Json = {"role": role, "content": joined(blocks, "text")}
    calls = [
        tool_call(block.get("id"), block.get("name"), block.get("input", {}))
        for block in blocks
        if block.get("type") == "tool_use"
    ]
    for block in blocks:
        if block.get("type") in ("image", "document"):
            message["content"] = f"{message['content']}\n[{block['type']}]".lstrip()
    if calls:
        message["content"] = message["content"] or None
        message["tool_calls"] = calls
    if thinking := joined(blocks, "thinking"):
        message["thinking"] = thinking
    return message


def messages_in(entry: Json) -> list[Json]:
    """The entry's messages. The log files a tool's result under `user`."""
    blocks = entry["message"]["content"] or ""
    if isinstance(blocks, str):
        blocks = [{"type": "text", "text": blocks}]
    messages = [_result(one) for one in blocks if one.get("type") == "tool_result"]
    if not messages or len(messages) < len(blocks):
        messages.append(_said(role_named(entry["message"]["role"]), blocks))
    for message in messages:
        message["created_at"] = pick(entry, *TIME_KEYS)
        # The program wrote these, whatever their role says.
        if any(entry.get(key) for key in ("isMeta", "isSidechain", "isCompactSummary")):
            message["metadata"] = {"hidden": True}
    return messages
