"""What stays of an assistant's message when a client reads it and sends it back.

Clients parse a call's arguments and write them anew, join parts in their own way, and
put the model's thinking before the text.
"""

import json
import re
from typing import Any

from memoryhub.conversations.models import Message
from memoryhub.core.crypto import keyed_digest

THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def gist_fingerprint(reply: Message) -> str:
    """A keyed digest of the reply's tool calls, or of its words if it has none."""
    calls = sorted(call_gist(call) for call in reply.tool_calls)
    return keyed_digest("gist", json.dumps(calls or words(reply)))


def words(message: Message) -> str:
    """The text, with no spacing or thinking."""
    text = message.text or str(message.body.get("refusal") or "")
    return "".join(THINKING.sub("", text).split())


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
