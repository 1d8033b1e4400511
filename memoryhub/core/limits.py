"""Limits on what clients send, and the checks that enforce them."""

import json
from typing import Any

from memoryhub.core.errors import Invalid, TooLarge

KB = 1024
MB = 1024 * KB

# Images count toward neither this nor MESSAGE_BYTES.
REQUEST_BYTES = 10 * MB
# Of all the images in a request, before base64 makes them a third larger.
IMAGE_BYTES = 20 * MB
IMAGES_PER_REQUEST = 1000
LARGEST_BODY = REQUEST_BYTES + IMAGE_BYTES * 4 // 3
# A page of messages, or a batch in an export, ends once its images pass this.
IMAGE_BYTES_IN_HAND = 40 * MB
MESSAGES_PER_REQUEST = 1000
MESSAGE_BYTES = 1 * MB
MEMORY_BYTES = 32 * KB
QUERY_BYTES = 8 * KB
REMEMBER_BYTES = 8 * KB
METADATA_BYTES = 64 * KB
METADATA_DEPTH = 16
JSON_DEPTH = 64
ID_LENGTH = 200
TAGS_PER_MEMORY = 50
TAG_LENGTH = 100

CONTAINERS = (dict, list)
_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def describe(size: int) -> str:
    if size >= MB:
        return f"{size // MB} MB"
    return f"{size // KB} KB"


def check_size(value: Any, limit: int, *, field: str) -> None:
    """Refuses text, or another value's JSON, of more than `limit` bytes."""
    if isinstance(value, str):
        text = value
    else:
        text = _compact_json(value)
    if len(text.encode(errors="replace")) > limit:
        raise TooLarge(f"{field} is over the limit of {describe(limit)}.", field=field)


def is_deeper_than(value: dict[str, Any], depth: int) -> bool:
    """Goes level by level, since recursion would fail on what this is to refuse."""
    level: list[Any] = [value]
    for _ in range(depth):
        below = []
        for outer in level:
            for inner in outer.values() if isinstance(outer, dict) else outer:
                if isinstance(inner, CONTAINERS):
                    below.append(inner)
        level = below
        if not level:
            return False
    return True


def check_metadata(value: Any, *, field: str = "metadata") -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Invalid(f"{field} must be a JSON object.", field=field)
    if not value:
        return value
    if is_deeper_than(value, METADATA_DEPTH):
        raise Invalid(
            f"{field} is over the limit of {METADATA_DEPTH} levels deep.", field=field
        )
    check_size(value, METADATA_BYTES, field=field)
    return value


def check_id(value: Any, *, field: str) -> str:
    """Checks a client's id for a user or a session. A number is taken as its digits."""
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise Invalid(f"{field} must be a string or a whole number.", field=field)
    if not value.strip():
        raise Invalid(
            f"{field} is empty. Give it a value or leave it out.", field=field
        )
    if len(value) > ID_LENGTH:
        raise Invalid(
            f"{field} is over the limit of {ID_LENGTH} characters.", field=field
        )
    # Ids that were repaired to U+FFFD could make two different users one.
    if not value.isprintable() or "\ufffd" in value:
        raise Invalid(f"{field} may hold only printable characters.", field=field)
    return value


def check_session_id(value: Any, *, field: str = "session_id") -> str:
    session_id = check_id(value, field=field)
    if "/" in session_id or session_id in (".", ".."):
        raise Invalid(
            f"{field} is part of a URL, so it may not contain '/' or be '.' or '..'.",
            field=field,
        )
    return session_id
