"""Adds messages to a session."""

from collections.abc import Sequence

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version
from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.core.prepared import update_row
from memoryhub.core.queue import Job, enqueue


def _check_context(session: Session, message: Message) -> None:
    context = message.context
    if context and (
        context.user_id not in (None, session.user_id)
        or context.session_id not in (None, session.pk)
    ):
        raise Invalid(
            "context_id belongs to another session or user.", field="context_id"
        )
    if context and context.session_id is None:
        context.session, context.user = session, session.user
        context.save(update_fields=["session", "user"])


def _first_learning_state(
    session: Session, version: AgentVersion, message: Message
) -> str:
    if (
        message.role != "user"
        or version.extractor == AgentVersion.Extractor.OFF
        or not message.text.strip()
    ):
        return Message.Learning.SKIPPED
    return (
        Message.Learning.WAITING if session.user else Message.Learning.WAITING_FOR_USER
    )


def add_messages(
    session: LockedSession,
    version: AgentVersion,
    drafts: Sequence[Message],
    *,
    learn: bool = True,
) -> None:
    """Saves the drafts. The history backend follows once they are committed."""
    history.settle(session, version)
    opening = bool(drafts) and drafts[0].role in INSTRUCTION_ROLES
    opening = (
        opening
        and not session.messages.filter(
            seq__gte=session.history_start, pinned=False
        ).exists()
    )
    for message in drafts:
        _check_context(session, message)
        opening = opening and message.role in INSTRUCTION_ROLES
        session.last_seq += 1
        message.session, message.seq, message.agent_version = (
            session,
            session.last_seq,
            version,
        )
        message.pinned = message.pinned or opening
        message.learning = (
            _first_learning_state(session, version, message) if learn else ""
        )
    Message.insert(drafts)
    passages.index(sessions.locked_user(session), drafts)
    if times := [message.created_at for message in drafts]:
        session.created_at = min(session.created_at, *times)
        session.last_message_at = max(
            times + [session.last_message_at] * bool(session.message_count)
        )
    session.message_count += len(drafts)
    history.advance(session, version)
    update_row(
        session,
        "last_seq",
        "message_count",
        "created_at",
        "last_message_at",
        *history.STATE,
    )
    history.follow(session, version)
    if session.user:
        if session.created_at < session.user.created_at:
            session.user.created_at = session.created_at
            session.user.save(update_fields=["created_at"])
        enqueue(Job.EMBED, session.pk)


@transaction.atomic
def append(
    actor: Actor,
    session_id: str,
    drafts: Sequence[Message],
    *,
    user_id: str | None = None,
    agent_name: str | None = None,
    learn: bool = True,
) -> Session:
    """Always appends, creating the session and its user if need be."""
    if not actor.may_for_someone(Permission.WRITE):
        raise actor.refusal(Permission.WRITE)
    known = sessions.look_up(actor, session_id)
    agent = sessions.agent_for(actor, known, agent_name)
    version = current_version(agent)
    if not version.memory:
        raise Conflict(
            "This agent has `memory` off, so nothing can be stored for it.",
            field="agent",
        )
    session = sessions.open_session(
        actor, session_id, known=known, user_id=user_id, agent=agent
    )
    add_messages(session, version, drafts, learn=learn)
    return session
