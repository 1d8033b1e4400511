"""Fingerprints of a file's messages, to compare with those of stored ones."""

from memoryhub.conversations.incoming import OUR_KEYS, ROLES, check_body, fingerprint
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, Refusal
from memoryhub.core.inserting import new_row
from memoryhub.transfer.records import Json


def check_shape(message: Json) -> None:
    """Checks what must hold before a file's message is looked into."""
    if message.get("role") not in ROLES:
        raise Invalid("A message has no role, or one that isn't known.")
    if limits.is_deeper_than(message, limits.JSON_DEPTH):
        raise Invalid(f"A message is nested over {limits.JSON_DEPTH} levels deep.")


def unmasked(message: Json) -> Message:
    """Checks a file's message, and returns it as a row that is only for comparing."""
    check_shape(message)
    check_body(message, field="message")
    if message.get("metadata") is not None:
        limits.check_metadata(message["metadata"], field="message.metadata")
    body = {key: value for key, value in message.items() if key not in OUR_KEYS}
    return new_row(
        Message, role=message["role"], body=body, public_id="", created_at=None
    )


def mark_of(message: Json) -> str:
    """The first fingerprint that it is stored with; empty if it can't be stored."""
    try:
        return fingerprint(unmasked(message))
    except Refusal:
        return ""
