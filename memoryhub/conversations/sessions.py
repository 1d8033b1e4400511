"""Finds, creates and locks sessions, and sets their metadata."""

from collections.abc import Collection
from typing import Any, NewType, cast

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission, Users
from memoryhub.accounts.locks import LockedUser, lock_user, lock_users
from memoryhub.accounts.users import ensure_user
from memoryhub.agents.models import Agent
from memoryhub.agents.versions import find_agent
from memoryhub.audit import log as audit
from memoryhub.conversations import images, passages
from memoryhub.conversations.models import ErasedMark, Message, Passage, Session
from memoryhub.core import limits
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import batches, in_order, locked_row
from memoryhub.core.errors import Conflict, Gone, NotFound
from memoryhub.core.inserting import link, new_row
from memoryhub.core.querying.prepared import Prepared
from memoryhub.core.queue import Job, enqueue

ERASED = (
    "This conversation was erased with its user. Start a new session, without the old "
    "messages."
)
NO_SESSION = "There is no such session in this project."
DELETED = "This session was deleted in the meantime."
NO_MESSAGE = "There is no such message in this project."


_with_owners = Session.objects.select_related("user", "agent__published")
_session_named = Prepared(
    lambda project, name: _with_owners.filter(project=project, external_id=name)
)
_marks_with = Prepared(
    lambda digest: ErasedMark.objects.filter(digest=digest).values_list("pk")
)

# What only `lock` gives: a session that is up to date and held, as is its user.
LockedSession = NewType("LockedSession", Session)


def erased_session_mark(project_pk: int, session_id: str) -> str:
    return keyed_digest("erased-session", f"{project_pk}:{session_id}")


def user_suffix(user_id: str) -> str:
    """Sets a user's session id apart from others', without showing who they are."""
    return keyed_digest("session-suffix", user_id)[:10]


def erased_user_mark(project_pk: int, user_id: str) -> str:
    return keyed_digest("erased-user", f"{project_pk}:{user_id}")


def was_erased(project_pk: int, user_id: str) -> bool:
    """Whether this user was erased. They may talk afresh, but not be imported again."""
    return bool(_marks_with(erased_user_mark(project_pk, user_id)))


def refuse_if_erased(project_pk: int, session_id: str) -> None:
    if _marks_with(erased_session_mark(project_pk, session_id)):
        raise Gone(ERASED, field="session_id")


def sessions_for(actor: Actor, of: Users = None) -> QuerySet[Session]:
    return Session.objects.filter(actor.visible(of=of))


def messages_for(actor: Actor, of: Users = None) -> QuerySet[Message]:
    return Message.objects.filter(actor.visible(via="session__", of=of))


def look_up(actor: Actor, session_id: str) -> Session | None:
    """The session with its user and agent, or None. An erased one is refused."""
    session_id = limits.check_session_id(session_id)
    session = _session_named.first(actor.project.pk, session_id)
    if session is None:
        refuse_if_erased(actor.project.pk, session_id)
        return None
    if session.user and session.user.erasing:
        raise Gone(ERASED, field="session_id")
    session.project = actor.project
    return session


def find_session(actor: Actor, session_id: str) -> Session:
    session = look_up(actor, session_id)
    if session is None or not actor.may(Permission.READ, session.user):
        raise NotFound(NO_SESSION, field="session_id")
    return session


def find_message(actor: Actor, message_id: str) -> Message:
    found = messages_for(actor).select_related("session__user", "session__project")
    message = found.filter(public_id=message_id).first()
    if message is None:
        raise NotFound(NO_MESSAGE)
    return message


def check_owner(session: Session | None, user_id: str | None) -> None:
    if session and session.user and user_id not in (None, session.user.external_id):
        raise Conflict(
            "This session belongs to another user. Use a new session id.",
            field="user_id",
        )


def lock(session: Session, *, even_if_erasing: bool = False) -> LockedSession:
    """Brings the session up to date, and holds it until the transaction ends."""
    # Always the user first, so that nothing deadlocks.
    user = None
    if session.user_id:
        user = lock_user(session.user_id, even_if_erasing=even_if_erasing)
    return _lock_after(user, session, even_if_erasing=even_if_erasing)


def _lock_after(
    user: LockedUser | None, session: Session, *, even_if_erasing: bool = False
) -> LockedSession:
    """Locks the session's own row. `user` is its owner as last read, locked already."""
    stored = locked_row(Session, session.pk)
    if stored is None:
        raise NotFound(DELETED, field="session_id")
    for field in Session._meta.concrete_fields:
        setattr(session, field.attname, getattr(stored, field.attname))
    # It may have been given its user meanwhile.
    if user is None and session.user_id:
        user = lock_user(session.user_id, even_if_erasing=even_if_erasing)
    session.user = user
    return LockedSession(session)


def lock_all(session_pks: Collection[int]) -> dict[int, LockedSession]:
    """As `lock`, for many, even while their users are being erased."""
    wanted = Session.objects.filter(pk__in=session_pks)
    users = lock_users({*wanted.exclude(user=None).values_list("user", flat=True)})
    locked = {}
    for session in wanted.select_for_update(no_key=True).order_by("pk"):
        if session.user_id in users:
            link([session], "user", users[session.user_id])
        elif session.user_id:
            # It was given its user meanwhile.
            session.user = lock_user(session.user_id, even_if_erasing=True)
        locked[session.pk] = LockedSession(session)
    if len(locked) < len(session_pks):
        raise NotFound(DELETED, field="session_id")
    return locked


def unsaved(
    actor: Actor, session_id: str, user: LockedUser | None, agent: Agent
) -> LockedSession:
    """A session for the caller to insert. Until the commit, nobody else sees it."""
    session = new_row(Session, external_id=session_id)
    link([session], "project", actor.project)
    link([session], "agent", agent)
    if user is not None:
        link([session], "user", user)
    return LockedSession(session)


def locked_user(session: LockedSession) -> LockedUser | None:
    """The session's user, who is locked along with it."""
    return cast(LockedUser | None, session.user)


def message_in(session: LockedSession, message_pk: int) -> Message:
    """The message as it is now."""
    message = session.messages.filter(pk=message_pk).first()
    if message is None:
        raise NotFound("This message was deleted in the meantime.")
    return message


def agent_for(actor: Actor, session: Session | None, agent_name: str | None) -> Agent:
    """The agent of that name, or else the session's, or else the default one."""
    if session and agent_name in (None, session.agent.name):
        return session.agent
    return find_agent(actor.project, agent_name)


def open_session(
    actor: Actor,
    session_id: str,
    *,
    known: Session | None,
    user_id: str | None,
    agent: Agent,
) -> LockedSession:
    """Locks the session, creating it if it is new. `known` is what `look_up` gave."""
    check_owner(known, user_id)
    user = None
    if user_id is not None and (known is None or known.user_id is None):
        user = lock_user(ensure_user(actor, user_id).pk)
    if known is None:
        known, _ = Session.objects.get_or_create(
            project=actor.project,
            external_id=session_id,
            defaults={"user": user, "agent": agent},
        )
    if user is not None and user.pk == known.user_id:
        session = _lock_after(user, known)
    else:
        session = lock(known)
    check_owner(session, user_id)
    actor.require(Permission.WRITE, session.user)
    session.project = actor.project
    if session.agent_id != agent.pk:
        Session.objects.filter(pk=session.pk).update(agent=agent)
    session.agent = agent
    if session.user is None and user is not None:
        _give_to(session, user)
    return session


def set_metadata(session: LockedSession, metadata: dict[str, Any] | None) -> None:
    """Replaces the session's metadata. None leaves it as it is."""
    if metadata is None:
        return
    session.metadata = limits.check_metadata(metadata)
    session.save(update_fields=["metadata"])


@transaction.atomic
def edit_metadata(actor: Actor, session: Session, metadata: dict[str, Any]) -> None:
    actor.require(Permission.WRITE, session.user)
    locked = lock(session)
    before = locked.metadata
    set_metadata(locked, metadata)
    if locked.metadata != before:
        target = f"session:{locked.pk}"
        audit.record(
            actor, "session.edit", target, user=locked.user, fields=["metadata"]
        )


def _give_to(session: LockedSession, user: LockedUser) -> None:
    """Gives a session its user. What it holds can then be recalled and learned from."""
    session.user = user
    session.save(update_fields=["user"])
    session.contexts.update(user=user)
    images.give_to_user(session)
    Passage.objects.filter(message__session=session).delete()
    for batch in batches(in_order(session.messages.select_related("agent_version"))):
        passages.index(user, batch)
    waiting = session.messages.filter(learning=Message.Learning.WAITING_FOR_USER)
    waiting.update(learning=Message.Learning.WAITING)
    enqueue(Job.EMBED, session.pk)
    enqueue(Job.LEARN, session.pk)
