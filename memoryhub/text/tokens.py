"""Token counts without a tokenizer: every model has its own, so any count here is an estimate."""

import json
import re
from collections.abc import Iterable
from typing import Any

# A short word, part of a long one, up to three digits, or any other visible character.
PIECE = re.compile(r"[A-Za-z]{1,7}|[0-9]{1,3}|[\u00c0-\u052f]{1,3}|\S")
MESSAGE_OVERHEAD = 4


def count_tokens(text: str) -> int:
    return len(PIECE.findall(text))


def content_text(content: Any) -> str:
    """The words of a chat message's `content`, which may be null, a string or a list of parts."""
    if isinstance(content, list):
        texts = (
            part.get("text") or part.get("refusal") if isinstance(part, dict) else part
            for part in content
        )
        return "\n".join(text for text in texts if isinstance(text, str))
    return content or ""


def message_tokens(message: dict[str, Any]) -> int:
    calls = (
        json.dumps(message["tool_calls"], ensure_ascii=False)
        if message.get("tool_calls")
        else ""
    )
    return (
        MESSAGE_OVERHEAD
        + count_tokens(content_text(message.get("content")))
        + count_tokens(calls)
    )


def total_tokens(messages: Iterable[dict[str, Any]]) -> int:
    return sum(map(message_tokens, messages))
