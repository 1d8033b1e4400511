"""Writes one stored message, whoever's API it came from, as chat completions have it.

Its parts become text and images, its calls `tool_calls`, and its names valid ones.
"""

import json
import re
import unicodedata
from collections.abc import Collection
from typing import Any

from memoryhub.text.images import ImagePart, image_part
from memoryhub.text.thinking import REASONING_KEYS

Json = dict[str, Any]

THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_text")
# Sound and files in OpenAI's form, which only some models take.
ATTACHMENTS = ("input_audio", "file")
NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]+")
LONGEST_NAME = 64
LONGEST_LABEL = 100


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def parts_of(content: Any) -> list[Json]:
    """A message's content as a list of parts, whatever its form."""
    if not content:
        return []
    if isinstance(content, dict) and "type" not in content:
        content = json.dumps(content, ensure_ascii=False)
    if not isinstance(content, list):
        content = [content]
    return [
        part if isinstance(part, dict) else text_part(str(part)) for part in content
    ]


def blocks_in(message: Json, kind: str) -> list[Json]:
    """The message's parts of one type, such as Anthropic's `tool_use`."""
    parts = parts_of(message.get("content"))
    return [part for part in parts if part.get("type") == kind]


def is_thinking(part: Json) -> bool:
    return part.get("type") in THINKING_PARTS or part.get("thought") is True


def calls_in(message: Json) -> list[Json]:
    """The message's calls and `tool_use` blocks. LangChain writes a call as both."""
    if message["role"] != "assistant":
        return []
    calls = message.get("tool_calls") or []
    ids = [call.get("id") for call in calls]
    blocks = blocks_in(message, "tool_use")
    return calls + [block for block in blocks if block.get("id") not in ids]


def valid_name(name: Any) -> str:
    """The name in the letters that servers allow. Empty if it has none of them."""
    name = str(name or "")
    if NOT_IN_NAMES.search(name):
        letters = unicodedata.normalize("NFKD", name)
        unaccented = "".join(one for one in letters if not unicodedata.combining(one))
        name = NOT_IN_NAMES.sub("_", unaccented).strip("_")
    return name[:LONGEST_NAME]


def in_chat_form(
    message: Json, *, keeps_attachments: bool = False, tools: Collection[str] = ()
) -> Json:
    """The message's role, content and calls, with the reasoning behind the calls.

    The names of `tools` stay as they are, or the model would learn the wrong ones.
    """
    plain = {"role": message["role"], "content": message.get("content")}
    if isinstance(plain["content"], list):
        plain["content"] = _plain_parts(plain["content"], keeps_attachments)
    if calls := calls_in(message):
        plain["tool_calls"] = [_plain_call(call, tools) for call in calls]
        plain |= {key: message[key] for key in REASONING_KEYS if key in message}
    return plain


def has_unsendable_parts(message: Json, *, keeps_attachments: bool) -> bool:
    """Whether a note stands for some part of the message in its chat form."""
    parts = _content_parts(message.get("content"))
    return any(_plain_part(part, keeps_attachments) is None for part in parts)


def _content_parts(content: Any) -> list[Json]:
    """The parts that say something, those inside a `tool_result` block too."""
    parts = []
    for part in parts_of(content):
        if part.get("type") == "tool_result":
            parts += _content_parts(part.get("content"))
        elif part.get("type") != "tool_use":
            parts.append(part)
    return parts


def _plain_parts(content: list[Any], keeps_attachments: bool) -> list[Json]:
    parts = []
    for part in _content_parts(content):
        plain = _plain_part(part, keeps_attachments) or _note_for(part)
        if plain["type"] != "text" or plain["text"].strip():
            parts.append(plain)
    return parts


def _plain_part(part: Json, keeps_attachments: bool) -> Json | None:
    """None for a part that is neither words nor an image that can be sent."""
    if image := image_part(part):
        return _plain_image(image)
    if keeps_attachments and part.get("type") in ATTACHMENTS:
        return part
    words = [part.get("text"), part.get("refusal"), part.get("thinking")]
    source = part.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        words.append(source.get("data"))
    for text in words:
        if isinstance(text, str):
            return text_part(text)
    if "json" in part:
        return text_part(json.dumps(part["json"], ensure_ascii=False))
    return None


def _plain_image(image: ImagePart) -> Json | None:
    if not image.text:
        return None
    part = image.part
    if image.path == ("image_url", "url"):
        return {"type": "image_url", "image_url": part["image_url"]}
    address = {"url": image.text}
    if image.path == ("source", "data"):
        media_type = (
            part["source"].get("media_type") or f"image/{image.format or 'png'}"
        )
        address["url"] = f"data:{media_type};base64,{image.text}"
    if part.get("detail") in ("low", "high"):
        address["detail"] = part["detail"]
    return {"type": "image_url", "image_url": address}


def _note_for(part: Json) -> Json:
    file = part["file"] if isinstance(part.get("file"), dict) else part
    label = file.get("filename") or part.get("title") or part.get("type") or "a part"
    return text_part(f"[Not shown: {str(label)[:LONGEST_LABEL]}]")


def _tool_name(name: Any, tools: Collection[str]) -> str:
    if isinstance(name, str) and name in tools:
        return name
    return valid_name(name) or "tool"


def _plain_call(call: Json, tools: Collection[str]) -> Json:
    plain: Json = {"id": str(call.get("id") or "")}
    if isinstance(call.get("custom"), dict):
        name = _tool_name(call["custom"].get("name"), tools)
        custom = {"name": name, "input": str(call["custom"].get("input") or "")}
        plain |= {"type": "custom", "custom": custom}
    else:
        # Anthropic's blocks and LangChain's calls have their fields at the top.
        asked = call["function"] if isinstance(call.get("function"), dict) else call
        given = asked.get("arguments") or asked.get("input") or asked.get("args")
        name = _tool_name(asked.get("name"), tools)
        function = {"name": name, "arguments": _as_json_object(given)}
        plain |= {"type": "function", "function": function}
    if call.get("extra_content"):
        plain["extra_content"] = call["extra_content"]
    return plain


def _as_json_object(arguments: Any) -> str:
    """Servers parse a past call's arguments, and refuse all but an object."""
    if isinstance(arguments, str) and _is_json_object(arguments):
        return arguments
    if not arguments:
        return "{}"
    if not isinstance(arguments, dict):
        arguments = {"input": arguments}
    return json.dumps(arguments, ensure_ascii=False)


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
