"""Builds chat's prompt for callers who run their own model."""

from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.users import ensure_user
from memoryhub.agents.models import Agent
from memoryhub.agents.versions import adjusted, running_version
from memoryhub.chat.prompting import building
from memoryhub.chat.prompting.gathering import learned_refs
from memoryhub.chat.prompting.prompt import Prompt, Situation
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Session
from memoryhub.core import limits
from memoryhub.learning.learner import learn
from memoryhub.memories.scopes import Scope


def context_for(
    actor: Actor,
    *,
    session_id: str | None = None,
    user_id: str | None = None,
    agent_name: str | None = None,
    version_number: int | None = None,
    query: str | None = None,
    max_tokens: int | None = None,
    overrides: dict[str, Any] | None = None,
) -> Prompt:
    """Builds and records a prompt. A session that doesn't exist has no history."""
    actor.require(Permission.WRITE)
    limits.check_size(query or "", limits.QUERY_BYTES, field="query")
    session = sessions.look_up(actor, session_id) if session_id else None
    sessions.check_owner(session, user_id)
    agent = sessions.agent_for(actor, session, agent_name)
    version = adjusted(running_version(agent, version_number), overrides or {})
    scope = Scope(actor.project, None, agent)
    situation = Situation(scope, version, query=query, max_tokens=max_tokens)
    if not version.memory:
        return building.build(situation)

    if session:
        _adopt(actor, session, user_id, agent)
        learn(session, wait_for_model=False)
        situation.session = session
        situation.scope = Scope(actor.project, session.user, agent)
        if session.user and query is None:
            situation.fresh_refs = _learned_from_newest_question(session)
    elif user_id:
        with transaction.atomic():
            user = ensure_user(actor, user_id)
        situation.scope = Scope(actor.project, user, agent)
    return building.build_and_record(situation)


def _adopt(actor: Actor, session: Session, user_id: str | None, agent: Agent) -> None:
    """Gives the session this user and agent. It is locked only if that changes it."""
    gains_user = session.user is None and user_id is not None
    if not gains_user and session.agent_id == agent.pk:
        actor.require(Permission.WRITE, session.user)
        return
    with transaction.atomic():
        sessions.open_session(
            actor, session.external_id, known=session, user_id=user_id, agent=agent
        )


def _learned_from_newest_question(session: Session) -> set[str]:
    questions = session.messages.filter(role="user", replaced=False)
    newest = questions.order_by("-seq").first()
    if newest is None:
        return set()
    return learned_refs(newest)
