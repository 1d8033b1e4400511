"""What stays of a message when a client reads it and sends it back.

Clients parse a call's arguments and write them anew, join parts in their own way, and
put the model's thinking before the text.
"""

import json
import re
from typing import Any

from memoryhub.conversations.models import Message
from memoryhub.core.crypto import keyed_digest
from memoryhub.text.images import image_part

THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def gist_fingerprint(reply: Message) -> str:
    """A keyed digest of the reply's tool calls, or of its words if it has none."""
    calls = sorted(call_gist(call) for call in reply.tool_calls)
    return keyed_digest("gist", json.dumps(calls or words(reply)))


def media_fingerprint(message: Message) -> str:
    """A keyed digest of its words, images and files, whichever API's parts hold them.

    It is empty if there are only words. The images must have been set aside.
    """
    content = message.body.get("content")
    if not isinstance(content, list):
        return ""
    media = [_medium(part) for part in content if "text" not in part]
    if not media:
        return ""
    parts = [message.role, words(message), media, message.body.get("tool_call_id")]
    return keyed_digest("media", json.dumps(parts, sort_keys=True))


def _medium(part: dict[str, Any]) -> Any:
    if image := image_part(part):
        return image.digest or image.text or part
    file = part["file"] if isinstance(part.get("file"), dict) else part
    return file.get("file_data") or file.get("file_id") or part


def words(message: Message) -> str:
    """The text, with no spacing or thinking."""
    text = message.text or str(message.body.get("refusal") or "")
    if thinking := THINKING.match(text):
        text = text[thinking.end() :]
    return "".join(text.split())


def call_gist(call: dict[str, Any]) -> str:
    """The tool's name and arguments, written in one way whoever serialised them."""
    tool = call.get("function") or call.get("custom")
    if not isinstance(tool, dict):
        return json.dumps(tool)
    arguments = tool.get("arguments") or tool.get("input") or {}
    try:
        if isinstance(arguments, str):
            arguments = json.loads(arguments, parse_float=_number)
        return json.dumps([tool.get("name"), arguments], sort_keys=True)
    except (ValueError, RecursionError):
        return f"{tool.get('name')} {arguments}"


def _number(written: str) -> float:
    """JavaScript writes 1.0 back as 1."""
    number = float(written)
    return int(number) if number.is_integer() else number
