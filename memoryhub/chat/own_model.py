"""For callers who run their own model: store their messages, and hand them chat's prompt."""

from collections.abc import Sequence

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.users import ensure_user
from memoryhub.agents.versions import running_version
from memoryhub.chat import prompt
from memoryhub.chat.prompt import Prompt, Situation
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.learning.learner import learn
from memoryhub.memories.scopes import Scope


def learned_refs(messages: Sequence[Message]) -> set[str]:
    return {
        lesson["memory"]
        for message in messages
        for lesson in message.lessons
        if lesson["outcome"] == "learned"
    }


def context_for(
    actor: Actor,
    *,
    session_id: str | None = None,
    user_id: str | None = None,
    agent_name: str | None = None,
    version_number: int | None = None,
    query: str | None = None,
    max_tokens: int | None = None,
) -> Prompt:
    """A session that doesn't exist yet has an empty history."""
    actor.require(Permission.WRITE)
    limits.check_size(query or "", limits.QUERY_BYTES, field="query")
    session = sessions.look_up(actor, session_id) if session_id else None
    sessions.check_owner(session, user_id)
    agent = sessions.agent_for(actor, session, agent_name)
    version = running_version(agent, version_number)
    situation = Situation(
        Scope(actor.project, None, agent), version, None, query, max_tokens
    )
    if not version.memory:
        return prompt.build(situation)
    with transaction.atomic():
        if session:
            sessions.open_session(
                actor, session.external_id, known=session, user_id=user_id, agent=agent
            )
        user = (
            session.user
            if session
            else ensure_user(actor, user_id)
            if user_id
            else None
        )
    if session and user:
        learn(session, wait_for_model=False)
        user.refresh_from_db()
        newest = session.messages.filter(role="user", replaced=False).order_by("-seq")[
            :1
        ]
        situation.fresh_refs = learned_refs(list(newest)) if query is None else ()
    situation.scope, situation.session = Scope(actor.project, user, agent), session
    return prompt.build_and_record(situation)
