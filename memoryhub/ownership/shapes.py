"""Where the words are inside a field's value. Each shape applies a rewrite to them."""

from collections.abc import Callable
from typing import Any

from memoryhub.text.masking import Rewrite, rewrite_json, rewrite_values

Shape = Callable[[Any, Rewrite], Any]


def words(value: Any, rewrite: Rewrite) -> Any:
    """A string, or JSON in which the keys are someone's words too."""
    return rewrite_json(value, rewrite)


def values_only(value: Any, rewrite: Rewrite) -> Any:
    """JSON whose keys are our own."""
    return rewrite_values(value, rewrite)


def distinct_words(items: list[str], rewrite: Rewrite) -> list[str]:
    """A list such as tags, in which two items may become the same label."""
    rewritten = [rewrite(item) for item in items]
    if rewritten == items:
        return items
    return list(dict.fromkeys(rewritten))


def chat_message(body: dict[str, Any], rewrite: Rewrite) -> dict[str, Any]:
    """A chat message, whose roles, types and call ids are protocol and stay."""
    return rewrite_json(body, rewrite, is_message=True)


def numbered_messages(window: list[Any], rewrite: Rewrite) -> list[Any]:
    """Pairs of a place in the transcript and a chat message."""
    return [[seq, chat_message(message, rewrite)] for seq, message in window]


def lessons(learned: list[dict[str, Any]], rewrite: Rewrite) -> list[dict[str, Any]]:
    """What was made of a message. Only a piece that was passed over is quoted."""
    rewritten = []
    for lesson in learned:
        if "text" in lesson:
            lesson = lesson | {"text": rewrite(lesson["text"])}
        rewritten.append(lesson)
    return rewritten
