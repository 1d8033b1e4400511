"""The shape of a model's answer, and a reader that forgives what does no harm."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from memoryhub.core import limits
from memoryhub.core.errors import ModelFailure
from memoryhub.text.repair import repair

MOST_FACTS = 100
MOST_TAGS = 5
# How many opening brackets of an answer are tried as the start of its JSON.
MOST_STARTS_TRIED = 50
# Models write a date far outside these to mean "never".
PLAUSIBLE_YEARS = range(1900, 2200)
NUMBER = re.compile(r"[\s#\[]*(\d{1,6})(?:\.0?)?[\s\]]*")
STRINGS = {"type": "array", "items": {"type": "string"}}
FIELDS = {
    "fact": {"type": "string"},
    "quote": {"type": "string"},
    "replaces": STRINGS,
    "ends": STRINGS,
    "forgets": STRINGS,
    "until": {"type": ["string", "null"]},
    "tags": STRINGS,
    "doubtful": {"type": "boolean"},
}


def _strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


RESPONSE_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "facts",
        "strict": True,
        "schema": _strict_object(
            {"facts": {"type": "array", "items": _strict_object(FIELDS)}}
        ),
    },
}


@dataclass(frozen=True)
class Finding:
    """One entry of an answer, unchecked. Known facts are named by their numbers."""

    # Empty if the entry only ends or forgets.
    fact: str
    quote: str = ""
    replaces: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    forgets: list[int] = field(default_factory=list)
    until: date | None = None
    tags: list[str] = field(default_factory=list)
    doubtful: bool = False


def _text(given: Any) -> str:
    return given.strip() if isinstance(given, str) else ""


def as_statement(given: Any) -> str:
    """A fact as it is stored, without a closing full stop."""
    return _text(given).rstrip(".。 ")


def _numbers(given: Any) -> list[int]:
    """Reads 2, "2", "#2" or a list of those. A fact's own text names none."""
    listed = given if isinstance(given, list) else [given]
    numbers = []
    for item in listed:
        is_scalar = isinstance(item, str | int | float) and not isinstance(item, bool)
        if is_scalar and (match := NUMBER.fullmatch(str(item))):
            numbers.append(int(match[1]))
    return list(dict.fromkeys(numbers))


def _day(given: Any) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(_text(given)[:10])
        if day.year in PLAUSIBLE_YEARS:
            return day
    return None


def _tags(given: Any) -> list[str]:
    if not isinstance(given, list):
        return []
    named = [_text(tag) for tag in given[:MOST_TAGS]]
    return [tag.lower()[: limits.TAG_LENGTH] for tag in named if tag]


def _finding(item: Any) -> Finding | None:
    if isinstance(item, str):
        return Finding(as_statement(item))
    if not isinstance(item, dict) or not item.keys() & {"fact", "quote"}:
        return None
    quote = item.get("quote")
    if isinstance(quote, list):
        quote = "…".join(map(_text, quote))
    return Finding(
        as_statement(item.get("fact")),
        _text(quote),
        replaces=_numbers(item.get("replaces")),
        ends=_numbers(item.get("ends")),
        forgets=_numbers(item.get("forgets")),
        until=_day(item.get("until")),
        tags=_tags(item.get("tags")),
        doubtful=item.get("doubtful") in (True, "true"),
    )


def _findings(listed: Any) -> list[Finding] | None:
    """None unless this is a list of facts. One bad entry doesn't spoil the others."""
    if not isinstance(listed, list):
        return None
    found = [finding for finding in map(_finding, listed[:MOST_FACTS]) if finding]
    if listed and not found:
        return None
    return found


def parse(answer: str) -> list[Finding]:
    """Finds the list of facts among any prose or code fence around its JSON."""
    decoder = json.JSONDecoder()
    starts = [index for index, character in enumerate(answer) if character in "{["]
    for start in starts[:MOST_STARTS_TRIED]:
        try:
            value = repair(decoder.raw_decode(answer, start)[0])
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            value = value.get("facts")
        elif "{" in answer[:start]:
            # This list may be the tags of a broken object.
            continue
        found = _findings(value)
        if found is not None:
            return found
    raise ModelFailure(
        "The model's answer held no list of facts.", code="model_unreadable"
    )
