"""Checks the chat messages that clients send, and turns them into unsaved rows."""

import json
from datetime import UTC, datetime
from typing import Any

from memoryhub.accounts.models import Project
from memoryhub.conversations.gist import gist_fingerprint, media_fingerprint
from memoryhub.conversations.models import Context, Message
from memoryhub.core import limits, time_zones
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.core.inserting import new_row
from memoryhub.ownership import intake
from memoryhub.text import images

ROLES = tuple(Message.Role.values)
# The keys of a sent message that are not kept in its body.
OUR_KEYS = ("role", "created_at", "metadata", "context_id")
# The types that each key may have, and how an error describes them.
KEY_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "content": ((str, list), "a string, a list of parts or null"),
    "name": ((str,), "a string"),
    "tool_call_id": ((str,), "a string"),
    "tool_calls": ((list,), "a list"),
    "context_id": ((str,), "a string"),
}
OTHER_TYPED_KEYS = KEY_TYPES.keys() - {"content"}
# Later than this is a count of milliseconds.
LATEST_UNIX_SECONDS = 10**11
# JSON takes at most six bytes for a character, so this many are within the limit.
SURELY_SHORT = limits.MESSAGE_BYTES // 8


def fingerprint(message: Message) -> str:
    """A keyed digest by which a resent copy of the message is recognised.

    It leaves out what clients change: spacing, empty fields and keys of their own.
    """
    body = message.body
    if isinstance(body.get("content"), str) and not (
        body.get("tool_calls") or body.get("tool_call_id")
    ):
        # The same as below, in a fraction of the time.
        said = json.dumps(body["content"].strip())
        return keyed_digest("message", f'["{message.role}", {said}, [], [], ""]')
    calls: list[Any] = []
    for call in message.tool_calls:
        function = call.get("function")
        if isinstance(function, dict):
            calls.append([function.get("name"), function.get("arguments")])
        else:
            calls.append(function)
    content = message.as_sent().get("content")
    media = []
    if isinstance(content, list):
        media = [part for part in content if "text" not in part]
    answered_call = message.body.get("tool_call_id") or ""
    parts = [message.role, message.text.strip(), calls, media, answered_call]
    return keyed_digest("message", json.dumps(parts, sort_keys=True))


def parse_time(value: Any, *, field: str) -> datetime:
    """Reads ISO 8601, or Unix time in seconds or milliseconds. The default is UTC."""
    return _time_as_written(value, field=field).astimezone(UTC)


def _time_as_written(value: Any, *, field: str) -> datetime:
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_unix_time(value)
        parsed = _from_iso_format(value)
    except (TypeError, ValueError, OverflowError, OSError) as error:
        raise Invalid(
            f"{field} must be a time such as 2025-03-15T09:30:00Z, or Unix time.",
            field=field,
        ) from error
    if not 1900 <= parsed.year <= 9000:
        raise Invalid(f"{field} must lie between the years 1900 and 9000.", field=field)
    return parsed


def _from_unix_time(number: float) -> datetime:
    if number > LATEST_UNIX_SECONDS:
        return datetime.fromtimestamp(number / 1000, UTC)
    return datetime.fromtimestamp(number, UTC)


def _from_iso_format(text: str) -> datetime:
    parsed = datetime.fromisoformat(text)
    if parsed.tzinfo is None:
        return parsed.replace(tzinfo=UTC)
    return parsed


def _is_short_text(raw: dict[str, Any]) -> bool:
    """Whether the message surely has no image, and is far from the limits on size."""
    length = 0
    for key, value in raw.items():
        if isinstance(value, str):
            length += len(key) + len(value) + 1
        elif key == "metadata" and isinstance(value, dict):
            if not images.is_flat(value):
                return False
        elif isinstance(value, images.CONTAINERS):
            return False
        else:
            length += len(key) + len(str(value)) + 1
    return length <= SURELY_SHORT and "type" not in raw


def check_body(raw: dict[str, Any], *, field: str) -> None:
    """Checks the types and sizes in a message. `field` names it in an error."""
    prefix = f"{field}." if field else ""
    _check_types(raw, prefix)
    if _is_short_text(raw):
        return
    _check_images(raw, field=field or "content")
    text = images.without_data(raw)
    content = text.get("content") or ""
    if isinstance(content, list):
        _check_text_parts(content, field=f"{prefix}content")
    limits.check_size(content, limits.MESSAGE_BYTES, field=f"{prefix}content")
    others = {
        key: value for key, value in text.items() if key not in ("content", "metadata")
    }
    limits.check_size(others, limits.MESSAGE_BYTES, field=field)


def _check_images(holder: Any, *, field: str) -> None:
    """Checks the images of one message, or of all in a request."""
    found = list(images.images_in(holder))
    if len(found) > limits.IMAGES_PER_REQUEST:
        raise TooLarge(
            f"{field} is over the limit of {limits.IMAGES_PER_REQUEST:,} images.",
            field=field,
        )
    if sum(image.size for image in found) > limits.IMAGE_BYTES:
        raise TooLarge(
            f"The images in {field} are over the limit of "
            f"{limits.describe(limits.IMAGE_BYTES)}. Send fewer or smaller ones.",
            field=field,
        )
    if any(image.digest for image in found):
        raise Invalid(
            f"{field} holds MemoryHub's reference to an image, in place of its data.",
            field=field,
        )


def _check_types(raw: dict[str, Any], prefix: str) -> None:
    if isinstance(raw.get("content"), str) and raw.keys().isdisjoint(OTHER_TYPED_KEYS):
        return
    for key, (types, description) in KEY_TYPES.items():
        if raw.get(key) is not None and not isinstance(raw[key], types):
            raise Invalid(f"{prefix}{key} must be {description}.", field=prefix + key)
    for key in ("content", "tool_calls"):
        items = raw.get(key)
        if not isinstance(items, list):
            continue
        if not all(isinstance(item, dict) for item in items):
            raise Invalid(
                f"Each item of {prefix}{key} must be a JSON object.", field=prefix + key
            )


def _check_text_parts(parts: list[dict[str, Any]], *, field: str) -> None:
    for part in parts:
        if part.get("type") == "text" and not isinstance(part.get("text"), str):
            raise Invalid(
                f"Each text part of {field} must have a string as its text.",
                field=field,
            )


def draft(project: Project, role: str, body: dict[str, Any], **fields: Any) -> Message:
    """An unsaved message, already masked, since a model may be sent it unstored."""
    context = fields.pop("context", None)
    message = new_row(Message, role=role, body=dict(body), **fields)
    if context is not None:
        message.context = context
    message.fingerprints = fingerprint(message)
    if role == "assistant":
        message.fingerprints += f" {gist_fingerprint(message)}"
    if not images.is_flat(body):
        message.set_images_aside()
        if role != "assistant" and (in_any_form := media_fingerprint(message)):
            message.fingerprints += f" {in_any_form}"
    unmasked = message.body
    intake.admit(message, rules=project.masking_rules)
    if message.body != unmasked:
        message.fingerprints += f" {fingerprint(message)}"
    return message


def parse_message(
    project: Project, raw: Any, field: str, written: datetime | None = None
) -> Message:
    """`written` is the message's time, for a caller who has read that already."""
    if not isinstance(raw, dict):
        raise Invalid(
            f"{field} must be an object with a role and content.", field=field
        )
    if raw.get("role") not in ROLES:
        raise Invalid(
            f"{field}.role must be one of: {', '.join(ROLES)}.",
            field=f"{field}.role",
        )
    check_body(raw, field=field)
    fields: dict[str, Any] = {}
    if raw.get("context_id") is not None:
        fields["context"] = _cited_context(
            project, raw["context_id"], field=f"{field}.context_id"
        )
    if raw.get("metadata") is not None:
        fields["metadata"] = limits.check_metadata(
            raw["metadata"], field=f"{field}.metadata"
        )
    if raw.get("created_at") is not None:
        written = _time_as_written(raw["created_at"], field=f"{field}.created_at")
    if written is not None:
        fields["created_at"] = written.astimezone(UTC)
        # Programs write UTC wherever the user is, so it says nothing of their day.
        fields["utc_offset"] = time_zones.offset_of(written) or None
    body = {key: value for key, value in raw.items() if key not in OUR_KEYS}
    return draft(project, raw["role"], body, **fields)


def _cited_context(project: Project, context_id: str, *, field: str) -> Context:
    context = Context.objects.filter(project=project, public_id=context_id).first()
    if context is None:
        raise Invalid(f"{field} is not a context of this project.", field=field)
    return context


def check_totals(messages: list[Any], *, field: str) -> None:
    """Checks the limits on all the messages of one request."""
    if len(messages) > limits.MESSAGES_PER_REQUEST:
        raise TooLarge(
            f"{field} is over the limit of {limits.MESSAGES_PER_REQUEST:,} a "
            "request. Send it in parts.",
            field=field,
        )
    _check_images(messages, field=field)


def parse_messages(project: Project, raw: Any) -> list[Message]:
    if not isinstance(raw, list) or not raw:
        raise Invalid(
            "messages must be a list with at least one message.", field="messages"
        )
    check_totals(raw, field="messages")
    return [
        parse_message(project, item, f"messages[{index}]")
        for index, item in enumerate(raw)
    ]
