"""One message, in the spellings of OpenAI, ShareGPT, LangChain and their relatives."""

import json
from typing import Any

from memoryhub.core.errors import Invalid
from memoryhub.transfer.formats.fields import TIME_KEYS, pick, plain_name, role_named
from memoryhub.transfer.records import Json

ROLE_KEYS = ("role", "from", "sender", "author", "speaker", "type")
TEXT_KEYS = ("content", "value", "text", "message", "parts", "body", "utterance")
# The commonest message has only these keys, and one of these roles.
SIMPLE_KEYS = frozenset({"role", "content", "created_at"})
SIMPLE_ROLES = ("user", "assistant", "system")


def is_simple(raw: Any) -> bool:
    """True for a message that is in OpenAI's form already, and has only words."""
    return (
        isinstance(raw, dict)
        and SIMPLE_KEYS.issuperset(raw)
        and raw.get("role") in SIMPLE_ROLES
        and isinstance(raw.get("content"), str)
    )


def _unwrapped(raw: Json) -> Json:
    """LangChain keeps a message's fields under `data` or `kwargs`."""
    if isinstance(raw.get("data"), dict) and "type" in raw:
        return {**raw["data"], "type": raw["type"]}
    is_serialized = "lc" in raw and isinstance(raw.get("kwargs"), dict)
    if is_serialized and isinstance(raw.get("id"), list) and raw["id"]:
        return {**raw["kwargs"], "type": raw["id"][-1]}
    return raw


def _speaker(raw: Json) -> Any:
    named = pick(raw, *ROLE_KEYS)
    if isinstance(named, dict):
        return named.get("role")
    return named


def is_message(raw: Any) -> bool:
    if is_simple(raw):
        return True
    if not isinstance(raw, dict):
        return False
    raw = _unwrapped(raw)
    keys = set(map(plain_name, raw))
    if keys & {"messages", "memory"}:
        return False
    if not keys & {*TEXT_KEYS, "toolcalls", "functioncall"}:
        return False
    return bool(keys & {"role", "from"} or role_named(_speaker(raw)))


def dialect_of(raw: Json) -> str:
    if "from" in raw:
        return "ShareGPT"
    if "role" in raw or pick(_unwrapped(raw), "type") is None:
        return "chat messages"
    return "LangChain"


def tool_call(call_id: Any, name: Any, arguments: Any) -> Json:
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return {
        "id": str(call_id),
        "type": "function",
        "function": {"name": str(name), "arguments": arguments},
    }


def _calls_in(raw: Json) -> Any:
    extra = raw.get("additional_kwargs")
    if not isinstance(extra, dict):
        extra = {}
    single = raw.get("function_call") or extra.get("function_call")
    return raw.get("tool_calls") or extra.get("tool_calls") or [single]


def _calls_written_as(text: Any) -> Any:
    """ShareGPT writes a call as JSON in a message's text."""
    try:
        asked = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return []
    if isinstance(asked, list):
        return asked
    return [asked]


def _part(part: Any) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, dict) and "text" in part:
        return {"type": "text", **part}
    return part


def _content(value: Any) -> Any:
    if isinstance(value, list):
        return [_part(part) for part in value]
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _fields(raw: Json, role: str) -> Json:
    """A message that is in OpenAI's own form keeps all its keys."""
    if raw.get("role") == role and raw.keys() & {"content", "tool_calls"}:
        message = {key: value for key, value in raw.items() if key != "context_id"}
        if "content" in raw:
            message["content"] = _content(raw["content"])
        return message
    message = {"role": role, "content": _content(pick(raw, *TEXT_KEYS)) or ""}
    for key in ("name", "tool_call_id", "metadata"):
        if raw.get(key):
            message[key] = raw[key]
    return message


class MessageReader:
    """Reads one conversation's messages in order, pairing tool results with calls."""

    def __init__(self) -> None:
        self._number = 0
        self._last_call_id: Any = None

    def read(self, raw: Any) -> Json:
        """Returns it in OpenAI's form, with `created_at` as the file wrote it."""
        self._number += 1
        if is_simple(raw) and raw.get("created_at") != "":
            return {**raw, "created_at": raw.get("created_at")}
        if not isinstance(raw, dict):
            raise Invalid("A message is not an object.")
        raw = _unwrapped(raw)
        role = role_named(_speaker(raw))
        if role is None:
            raise Invalid("A message has no role, or one that isn't known.")
        message = _fields(raw, role)
        if role == "call":
            calls = self._calls(_calls_written_as(message["content"]))
            content = None if calls else message["content"]
            message = {"role": "assistant", "content": content}
        else:
            calls = self._calls(_calls_in(raw))
        if calls:
            message["tool_calls"] = calls
            self._last_call_id = calls[-1].get("id")
        if role == "tool" and self._last_call_id and not message.get("tool_call_id"):
            message["tool_call_id"] = self._last_call_id
        message["created_at"] = pick(raw, *TIME_KEYS)
        return message

    def _calls(self, given: Any) -> list[Json]:
        if not isinstance(given, list):
            return []
        return [self._call(call) for call in given if isinstance(call, dict)]

    def _call(self, call: Json) -> Json:
        if "function" in call:
            return call
        call_id = call.get("id") or f"call_{self._number}"
        arguments = call.get("args", call.get("arguments", {}))
        return tool_call(call_id, call.get("name"), arguments)
