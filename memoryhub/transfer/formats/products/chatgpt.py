"""A conversation from ChatGPT's export: a tree, of which the user saw one branch."""

import re
from collections.abc import Iterator
from typing import Any

from memoryhub.transfer.formats.dialects import tool_call
from memoryhub.transfer.formats.fields import role_named
from memoryhub.transfer.records import Conversation, Json, Record, Skip, Turn

# Private-use characters around citations, which only ChatGPT's own page can draw.
CITATION = re.compile(" ?\ue200[^\ue201]{0,2000}\ue201|[\ue200-\ue206]")
ABANDONED = "On a branch that was edited or regenerated."
TEXT_FIELDS = (
    "user_profile",
    "user_instructions",
    "model_set_context",
    "text",
    "result",
    "content",
)


def recognises(record: Json) -> bool:
    return isinstance(record.get("mapping"), dict)


def _branch(nodes: Json, current: Any) -> list[Json]:
    """The messages from the root down to the current node, or to the last leaf."""
    if current not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        current = next((key for key in reversed(nodes) if key not in parents), None)
    unvisited = dict(nodes)
    path = []
    while current in unvisited:
        node = unvisited.pop(current)
        path.append(node)
        current = node.get("parent")
    return [node["message"] for node in reversed(path) if node.get("message")]


def _part_text(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    kind = str(part.get("content_type", "attachment")).removesuffix("_asset_pointer")
    return part.get("text") or f"[{kind}]"


def _text(content: Json) -> str:
    pieces = [_part_text(part) for part in content.get("parts") or []]
    pieces += [content.get(name) for name in TEXT_FIELDS]
    text = "\n".join(piece for piece in pieces if piece and isinstance(piece, str))
    return text if text.isascii() else CITATION.sub("", text)


def _message(raw: Json, open_call: str | None) -> Json:
    author = raw.get("author") or {}
    content = raw.get("content") or {}
    role = role_named(author.get("role")) or "system"
    text = _text(content)
    message: Json = {
        "role": role,
        "content": text,
        "created_at": raw.get("create_time") or None,
        "metadata": {},
    }
    if (raw.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        message["metadata"]["hidden"] = True
    if content.get("content_type") in ("thoughts", "reasoning_recap"):
        thoughts = [one.get("content", "") for one in content.get("thoughts") or []]
        message["content"] = ""
        message["thinking"] = "\n\n".join(thoughts) or text
    elif role == "assistant" and raw.get("recipient") not in (None, "all"):
        message["content"] = None
        message["tool_calls"] = [tool_call(raw.get("id"), raw["recipient"], text)]
    elif role == "tool":
        if author.get("name"):
            message["name"] = author["name"]
        if open_call:
            message["tool_call_id"] = open_call
    return message


def read(record: Json, place: str) -> Iterator[Record]:
    nodes = {
        key: node for key, node in record["mapping"].items() if isinstance(node, dict)
    }
    messages: list[Json] = []
    open_call = None
    branch = _branch(nodes, record.get("current_node"))
    for raw in branch:
        message = _message(raw, open_call)
        messages.append(message)
        if "tool_calls" in message:
            open_call = message["tool_calls"][0]["id"]
        elif message["role"] != "tool":
            open_call = None
    if messages and not messages[0]["created_at"]:
        messages[0]["created_at"] = record.get("create_time")
    if messages and record.get("title"):
        messages[0]["metadata"]["title"] = record["title"]
    turns = [
        Turn(message, source_id=str(raw.get("id")))
        for message, raw in zip(messages, branch, strict=True)
    ]
    source_id = record.get("conversation_id") or record.get("id")
    yield Conversation(place, "ChatGPT", turns, source_id)
    total = sum(1 for node in nodes.values() if node.get("message"))
    yield Skip(place, ABANDONED, total - len(messages), is_fault=False)
