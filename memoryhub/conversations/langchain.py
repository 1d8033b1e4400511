"""Reads LangChain's message dictionaries as chat messages.

`messages_to_dict` keeps a message's fields under `data`, and `model_dump` at the top.
"""

import json
from typing import Any

Json = dict[str, Any]

# By `type`, in lower case and without "MessageChunk". A "chat" message names its role.
ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",
    "chat": None,
}
KEPT = ("name", "tool_call_id", "artifact", "created_at", "context_id", "metadata")
# No chat API takes these, so they go into the message's metadata.
NOTES = ("id", "additional_kwargs", "response_metadata", "usage_metadata")


def as_chat_messages(sent: Any) -> Any:
    """Converts those that are LangChain's. All else is left for `incoming` to judge."""
    if not isinstance(sent, list):
        return sent
    return [_as_chat_message(raw) for raw in sent]


def _as_chat_message(raw: Any) -> Any:
    if not isinstance(raw, dict):
        return raw
    kind = str(raw.get("type")).lower().removesuffix("messagechunk")
    is_chat_message = "role" in raw and "additional_kwargs" not in raw
    if kind not in ROLES or is_chat_message:
        return raw
    fields = raw
    if isinstance(raw.get("data"), dict):
        fields = raw | raw["data"]
    if "content" not in fields:
        return raw

    role = ROLES[kind] or fields.get("role")
    message = {
        "role": ROLES.get(str(role)) or role,
        "content": _content(fields["content"]),
    }
    message |= {key: fields[key] for key in KEPT if fields.get(key) is not None}
    extra = fields.get("additional_kwargs")
    extra = dict(extra) if isinstance(extra, dict) else {}
    # The provider's own form of the calls, which LangChain keeps beside its own.
    raw_calls = extra.pop("tool_calls", None)
    if calls := _calls(fields) or raw_calls:
        message["tool_calls"] = calls
    if "reasoning_content" in extra:
        message["reasoning_content"] = extra.pop("reasoning_content")

    notes = _notes(fields | {"additional_kwargs": extra})
    metadata = message.get("metadata", {})
    if notes and isinstance(metadata, dict):
        message["metadata"] = {"langchain": notes, **metadata}
    return message


def _notes(fields: Json) -> Json:
    notes = {key: fields[key] for key in NOTES if fields.get(key)}
    if fields.get("status") == "error":
        notes["status"] = "error"
    return notes


def _content(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    # A `tool_call` block repeats one of the message's `tool_calls`.
    return [
        _part(part)
        for part in content
        if not isinstance(part, dict) or part.get("type") != "tool_call"
    ]


def _part(part: Any) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if not isinstance(part, dict) or part.get("type") != "image":
        return part
    url = part.get("url")
    if data := part.get("base64") or part.get("data"):
        url = f"data:{part.get('mime_type', 'image/png')};base64,{data}"
    if not url:
        return part
    return {"type": "image_url", "image_url": {"url": url}}


def _calls(fields: Json) -> Any:
    """A call whose arguments didn't parse counts too, since a result may answer it."""
    parsed = fields.get("tool_calls") or []
    unparsed = fields.get("invalid_tool_calls") or []
    for calls in (parsed, unparsed):
        if not isinstance(calls, list):
            return calls
    return [_call(call) for call in parsed + unparsed]


def _call(call: Any) -> Any:
    if not isinstance(call, dict) or "function" in call:
        return call
    arguments = call.get("args") or {}
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    function = {"name": call.get("name"), "arguments": arguments}
    return {"id": call.get("id"), "type": "function", "function": function}
