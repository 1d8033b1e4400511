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


def content_with_text(message: Message, text: str) -> Any:
    """The message's content with other words. Images and other parts keep their place."""
    parts = message.body.get("content")
    if text == message.text:
        return parts
    if not isinstance(parts, list):
        return text
    places = [
        n for n, part in enumerate(parts) if part.get("text") or part.get("refusal")
    ]
    if not places:
        return [{"type": "text", "text": text}, *parts]
    # `Message.text` joins the parts with line breaks. With as many lines as before,
    # each part takes its own. Otherwise there is no telling, and the first takes all.
    keys = {n: "text" if parts[n].get("text") else "refusal" for n in places}
    lines, edited = text.split("\n"), list(parts)
    keeps_its_lines = len(lines) == message.text.count("\n") + 1
    for n in places:
        size = parts[n][keys[n]].count("\n") + 1 if keeps_its_lines else len(lines)
        edited[n] = parts[n] | {keys[n]: "\n".join(lines[:size])}
        lines = lines[size:]
    return [part for n, part in enumerate(edited) if n not in keys or part[keys[n]]]


def _edit_for(actor: Actor, message: Message, changes: dict[str, Any]) -> Edit | None:
    """None if nothing would differ."""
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
    )


def edit_message(
    actor: Actor,
    message: Message,
    *,
    expected_version: int | None = None,
    **changes: Any,
) -> Message:
    """`changes` may hold `content` and `metadata`. It keeps its place and its date."""
    actor.require(Permission.WRITE, message.session.user)
    check_body(changes, field="")
    with transaction.atomic():
        session = sessions.lock(message.session)
        current = sessions.message_in(session, message.pk)
        if expected_version not in (None, current.version):
            raise Conflict(
                f"Someone changed this message: it is now at version {current.version}.",
                field="version",
            )
        if (edit := _edit_for(actor, current, changes)) is None:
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
