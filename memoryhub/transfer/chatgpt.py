"""A conversation from ChatGPT's export: a tree, of which the user saw one branch."""

import re
from collections.abc import Iterator
from typing import Any

from memoryhub.transfer.dialects import Json, role_named, tool_call
from memoryhub.transfer.records import Conversation, Record, Skip

# Private-use characters around citations, which only ChatGPT's own page can draw.
CITATION = re.compile(" ?\ue200[^\ue201]{0,2000}\ue201|[\ue200-\ue206]")
TEXT_FIELDS = (
    "user_profile",
    "user_instructions",
    "model_set_context",
    "text",
    "result",
    "content",
)


def is_chatgpt(record: Json) -> bool:
    return isinstance(record.get("mapping"), dict)


def _branch(record: Json) -> list[Json]:
    nodes = {
        key: node for key, node in record["mapping"].items() if isinstance(node, dict)
    }
    parents = {node.get("parent") for node in nodes.values()}
    key = record.get("current_node")
    key = (
        key
        if key in nodes
        else next((key for key in reversed(nodes) if key not in parents), None)
    )
    path = []
    while key in nodes:
        path.append(nodes.pop(key))
        key = path[-1].get("parent")
    return [node["message"] for node in reversed(path) if node.get("message")]


def _part_text(part: Any) -> str:
    if isinstance(part, dict):
        return (
            part.get("text")
            or f"[{str(part.get('content_type', 'attachment')).removesuffix('_asset_pointer')}]"
        )
    return part or ""


def _text(content: Json) -> str:
    pieces = [
        *map(_part_text, content.get("parts") or []),
        *(content.get(name) for name in TEXT_FIELDS),
    ]
    return CITATION.sub(
        "", "\n".join(piece for piece in pieces if piece and isinstance(piece, str))
    )


def _message(raw: Json, open_call: str | None) -> Json:
    author, content = raw.get("author") or {}, raw.get("content") or {}
    role, text = role_named(author.get("role")) or "system", _text(content)
    message: Json = {
        "role": role,
        "content": text,
        "created_at": raw.get("create_time") or None,
        "metadata": {},
    }
    if (raw.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        message["metadata"]["hidden"] = True
    if content.get("content_type") in ("thoughts", "reasoning_recap"):
        thoughts = [
            thought.get("content", "") for thought in content.get("thoughts") or []
        ]
        message |= {"content": "", "thinking": "\n\n".join(thoughts) or text}
    elif role == "assistant" and raw.get("recipient") not in (None, "all"):
        message |= {
            "content": None,
            "tool_calls": [tool_call(raw.get("id"), raw["recipient"], text)],
        }
    elif role == "tool":
        message |= {
            key: value
            for key, value in (
                ("name", author.get("name")),
                ("tool_call_id", open_call),
            )
            if value
        }
    return message


def read_chatgpt(record: Json, place: str) -> Iterator[Record]:
    messages: list[Json] = []
    open_call = None
    for raw in _branch(record):
        messages.append(message := _message(raw, open_call))
        if message["role"] != "tool":
            open_call = (
                message["tool_calls"][0]["id"] if "tool_calls" in message else None
            )
    if messages:
        messages[0]["created_at"] = messages[0]["created_at"] or record.get(
            "create_time"
        )
        messages[0]["metadata"] |= (
            {"title": record["title"]} if record.get("title") else {}
        )
    total = sum(
        bool(node.get("message"))
        for node in record["mapping"].values()
        if isinstance(node, dict)
    )
    yield Conversation(
        place, "ChatGPT", messages, record.get("conversation_id") or record.get("id")
    )
    yield Skip(
        place,
        "On a branch that was edited or regenerated.",
        total - len(messages),
        is_fault=False,
    )
