"""Finds, creates and locks sessions."""

from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission, Users
from memoryhub.accounts.users import ensure_user, lock_user
from memoryhub.agents.models import Agent
from memoryhub.agents.versions import find_agent
from memoryhub.conversations import passages
from memoryhub.conversations.models import ErasedMark, Message, Session
from memoryhub.core import limits
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict, Gone, NotFound
from memoryhub.core.prepared import Prepared
from memoryhub.core.queue import Job, enqueue

ERASED = "This conversation was erased with its user. Start a new session, without the old messages."
NO_SESSION = "There is no such session in this project."


_with_owners = Session.objects.select_related("user", "agent__published")
_session_named = Prepared(
    lambda project, name: _with_owners.filter(project=project, external_id=name)
)
_marks_with = Prepared(
    lambda digest: ErasedMark.objects.filter(digest=digest).values_list("pk")
)
_locked_row = Prepared(
    lambda pk: Session.objects.select_for_update(no_key=True).filter(pk=pk).values()
)


def erased_session_mark(project_pk: int, session_id: str) -> str:
    return keyed_digest("erased-session", f"{project_pk}:{session_id}")


def user_suffix(user_id: str) -> str:
    return keyed_digest("session-suffix", user_id)[:10]


def erased_user_mark(project_pk: int, user_id: str) -> str:
    return keyed_digest("erased-user", f"{project_pk}:{user_id}")


def was_erased(project_pk: int, user_id: str) -> bool:
    """They may come back and talk afresh, but an old file must not bring them back."""
    return bool(_marks_with(erased_user_mark(project_pk, user_id)))


def refuse_if_erased(project_pk: int, session_id: str) -> None:
    if _marks_with(erased_session_mark(project_pk, session_id)):
        raise Gone(ERASED, field="session_id")


def sessions_for(actor: Actor, of: Users = None) -> QuerySet[Session]:
    return Session.objects.filter(actor.visible(of=of))


def messages_for(actor: Actor, of: Users = None) -> QuerySet[Message]:
    return Message.objects.filter(actor.visible(via="session__", of=of))


def look_up(actor: Actor, session_id: str) -> Session | None:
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
    if message := found.filter(public_id=message_id).first():
        return message
    raise NotFound("There is no such message in this project.")


def check_owner(session: Session | None, user_id: str | None) -> None:
    if session and session.user and user_id not in (None, session.user.external_id):
        raise Conflict(
            "This session belongs to another user. Use a new session id.",
            field="user_id",
        )


def lock(session: Session, *, even_if_erasing: bool = False) -> Session:
    """Brings the session up to date and holds it. Always the user first, so that nothing deadlocks."""
    user = (
        lock_user(session.user_id, even_if_erasing=even_if_erasing)
        if session.user_id
        else None
    )
    row = _locked_row.first(session.pk)
    if row is None:
        raise NotFound("This session was deleted in the meantime.", field="session_id")
    for name, value in row.items():
        setattr(session, name, value)
    if user is None and session.user_id:
        user = lock_user(session.user_id, even_if_erasing=even_if_erasing)
    session.user = user
    return session


def agent_for(actor: Actor, session: Session | None, agent_name: str | None) -> Agent:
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
) -> Session:
    """The locked session, created if new. `known` is what `look_up` gave. Call inside a transaction."""
    check_owner(known, user_id)
    user = known.user if known else None
    if user is None and user_id is not None:
        user = lock_user(ensure_user(actor, user_id).pk)
    session = (
        known
        or Session.objects.get_or_create(
            project=actor.project,
            external_id=session_id,
            defaults={"user": user, "agent": agent},
        )[0]
    )
    lock(session)
    check_owner(session, user_id)
    actor.require(Permission.WRITE, session.user)
    session.project = actor.project
    if session.agent_id != agent.pk:
        Session.objects.filter(pk=session.pk).update(agent=agent)
    session.agent = agent
    if session.user is None and user is not None:
        session.user = user
        session.save(update_fields=["user"])
        session.contexts.update(user=user)
        passages.reindex(session, session.messages.all())
        enqueue(Job.EMBED, session.pk)
        enqueue(Job.LEARN, session.pk)
        session.messages.filter(learning=Message.Learning.WAITING_FOR_USER).update(
            learning=Message.Learning.WAITING
        )
    return session
