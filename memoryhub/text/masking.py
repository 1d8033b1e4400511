"""Takes text out of strings and JSON values: given phrases, or what rules find."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from memoryhub.language import view
from memoryhub.language.view import Span, plain_view
from memoryhub.text.images import is_reference
from memoryhub.text.json_text import is_json, rewrite_scalars
from memoryhub.text.phrases import Phrases
from memoryhub.text.sensitive.cards import card_spans
from memoryhub.text.sensitive.emails import EMAIL as EMAIL
from memoryhub.text.sensitive.emails import email_spans
from memoryhub.text.sensitive.phones import phone_spans
from memoryhub.text.sensitive.secrets import is_secret_field, secret_spans

Rewrite = Callable[[str], str]
# A span, and the label that takes its place.
Find = tuple[int, int, str]

REDACTED = view.REDACTED
LABELS = view.MARKERS
RULES: dict[str, tuple[str, Callable[[str], list[Span]]]] = {
    "cards": (view.CARD, card_spans),
    "secrets": (view.SECRET, secret_spans),
    "emails": (view.EMAIL_ADDRESS, email_spans),
    "phones": (view.PHONE, phone_spans),
}
# Limits that keep the time linear, whatever the text.
MOST_PASSES = 5
MOST_JSON_LEVELS = 3
LONGEST_FIELD_NAME = 60
READ_AROUND_EXCERPT = 300
SHORTEST_FIND = len("pw=x")


def _replace(text: str, finds: list[Find]) -> str:
    """Finds that overlap become one, with the label of the first and longest."""
    pieces = []
    position = 0
    for start, end, label in sorted(finds, key=lambda find: (find[0], -find[1])):
        if start >= position:
            pieces += [text[position:start], label]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


class RuleMask:
    """Replaces what the named rules find with their labels."""

    def __init__(self, names: Iterable[str]) -> None:
        chosen = set(names)
        self._rules = {name: rule for name, rule in RULES.items() if name in chosen}

    def __call__(self, text: str) -> str:
        return self.field("", text)

    def field(self, name: str, text: str, level: int = 0) -> str:
        """Masks a field's value. Its name tells a password or an order's id."""
        if not self._rules:
            return text
        if level < MOST_JSON_LEVELS and is_json(text):
            # Keys and values repeat from row to row of a tool's result.
            mask = cache(lambda key, value: self.field(key, value, level + 1))
            return rewrite_scalars(text, mask)
        name = name[-LONGEST_FIELD_NAME:]
        # Taking out one find can change how its neighbour reads.
        for _ in range(MOST_PASSES):
            if self._is_secret_field(name, text):
                return view.SECRET
            finds = self._finds(name, text)
            if not finds:
                break
            text = _replace(text, finds)
        return text

    def _is_secret_field(self, name: str, text: str) -> bool:
        if not name or "secrets" not in self._rules:
            return False
        return is_secret_field(name, plain_view(text))

    def _finds(self, name: str, text: str) -> list[Find]:
        if len(text) < SHORTEST_FIND:
            return []
        caption = f"{name}: " if name else ""
        readable = plain_view(caption + text)
        return [
            (start - len(caption), end - len(caption), label)
            for label, find in self._rules.values()
            for start, end in find(readable)
            if start >= len(caption)
        ]


def by_rules(names: Iterable[str]) -> Rewrite:
    return RuleMask(names)


hide_secrets = by_rules(["cards", "secrets"])


def excerpt_without_secrets(text: str, start: int, end: int) -> str:
    """Returns `text[start:end]`, hiding cards and secrets, even one that it cuts."""
    offset = max(start - READ_AROUND_EXCERPT, 0)
    around = plain_view(text[offset : end + READ_AROUND_EXCERPT])
    finds = []
    for label, find in (RULES["cards"], RULES["secrets"]):
        for found_start, found_end in find(around):
            first = max(found_start + offset, start)
            last = min(found_end + offset, end)
            if first < last:
                finds.append((first - start, last - start, label))
    return _replace(text[start:end], finds)


def by_phrases(phrases: Iterable[str]) -> Rewrite:
    """Redacts the phrases in any case and spacing, and long numbers in any grouping."""
    wanted = Phrases(phrases)

    def redact(text: str) -> str:
        return _replace(text, [(*span, REDACTED) for span in wanted.spans(text)])

    def rewrite(text: str) -> str:
        if is_json(text):
            text = rewrite_scalars(text, lambda _name, value: redact(value))
        # In JSON too, since a phrase may run across several of its values.
        return redact(text)

    return rewrite


# Keys of a chat message whose values are protocol, not anyone's words.
STRUCTURE = frozenset({"role", "type", "id", "tool_call_id"})
FIELDS = STRUCTURE | {
    "content",
    "name",
    "text",
    "tool_calls",
    "function",
    "arguments",
    "custom",
    "input",
    "refusal",
    "reasoning",
    "reasoning_content",
    "image_url",
    "url",
}
# Keys of a chat message that hold a model's reasoning along with its signature.
SIGNED = ("reasoning_details", "extra_content")
# In those, the keys whose values are the provider's own, if they are a single token.
OPAQUE = ("type", "id", "format", "signature", "data", "thought_signature")
TOKEN = re.compile(r"[\w+/=.:-]*", re.ASCII)
BASE64_FILE = re.compile(r"[A-Za-z0-9+/]{200,}+={0,2}")


def rewrite_values(value: Any, rewrite: Rewrite) -> Any:
    """Rewrites the strings in JSON whose keys are our own."""
    if isinstance(value, dict):
        return {key: rewrite_values(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [rewrite_values(item, rewrite) for item in value]
    if isinstance(value, str):
        return rewrite(value)
    return value


def rewrite_json(value: Any, rewrite: Rewrite, *, is_message: bool = False) -> Any:
    """Rewrites keys, strings and whole numbers. Pictures and sound stay as they are.

    In a chat message, so does what belongs to the protocol.
    """
    return _rewrite_field("", value, rewrite, is_message)


def _rewrite_field(name: str, value: Any, rewrite: Rewrite, is_message: bool) -> Any:
    if isinstance(value, dict):
        return _rewrite_object(value, rewrite, is_message)
    if isinstance(value, list):
        return [_rewrite_field(name, item, rewrite, is_message) for item in value]
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    text = str(value)
    if _is_media(name, text):
        return value
    if isinstance(rewrite, RuleMask) and not is_message:
        rewritten = rewrite.field(name, text)
    else:
        rewritten = rewrite(text)
    return value if rewritten == text else rewritten


def _rewrite_object(
    value: dict[str, Any], rewrite: Rewrite, is_message: bool
) -> dict[str, Any]:
    result = {}
    for key, item in value.items():
        if is_message and _is_protocol(key, item):
            result[key] = item
        elif is_message and key in SIGNED:
            result[key] = _rewrite_signed(item, rewrite)
        elif is_message and key in FIELDS:
            result[key] = _rewrite_field(key, item, rewrite, is_message=True)
        else:
            new_key = rewrite(key)
            # Two keys may be masked alike, and neither's value may be lost.
            if new_key in result:
                new_key = f"{new_key} {len(result) + 1}"
            result[new_key] = _rewrite_field(key, item, rewrite, is_message=False)
    return result


def _is_protocol(key: str, value: Any) -> bool:
    if key == "source":
        return _is_image_source(value)
    return key in STRUCTURE and isinstance(value, str)


def _is_image_source(value: Any) -> bool:
    """Whether it is the `source` of an image in Anthropic's form, and nothing more."""
    if not isinstance(value, dict) or value.keys() != {"type", "media_type", "data"}:
        return False
    is_image = str(value["media_type"]).startswith("image/")
    return is_image and value["type"] == "base64" and isinstance(value["data"], str)


def _rewrite_signed(value: Any, rewrite: Rewrite) -> Any:
    """Rewrites the words, and leaves signatures whole, or else the provider refuses.

    A block whose words change loses its signature, which no longer fits them.
    """
    if isinstance(value, list):
        return [_rewrite_signed(item, rewrite) for item in value]
    if not isinstance(value, dict):
        return rewrite_values(value, rewrite)
    result = {}
    for key, item in value.items():
        if key in OPAQUE and isinstance(item, str) and TOKEN.fullmatch(item):
            result[key] = item
        else:
            result[key] = _rewrite_signed(item, rewrite)
    if result != value:
        result.pop("signature", None)
    return result


def _is_media(name: str, text: str) -> bool:
    if name in ("url", "image_url", "data") and is_reference(text):
        return True
    if name in ("url", "image_url"):
        return text.startswith("data:image/")
    return name == "data" and bool(BASE64_FILE.fullmatch(text))
