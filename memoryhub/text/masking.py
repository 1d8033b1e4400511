"""Takes text out of strings and JSON values: a given phrase, or whatever a masking rule finds."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from memoryhub.text.sensitive import card_spans, secret_spans

Spans = list[tuple[int, int]]
Rewrite = Callable[[str], str]

REDACTED = "[redacted]"
EMAIL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,24}"
)
PHONE = re.compile(
    r"(?<![\w.+-])(?:\+\d{1,3}(?:[ .-]?\(?\d\)?){7,12}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|\(\d{3}\)\d{3}-\d{4}"
    r"|0\d{1,4}(?:[ .]?\d){7,9})(?![\w-])"
)
RULES: dict[str, tuple[str, Callable[[str], Spans]]] = {
    "cards": ("[card number]", card_spans),
    "secrets": ("[secret]", secret_spans),
    "emails": (
        "[e-mail address]",
        lambda text: [match.span() for match in EMAIL.finditer(text)],
    ),
    "phones": (
        "[phone number]",
        lambda text: [match.span() for match in PHONE.finditer(text)],
    ),
}
LABELS = (REDACTED, *(label for label, _ in RULES.values()))


def by_rules(names: Iterable[str]) -> Rewrite:
    chosen = [rule for name, rule in RULES.items() if name in set(names)]

    def rewrite(text: str) -> str:
        for label, find in chosen:
            pieces, position = [], 0
            for start, end in sorted(find(text)):
                if start >= position and not text.startswith(LABELS, start):
                    pieces += [text[position:start], label]
                    position = end
            text = "".join([*pieces, text[position:]])
        return text

    return rewrite


hide_secrets = by_rules(["cards", "secrets"])


def by_phrases(phrases: Iterable[str]) -> Rewrite:
    """Ignores case and spacing, and finds a phrase inside JSON text too, where it may be escaped."""
    forms = {
        form
        for phrase in phrases
        for form in (
            phrase,
            json.dumps(phrase)[1:-1],
            json.dumps(phrase, ensure_ascii=False)[1:-1],
        )
        if form.strip()
    }
    patterns = (
        r"\s+".join(map(re.escape, form.split()))
        for form in sorted(forms, key=len, reverse=True)
    )
    # Matching the marker first leaves it whole when the phrase is, say, "act".
    pattern = re.compile("|".join([re.escape(REDACTED), *patterns]), re.IGNORECASE)
    return lambda text: pattern.sub(REDACTED, text)


# Keys of a chat message whose values are protocol, not anyone's words.
STRUCTURE = frozenset({"role", "type", "id", "tool_call_id"})
FIELDS = STRUCTURE | {
    "content",
    "name",
    "text",
    "tool_calls",
    "function",
    "arguments",
    "image_url",
    "url",
}


def rewrite_values(value: Any, rewrite: Rewrite) -> Any:
    """For JSON whose keys are our own."""
    if isinstance(value, dict):
        return {key: rewrite_values(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [rewrite_values(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value


def rewrite_json(value: Any, rewrite: Rewrite, *, is_message: bool = False) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return value if (digits := rewrite(str(value))) == str(value) else digits
    if isinstance(value, list):
        return [rewrite_json(item, rewrite, is_message=is_message) for item in value]
    if isinstance(value, dict):
        return {
            key if is_message and key in FIELDS else rewrite(key): (
                item
                if is_message and key in STRUCTURE and isinstance(item, str)
                else rewrite_json(
                    item, rewrite, is_message=is_message and key in FIELDS
                )
            )
            for key, item in value.items()
        }
    return value
