"""One message, in the spellings of OpenAI, ShareGPT, LangChain and their relatives."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from memoryhub.core.errors import Invalid

Json = dict[str, Any]
ROLE_NAMES = {
    "user": "user human customer client visitor enduser requester prompter contact inbound incoming",
    "assistant": "assistant ai gpt bot chatbot chatgpt model agent claude bard bing support staff "
    "operator outbound outgoing",
    "system": "system",
    "developer": "developer",
    "tool": "tool function observation functionresponse toolresponse toolresult ipython",
    "call": "functioncall toolcall",
}
ROLES = {name: role for role, names in ROLE_NAMES.items() for name in names.split()}
ROLE_KEYS = ("role", "from", "sender", "author", "speaker", "type")
TEXT_KEYS = ("content", "value", "text", "message", "parts", "body", "utterance")
TIME_KEYS = (
    "created_at",
    "createdat",
    "timestamp",
    "create_time",
    "time",
    "date",
    "sent_at",
)


def plain_name(name: Any) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def pick(record: Json, *names: str) -> Any:
    """The first of these keys that has a value, whatever its case or separators."""
    for name in names:
        if record.get(name) not in (None, ""):
            return record[name]
    spelled = {
        plain_name(key): value
        for key, value in record.items()
        if value not in (None, "")
    }
    return next(
        (spelled[name] for name in map(plain_name, names) if name in spelled), None
    )


def role_named(name: Any) -> str | None:
    return (
        ROLES.get(plain_name(name).removesuffix("chunk").removesuffix("message"))
        if isinstance(name, str)
        else None
    )


def _unwrapped(raw: Json) -> Json:
    """LangChain keeps a message's fields under `data` or `kwargs`."""
    if isinstance(raw.get("data"), dict) and "type" in raw:
        return {**raw["data"], "type": raw["type"]}
    if (
        "lc" in raw
        and isinstance(raw.get("kwargs"), dict)
        and isinstance(raw.get("id"), list)
        and raw["id"]
    ):
        return {**raw["kwargs"], "type": raw["id"][-1]}
    return raw


def _speaker(raw: Json) -> Any:
    named = pick(raw, *ROLE_KEYS)
    return named.get("role") if isinstance(named, dict) else named


def is_message(raw: Any) -> bool:
    if not isinstance(raw, dict):
        return False
    raw = _unwrapped(raw)
    keys = set(map(plain_name, raw))
    says = bool(keys.intersection([*TEXT_KEYS, "toolcalls", "functioncall"]))
    return (
        says
        and not keys & {"messages", "memory"}
        and bool(keys & {"role", "from"} or role_named(_speaker(raw)))
    )


def dialect_of(raw: Json) -> str:
    return (
        "ShareGPT"
        if "from" in raw
        else "chat messages"
        if pick(_unwrapped(raw), "type") is None or "role" in raw
        else "LangChain"
    )


def tool_call(call_id: Any, name: Any, arguments: Any) -> Json:
    encoded = (
        arguments
        if isinstance(arguments, str)
        else json.dumps(arguments, ensure_ascii=False)
    )
    return {
        "id": str(call_id),
        "type": "function",
        "function": {"name": str(name), "arguments": encoded},
    }


def _calls(raw: Json, number: int) -> list[Json]:
    extra = (
        raw["additional_kwargs"]
        if isinstance(raw.get("additional_kwargs"), dict)
        else {}
    )
    given = (
        raw.get("tool_calls")
        or extra.get("tool_calls")
        or [raw.get("function_call") or extra.get("function_call")]
    )
    return [
        call
        if "function" in call
        else tool_call(
            call.get("id") or f"call_{number}",
            call.get("name"),
            call.get("args", call.get("arguments", {})),
        )
        for call in (given if isinstance(given, list) else [])
        if isinstance(call, dict)
    ]


def _content(value: Any) -> Any:
    if isinstance(value, list):
        parts = [{"text": part} if isinstance(part, str) else part for part in value]
        return [
            {"type": "text", **part}
            if isinstance(part, dict) and "text" in part
            else part
            for part in parts
        ]
    return (
        value
        if value is None or isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def as_chat_message(raw: Any, number: int, earlier: list[Json]) -> Json:
    """`created_at` is left as the file wrote it. A message in OpenAI's own form keeps all its keys."""
    if not isinstance(raw, dict):
        raise Invalid("A message is not an object.")
    raw = _unwrapped(raw)
    if (role := role_named(_speaker(raw))) is None:
        raise Invalid("A message has no role, or one that isn't known.")
    if raw.get("role") == role and raw.keys() & {"content", "tool_calls"}:
        message = {key: value for key, value in raw.items() if key != "context_id"}
        message |= {"content": _content(raw["content"])} if "content" in raw else {}
    else:
        message = {"role": role, "content": _content(pick(raw, *TEXT_KEYS)) or ""}
        message |= {
            key: raw[key]
            for key in ("name", "tool_call_id", "metadata")
            if raw.get(key)
        }
    if role == "call":
        asked: Any = None
        with suppress(ValueError, TypeError):
            asked = json.loads(message["content"])
        raw = {"tool_calls": asked if isinstance(asked, list) else [asked]}
        message = {
            "role": "assistant",
            "content": None if _calls(raw, number) else message["content"],
        }
    if calls := _calls(raw, number):
        message["tool_calls"] = calls
    if role == "tool" and not message.get("tool_call_id"):
        last_calls = next(
            (m["tool_calls"] for m in reversed(earlier) if m.get("tool_calls")), None
        )
        message |= (
            {"tool_call_id": last_calls[-1].get("id")}
            if isinstance(last_calls, list)
            else {}
        )
    return message | {"created_at": pick(raw, *TIME_KEYS)}
