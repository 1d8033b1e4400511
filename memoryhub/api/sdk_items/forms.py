"""Turns the SDK's items into chat messages, and back.

Words go where staff read, edit and redact them. A message's body keeps the rest:

- `sdk`: the other fields of the one item that it was made from.
- `sdk_item`: the whole of an item that is no chat message, such as reasoning.
- `sdk_items`: outlines, without their words, of the items that the SDK made of a reply
  which our own model had stored already.
"""

from collections.abc import Collection
from typing import Any

from memoryhub.conversations.models import Message

Json = dict[str, Any]

MARKS = ("sdk", "sdk_item", "sdk_items")
CALL_FIELDS = ("call_id", "name", "arguments")


def is_from_sdk(message: Message) -> bool:
    return any(mark in message.body for mark in MARKS)


def is_call(item: Json) -> bool:
    has_fields = all(isinstance(item.get(name), str) for name in CALL_FIELDS)
    return item.get("type") == "function_call" and has_fields


def _is_result(item: Json) -> bool:
    has_fields = "call_id" in item and "output" in item
    return item.get("type") == "function_call_output" and has_fields


def as_message(item: Json) -> Json:
    rest = dict(item)
    if "role" in item:
        message = {"role": rest.pop("role"), "content": rest.pop("content", None)}
    elif is_call(item):
        function = {"name": rest.pop("name"), "arguments": rest.pop("arguments")}
        call = {"id": rest.pop("call_id"), "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    elif _is_result(item):
        message = {
            "role": "tool",
            "tool_call_id": rest.pop("call_id"),
            "content": rest.pop("output"),
        }
    else:
        return {"role": "assistant", "content": None, "sdk_item": item}
    return message | {"sdk": rest}


def outline_of(item: Json) -> Json:
    """The item without what its stored reply holds: the text, or the arguments."""
    if is_call(item):
        return item | {"arguments": ""}
    if "role" not in item:
        return item
    content = item.get("content")
    if not isinstance(content, list):
        return item | {"content": ""}
    parts = [part | {"text": ""} if "text" in part else part for part in content]
    return item | {"content": parts}


def _call_item(call: Json) -> Json:
    if isinstance(call.get("custom"), dict):
        return {"type": "custom_tool_call", "call_id": call.get("id"), **call["custom"]}
    function = call.get("function")
    if not isinstance(function, dict):
        function = {}
    return {"type": "function_call", "call_id": call.get("id"), **function}


def _filled_in(outline: Json, reply: Message) -> Json:
    if is_call(outline):
        for call in reply.tool_calls:
            if call.get("id") == outline["call_id"]:
                return outline | _call_item(call)
    if "role" not in outline:
        return outline
    if not isinstance(outline["content"], list):
        return outline | {"content": reply.text}
    parts = list(outline["content"])
    for place, part in enumerate(parts):
        if "text" in part:
            parts[place] = part | {"text": reply.text}
            break
    return outline | {"content": parts}


def as_items(message: Message, memory_calls: Collection[str]) -> list[Json]:
    """The message's items. `memory_calls` are the ids of calls of our own tools."""
    sent = message.as_sent()
    if "sdk_item" in sent:
        return [sent["sdk_item"]]
    if "sdk_items" in sent:
        return [_filled_in(outline, message) for outline in sent["sdk_items"]]
    rest = sent.get("sdk", {})
    content = sent.get("content") or ""
    if "sdk" in sent:
        content = sent.get("content")
    if "tool_call_id" in sent or (message.role == "tool" and "sdk" not in sent):
        result = {"call_id": sent.get("tool_call_id"), "output": content}
        return [{**rest, "type": "function_call_output", **result}]

    items = []
    if content or not message.tool_calls:
        if message.edited_at and message.role == "assistant":
            # The SDK takes an edit's plain text only without its own fields.
            rest = {}
        items.append({**rest, "role": message.role, "content": content})
    for call in message.tool_calls:
        if str(call.get("id")) not in memory_calls:
            items.append(rest | _call_item(call))
    return items


def without_last_item(reply: Message, item: Json) -> Json:
    """The body of a reply that holds several items, of which this is the last."""
    body = dict(reply.body)
    if "sdk_items" in body:
        body["sdk_items"] = body["sdk_items"][:-1]
    if "role" in item:
        body["content"] = None
    elif "call_id" in item:
        body.pop("tool_calls", None)
        others = [one for one in reply.tool_calls if one.get("id") != item["call_id"]]
        if others:
            body["tool_calls"] = others
    return body
