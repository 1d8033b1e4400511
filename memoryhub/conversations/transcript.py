"""Adds messages to a session."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version
from memoryhub.conversations import history, images, passages, sessions
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.conversations.window import Turn
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.core.inserting import link
from memoryhub.core.querying.prepared import update_row
from memoryhub.core.queue import Job, enqueue

SKIPPED = Message.Learning.SKIPPED
# The fields of a session that follow from its messages.
TOTALS = (
    "reply_due_at",
    "last_seq",
    "message_count",
    "created_at",
    "last_message_at",
    "agent_version",
)


@transaction.atomic
def append(
    actor: Actor,
    session_id: str,
    drafts: Sequence[Message],
    *,
    user_id: str | None = None,
    agent_name: str | None = None,
    learn: bool = True,
    metadata: dict[str, Any] | None = None,
) -> LockedSession:
    """Appends every draft, creating the session and its user if need be."""
    session, version = open_for_appending(actor, session_id, user_id, agent_name)
    sessions.set_metadata(session, metadata)
    add_messages(session, version, drafts, learn=learn)
    return session


def open_for_appending(
    actor: Actor, session_id: str, user_id: str | None, agent_name: str | None
) -> tuple[LockedSession, AgentVersion]:
    """Locks the session, which may be new, if its agent stores anything."""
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
    return session, version


def add_messages(
    session: LockedSession,
    version: AgentVersion,
    drafts: Sequence[Message],
    *,
    learn: bool = True,
) -> list[Turn] | None:
    """Saves and indexes the drafts, and brings the session's history up to date.

    Returns the new window, if the history backend has taken it already.
    """
    place(session, version, drafts, learn=learn)
    Message.insert(drafts)
    images.keep(session, drafts)
    passages.index(sessions.locked_user(session), drafts)

    update_row(session, *TOTALS, *history.STATE)
    window = history.update_backend(session, version)

    if session.user:
        if session.created_at < session.user.created_at:
            session.user.created_at = session.created_at
            session.user.save(update_fields=["created_at"])
        enqueue(Job.EMBED, session.pk)
    return window


def place(
    session: LockedSession,
    version: AgentVersion,
    drafts: Sequence[Message],
    *,
    learn: bool,
) -> None:
    """Puts the drafts at the end of the session, which may be unsaved.

    The caller saves the drafts, and the session's TOTALS and `history.STATE`.
    """
    history.settle(session, version)
    _pin_opening_instructions(session, drafts)
    link(drafts, "session", session)
    link(drafts, "agent_version", version)
    learning = _first_learning_state(session, version) if learn else SKIPPED
    for message in drafts:
        if message.context_id is not None:
            _claim_context(session, message)
        session.last_seq += 1
        message.seq = session.last_seq
        is_said = message.role == "user" and message.text.strip()
        message.learning = learning if is_said else SKIPPED
    _update_totals(session, drafts)
    history.advance(session, version)


def _pin_opening_instructions(session: Session, drafts: Sequence[Message]) -> None:
    """Pins the instructions that come before all else in a history."""
    if not drafts or drafts[0].role not in INSTRUCTION_ROLES:
        return
    if session.pk:
        in_history = session.messages.filter(seq__gte=session.history_start)
        if in_history.filter(pinned=False).exists():
            return
    for message in drafts:
        if message.role not in INSTRUCTION_ROLES:
            return
        message.pinned = True


def _claim_context(session: Session, message: Message) -> None:
    """Ties the context that a reply cites to its session. Another's is refused."""
    context = message.context
    if context is None:
        return
    is_other_users = context.user_id not in (None, session.user_id)
    is_other_sessions = context.session_id not in (None, session.pk)
    if is_other_users or is_other_sessions:
        raise Invalid(
            "context_id belongs to another session or user.", field="context_id"
        )
    if context.session_id is None:
        context.session = session
        context.user = session.user
        context.save(update_fields=["session", "user"])


def _first_learning_state(session: Session, version: AgentVersion) -> str:
    """That of a message in which the user says something."""
    if version.extractor == AgentVersion.Extractor.OFF:
        return SKIPPED
    if session.user is None:
        return Message.Learning.WAITING_FOR_USER
    return Message.Learning.WAITING


def _update_totals(session: Session, added: Sequence[Message]) -> None:
    """Counts the messages, and widens the session's dates: theirs may be long past."""
    if not added:
        return
    times = [message.created_at for message in added]
    session.created_at = min(session.created_at, *times)
    if session.message_count:
        times.append(session.last_message_at)
    session.last_message_at = max(times)
    session.message_count += len(added)
    session.reply_due_at = None
    session.agent_version = added[-1].agent_version
