"""Reads values from deep in a body. `place` names the holder in an error."""

from typing import Any

from memoryhub.api.resources.records import Json
from memoryhub.api.shape import QUOTED_LENGTH
from memoryhub.core.errors import Invalid

IMAGE_SCHEMES = ("data:", "http://", "https://")


def string_in(holder: Json, key: str, place: str) -> str:
    value = holder.get(key)
    if not isinstance(value, str):
        raise Invalid(f"{place}.{key} must be a string.", field=f"{place}.{key}")
    return value


def as_object(value: Any, place: str) -> Json:
    if not isinstance(value, dict):
        raise Invalid(f"{place} must be a JSON object.", field=place)
    return value


def objects_in(value: Any, place: str) -> list[tuple[str, Json]]:
    """Each object of a list, after its own place."""
    if not isinstance(value, list):
        raise Invalid(f"{place} must be a list.", field=place)
    placed = [(f"{place}[{index}]", item) for index, item in enumerate(value)]
    return [(at, as_object(item, at)) for at, item in placed]


def image_address_in(holder: Json, key: str, place: str) -> str:
    address = string_in(holder, key, place)
    if not address[:10].lower().startswith(IMAGE_SCHEMES):
        raise Invalid(
            f"{place}.{key} must be a data URL or a web address.",
            field=f"{place}.{key}",
        )
    return address


def unsupported(value: Any, place: str, advice: str) -> Invalid:
    return Invalid(
        f"{place} is {str(value)[:QUOTED_LENGTH]}, which MemoryHub doesn't support. "
        f"{advice}",
        field=place,
        code="unsupported_value",
    )


def given(holder: Json, *keys: str) -> Json:
    """Those of the keys that have a value."""
    return {key: holder[key] for key in keys if holder.get(key) is not None}


def as_content(parts: list[Json]) -> str | list[Json]:
    """A chat message's content. One text is a string, as other doors store it."""
    if not parts:
        return ""
    if len(parts) == 1 and parts[0]["type"] == "text":
        return parts[0]["text"]
    return parts
