"""Keeps a browser token for one agent away from what another agent keeps private."""

from django.db.models import Q

from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.api.authentication import Credential
from memoryhub.conversations.models import Session
from memoryhub.conversations.sessions import NO_SESSION, find_session
from memoryhub.core.errors import NotFound


def may_read(credential: Credential, session: Session) -> bool:
    """False for a token if another agent with private memory has a part in it.

    A key can move a session between agents, so each message's agent counts.
    """
    own_agent = credential.agent_name
    if own_agent is None:
        return True
    is_anothers = session.agent.name != own_agent
    if is_anothers and current_version(session.agent).private_memory:
        return False
    took_part = AgentVersion.objects.filter(
        pk__in=session.messages.values("agent_version")
    )
    was_or_is_private = Q(private_memory=True) | Q(
        agent__published__private_memory=True
    )
    others = took_part.exclude(agent__name=own_agent)
    return not others.filter(was_or_is_private).exists()


def readable_session(credential: Credential, session_id: str) -> Session:
    session = find_session(credential.actor, session_id)
    if not may_read(credential, session):
        raise NotFound(NO_SESSION, field="session_id")
    return session


def may_continue(credential: Credential, session: Session) -> bool:
    """Chatting moves a session to the token's agent. A private one may not take it."""
    if not may_read(credential, session):
        return False
    if credential.agent_name in (None, session.agent.name):
        return True
    own_agent = find_agent(credential.actor.project, credential.agent_name)
    return not current_version(own_agent).private_memory
