"""Edits a message. Earlier prompts keep what was sent; redaction is what takes text out of those."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.chat.own_model import digest
from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.incoming import check_body, draft
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, NotFound
from memoryhub.learning import builtin
from memoryhub.memories import orphans
from memoryhub.memories.models import Retraction
from memoryhub.memories.retractions import update_withheld
from memoryhub.text.terms import canonical


def _withdraw_unsaid_facts(message: Message) -> None:
    still_said = {
        canonical(candidate.text)
        for candidate in builtin.extract(message.text)
        if not candidate.reason
    }
    unsaid = [
        source.pk
        for source in message.sourced.select_related("memory")
        if source.sentence not in message.text
        and canonical(source.memory.content) not in still_said
    ]
    sources = message.sourced.filter(pk__in=unsaid)
    orphans.retire(sources, reason="Its message was edited")
    # The message no longer makes those claims, so recall need not hold it back for them.
    Retraction.objects.filter(
        message=message, memory__in=sources.values("memory")
    ).delete()
    sources.delete()
    update_withheld([message.pk])


def edit_message(
    actor: Actor,
    message: Message,
    *,
    expected_version: int | None = None,
    warnings: list[str] | None = None,
    **changes: Any,
) -> Message:
    """`changes` may hold `content` and `metadata`. The message keeps its place and its date."""
    session = message.session
    actor.require(Permission.WRITE, session.user)
    check_body(changes, field="")
    with transaction.atomic():
        current = sessions.lock(session).messages.filter(pk=message.pk).first()
        if current is None:
            raise NotFound("This message was deleted in the meantime.")
        if expected_version not in (None, current.version):
            raise Conflict(
                f"Someone changed this message: it is now at version {current.version}.",
                field="version",
            )
        body = current.body | (
            {"content": changes["content"]} if "content" in changes else {}
        )
        metadata = limits.check_metadata(changes.get("metadata", current.metadata))
        edited = draft(actor.project, current.role, body, metadata=metadata)
        changed = [
            name
            for name in ("body", "metadata")
            if getattr(edited, name) != getattr(current, name)
        ]
        if not changed:
            return current
        current.body, current.metadata = edited.body, edited.metadata
        current.version, current.edited_at = current.version + 1, timezone.now()
        if "body" in changed:
            current.fingerprints += f" {edited.fingerprints}"
            if current.learning in (
                Message.Learning.DONE,
                Message.Learning.WAITING_FOR_MODEL,
            ):
                current.learning, current.lessons = Message.Learning.WAITING, []
        current.save()
        if "body" in changed:
            _withdraw_unsaid_facts(current)
            passages.reindex(session, session.messages.filter(pk=current.pk))
            history.invalidate(session, warnings)
        audit.record(
            actor,
            "message.edit",
            current.public_id,
            user=session.user,
            version=current.version,
        )
    digest(session, warnings, wait_for_model=False)
    return current
