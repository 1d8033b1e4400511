"""Turns a request's `input` into chat messages.

One reply is several items there: its reasoning, its text and each of its calls.
"""

from dataclasses import dataclass, field
from typing import Any

from memoryhub.api.protocols.reading import (
    as_content,
    given,
    image_address_in,
    objects_in,
    string_in,
    unsupported,
)
from memoryhub.api.protocols.responses import reasoning
from memoryhub.api.protocols.responses.stored import Replies
from memoryhub.api.resources.records import Json
from memoryhub.conversations.incoming import check_totals
from memoryhub.conversations.wire.chat_form import text_part
from memoryhub.core.errors import Invalid

ROLES = ("user", "assistant", "system", "developer")
# For each type of call, its kind in a chat message and the key of what it passes.
CALLS = {
    "function_call": ("function", "arguments"),
    "custom_tool_call": ("custom", "input"),
}
RESULTS = ("function_call_output", "custom_tool_call_output")
ITEM_TYPES = (
    "Send messages, function calls and their outputs, reasoning or item references."
)


@dataclass
class Said:
    """A chat message, and the place of the first item that it was made from."""

    place: str
    message: Json
    seal: Any = None


def read_input(value: Any, replies: Replies) -> list[Said]:
    if isinstance(value, str):
        value = [{"role": "user", "content": value}]
    if not isinstance(value, list):
        raise Invalid("input must be a string or a list of items.", field="input")
    # Before any reference is looked up.
    check_totals(value, field="input")
    reader = Reader(replies)
    for place, item in objects_in(value, "input"):
        reader.read(item, place)
    if not reader.said:
        raise Invalid("input must hold at least one message.", field="input")
    for said in reader.said:
        reasoning.restore(said.message, said.seal)
    return reader.said


@dataclass
class Reader:
    replies: Replies
    said: list[Said] = field(default_factory=list)
    # Sealed reasoning that waits for its calls.
    _seal: Any = None

    def read(self, item: Json, place: str) -> None:
        kind = _type_of(item, place)
        if kind == "message":
            self._read_message(item, place)
        elif kind in CALLS:
            self._add_to_reply({"tool_calls": [_call(item, place)]}, place)
        elif kind in RESULTS:
            result = {
                "role": "tool",
                "tool_call_id": string_in(item, "call_id", place),
                "content": _content(item.get("output"), f"{place}.output"),
            }
            self.said.append(Said(place, result))
        elif kind == "reasoning":
            self._seal = item.get("encrypted_content") or self._seal
        elif kind == "item_reference":
            named = string_in(item, "id", place)
            self._add_to_reply(self.replies.part_named(named, place), place)
        else:
            raise unsupported(kind, f"{place}.type", ITEM_TYPES)

    def _read_message(self, item: Json, place: str) -> None:
        role = item.get("role")
        if role not in ROLES:
            raise Invalid(
                f"{place}.role must be one of: {', '.join(ROLES)}.",
                field=f"{place}.role",
            )
        content = _content(item.get("content"), f"{place}.content")
        if role == "assistant":
            self._add_to_reply({"content": content}, place)
        else:
            self._seal = None
            self.said.append(Said(place, {"role": role, "content": content}))

    def _add_to_reply(self, part: Json, place: str) -> None:
        if not part:
            return
        if not self._belongs_to_last(part):
            self.said.append(Said(place, {"role": "assistant", "content": None}))
        reply = self.said[-1]
        if "content" in part:
            reply.message["content"] = part["content"]
            return
        reply.message.setdefault("tool_calls", []).extend(part["tool_calls"])
        reply.seal = self._seal or reply.seal
        self._seal = None

    def _belongs_to_last(self, part: Json) -> bool:
        if not self.said or self.said[-1].message["role"] != "assistant":
            return False
        return "tool_calls" in part or self.said[-1].message["content"] is None


def _type_of(item: Json, place: str) -> str:
    if item.get("type") is not None:
        return string_in(item, "type", place)
    if "id" in item and "role" not in item:
        return "item_reference"
    return "message"


def _call(item: Json, place: str) -> Json:
    kind, passed = CALLS[item["type"]]
    tool = {key: string_in(item, key, place) for key in ("name", passed)}
    return {"id": string_in(item, "call_id", place), "type": kind, kind: tool}


def _content(value: Any, place: str) -> str | list[Json]:
    if isinstance(value, str):
        return value
    if not isinstance(value, list):
        raise Invalid(f"{place} must be a string or a list of parts.", field=place)
    return as_content([_part(part, at) for at, part in objects_in(value, place)])


def _part(part: Json, place: str) -> Json:
    kind = part.get("type")
    if kind in ("input_text", "output_text", "text"):
        return text_part(string_in(part, "text", place))
    if kind == "refusal":
        return text_part(string_in(part, "refusal", place))
    if kind not in ("input_image", "input_file"):
        raise unsupported(kind, f"{place}.type", "Send text, images or files.")
    for key in given(part, "file_id", "file_url"):
        raise Invalid(
            f"{place}.{key} can't be used: MemoryHub neither keeps uploads nor fetches "
            "files. Send the data itself.",
            field=f"{place}.{key}",
            code="unsupported_parameter",
        )
    if kind == "input_file":
        file = {"file_data": string_in(part, "file_data", place)}
        return {"type": "file", "file": file | given(part, "filename")}
    image = {"url": image_address_in(part, "image_url", place)}
    if part.get("detail") in ("low", "high"):
        image["detail"] = part["detail"]
    return {"type": "image_url", "image_url": image}
