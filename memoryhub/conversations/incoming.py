"""Checks the chat messages that clients send, and turns them into unsaved rows."""

import json
from datetime import UTC, datetime
from typing import Any

from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.conversations.models import Context, Message
from memoryhub.core import limits
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.ownership import intake

OUR_KEYS = ("role", "created_at", "metadata", "context_id")
KEY_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "content": ((str, list), "a string, a list of parts or null"),
    "name": ((str,), "a string"),
    "tool_call_id": ((str,), "a string"),
    "tool_calls": ((list,), "a list"),
    "context_id": ((str,), "a string"),
}
# Later than this is a count of milliseconds.
LATEST_UNIX_SECONDS = 10**11


def fingerprint(message: Message) -> str:
    """Leaves out what clients change when they resend: spacing, empty fields, keys of their own."""
    functions = [call.get("function") for call in message.tool_calls]
    calls = [
        [one.get("name"), one.get("arguments")] if isinstance(one, dict) else one
        for one in functions
    ]
    content = message.body.get("content")
    media = (
        [part for part in content if "text" not in part]
        if isinstance(content, list)
        else []
    )
    parts = [
        message.role,
        message.text.strip(),
        calls,
        media,
        message.body.get("tool_call_id") or "",
    ]
    return keyed_digest("message", json.dumps(parts, sort_keys=True))


def parse_time(value: Any, *, field: str) -> datetime:
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(
                value / 1000 if value > LATEST_UNIX_SECONDS else value, UTC
            )
        parsed = datetime.fromisoformat(value)
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError, OSError) as error:
        raise Invalid(
            f"{field} must be a time such as 2025-03-15T09:30:00Z, or Unix time.",
            field=field,
        ) from error
    if not 1900 <= parsed.year <= 9000:
        raise Invalid(f"{field} must lie between the years 1900 and 9000.", field=field)
    return parsed


def check_body(raw: dict[str, Any], *, field: str) -> None:
    prefix = f"{field}." if field else ""
    for key, (types, description) in KEY_TYPES.items():
        if raw.get(key) is not None and not isinstance(raw[key], types):
            raise Invalid(f"{prefix}{key} must be {description}.", field=prefix + key)
    for key in ("content", "tool_calls"):
        if isinstance(raw.get(key), list) and not all(
            isinstance(item, dict) for item in raw[key]
        ):
            raise Invalid(
                f"Each item of {prefix}{key} must be a JSON object.", field=prefix + key
            )
    parts = raw["content"] if isinstance(raw.get("content"), list) else []
    if any(
        part.get("type") == "text" and not isinstance(part.get("text"), str)
        for part in parts
    ):
        raise Invalid(
            f"Each text part of {prefix}content must have a string as its text.",
            field=f"{prefix}content",
        )
    limits.check_size(
        raw.get("content") or "", limits.MESSAGE_BYTES, field=f"{prefix}content"
    )
    others = {
        key: value for key, value in raw.items() if key not in ("content", "metadata")
    }
    limits.check_size(others, limits.MESSAGE_BYTES, field=field)


def draft(project: Project, role: str, body: dict[str, Any], **fields: Any) -> Message:
    """An unsaved message, already masked, since a model may be sent it unstored."""
    message = Message(role=role, body=body, **fields)
    message.fingerprints = fingerprint(message)
    intake.admit(message, rules=project.masking_rules)
    if message.body != body:
        message.fingerprints += f" {fingerprint(message)}"
    return message


def parse_message(project: Project, raw: Any, field: str) -> Message:
    if not isinstance(raw, dict):
        raise Invalid(
            f"{field} must be an object with a role and content.", field=field
        )
    if raw.get("role") not in Message.Role.values:
        raise Invalid(
            f"{field}.role must be one of: {', '.join(Message.Role.values)}.",
            field=f"{field}.role",
        )
    check_body(raw, field=field)
    metadata, sent_at = raw.get("metadata"), raw.get("created_at")
    context = None
    if raw.get("context_id") is not None:
        context = Context.objects.filter(
            project=project, public_id=raw["context_id"]
        ).first()
        if context is None:
            raise Invalid(
                f"{field}.context_id is not a context of this project.",
                field=f"{field}.context_id",
            )
    return draft(
        project,
        raw["role"],
        {key: value for key, value in raw.items() if key not in OUR_KEYS},
        metadata={}
        if metadata is None
        else limits.check_metadata(metadata, field=f"{field}.metadata"),
        created_at=timezone.now()
        if sent_at is None
        else parse_time(sent_at, field=f"{field}.created_at"),
        context=context,
    )


def parse_messages(project: Project, raw: Any) -> list[Message]:
    if not isinstance(raw, list) or not raw:
        raise Invalid(
            "messages must be a list with at least one message.", field="messages"
        )
    if len(raw) > limits.MESSAGES_PER_REQUEST:
        raise TooLarge(
            f"messages is over the limit of {limits.MESSAGES_PER_REQUEST:,} a request. Send it in parts.",
            field="messages",
        )
    return [
        parse_message(project, item, f"messages[{index}]")
        for index, item in enumerate(raw)
    ]
