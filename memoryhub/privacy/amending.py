"""Edits a message for a client or for staff."""

from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.changes.kinds import Edit
from memoryhub.changes.messages import change_messages
from memoryhub.conversations import sessions
from memoryhub.conversations.incoming import check_body, draft
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Conflict
from memoryhub.pipeline.digest import digest


def _words_field(part: dict[str, Any]) -> str | None:
    """The field of a content part that holds words. An image has none."""
    for name in ("text", "refusal"):
        if part.get(name):
            return name
    return None


def content_with_text(message: Message, text: str) -> Any:
    """The message's content with other words. Images keep their place."""
    parts = message.as_sent().get("content")
    if text == message.text:
        return parts
    if not isinstance(parts, list):
        return text
    if not any(_words_field(part) for part in parts):
        return [{"type": "text", "text": text}, *parts]

    # `Message.text` joins the parts with line breaks. With as many lines as before,
    # each part takes its own. Otherwise there is no telling, and the first takes all.
    lines = text.split("\n")
    keeps_its_lines = len(lines) == message.text.count("\n") + 1
    edited = []
    for part in parts:
        field = _words_field(part)
        if field is None:
            edited.append(part)
            continue
        line_count = len(lines)
        if keeps_its_lines:
            line_count = part[field].count("\n") + 1
        words = "\n".join(lines[:line_count])
        lines = lines[line_count:]
        if words:
            edited.append(part | {field: words})
    return edited


def _edit_for(actor: Actor, message: Message, changes: dict[str, Any]) -> Edit | None:
    """The edit that makes these changes, or None if nothing would differ."""
    body = dict(message.body)
    if "content" in changes:
        body["content"] = changes["content"]
    metadata = limits.check_metadata(changes.get("metadata", message.metadata))
    edited = draft(actor.project, message.role, body, metadata=metadata)
    has_new_body = message.body not in (body, edited.body)
    has_new_metadata = message.metadata not in (metadata, edited.metadata)
    if not (has_new_body or has_new_metadata):
        return None
    return Edit(
        body=edited.body if has_new_body else None,
        metadata=edited.metadata if has_new_metadata else None,
        fingerprints=edited.fingerprints,
        image_data=edited.image_data,
    )


def edit_message(
    actor: Actor,
    message: Message,
    *,
    expected_version: int | None = None,
    **changes: Any,
) -> Message:
    """Changes a message's `content` or `metadata`. It keeps its place and its date."""
    actor.require(Permission.WRITE, message.session.user)
    check_body(changes, field="")
    with transaction.atomic():
        session = sessions.lock(message.session)
        current = sessions.message_in(session, message.pk)
        if expected_version not in (None, current.version):
            raise Conflict(
                "Someone changed this message: "
                f"it is now at version {current.version}.",
                field="version",
            )
        edit = _edit_for(actor, current, changes)
        if edit is None:
            return current
        change_messages(session, [current], edit)
        audit.record(
            actor,
            "message.edit",
            current.public_id,
            user=session.user,
            version=current.version,
        )
    digest(session, wait_for_model=False)
    return current
