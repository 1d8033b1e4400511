"""Estimates token counts without a tokenizer, since every model has its own."""

import json
import re
from collections.abc import Iterable
from math import ceil
from typing import Any

from memoryhub.text.images import ImagePart, images_in

# A short word, part of a long one, up to three digits, or any other visible character.
PIECE = re.compile(r"[A-Za-z]{1,7}|[0-9]{1,3}|[\u00c0-\u052f]{1,3}|\S")
MESSAGE_OVERHEAD = 4
# The rule of thumb for English.
CHARACTERS_A_TOKEN = 4
# Models scale an image down, so its file's size says nothing. These are what GPT-4o
# charges for a 4:3 photo, in full and with `detail: low`.
IMAGE_TOKENS = 765
LOW_DETAIL_TOKENS = 85


def count_tokens(text: str) -> int:
    return len(PIECE.findall(text))


def cautious_tokens(text: str) -> int:
    """The higher of `count_tokens` and the rule of thumb."""
    return max(count_tokens(text), ceil(len(text) / CHARACTERS_A_TOKEN))


def _part_text(part: Any) -> Any:
    if isinstance(part, dict):
        return part.get("text") or part.get("refusal")
    return part


def content_text(content: Any) -> str:
    """The words of a chat message's `content`: null, a string or a list of parts."""
    if isinstance(content, list):
        texts = [_part_text(part) for part in content]
        return "\n".join(text for text in texts if isinstance(text, str))
    return content or ""


def image_tokens(image: ImagePart) -> int:
    return LOW_DETAIL_TOKENS if image.is_low_detail else IMAGE_TOKENS


def message_tokens(message: dict[str, Any]) -> int:
    tokens = MESSAGE_OVERHEAD + count_tokens(content_text(message.get("content")))
    tokens += sum(map(image_tokens, images_in(message.get("content"))))
    if message.get("tool_calls"):
        tokens += count_tokens(json.dumps(message["tool_calls"], ensure_ascii=False))
    return tokens


def total_tokens(messages: Iterable[dict[str, Any]]) -> int:
    return sum(map(message_tokens, messages))
