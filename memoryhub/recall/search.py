"""One search over a user's memories and past messages."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import find_user
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.conversations.models import Session
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.memories.scopes import Scope
from memoryhub.recall.filters import Filters, check_metadata, check_times
from memoryhub.recall.finding import find
from memoryhub.recall.hits import Hit
from memoryhub.recall.queries.query import Query, local_today

KINDS = ("memory", "message")


def _readable_session(actor: Actor, session_id: str) -> Session | None:
    sessions = Session.objects.filter(project=actor.project).select_related("user")
    session = sessions.filter(external_id=limits.check_session_id(session_id)).first()
    if session and actor.may(Permission.READ, session.user):
        return session
    return None


def search(
    actor: Actor,
    text: str,
    *,
    user_id: str | None = None,
    agent_name: str | None = None,
    kinds: Collection[str] = KINDS,
    limit: int = 10,
    tags: Sequence[str] = (),
    min_score: float | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    metadata: dict[str, Any] | None = None,
    session_id: str | None = None,
) -> list[Hit]:
    """Returns the relevant memories and messages, best first.

    A `min_score` of 0 lets irrelevant ones in too. A higher one leaves out more. With
    a `session_id` and no `user_id`, the user is the session's.
    """
    limits.check_size(text, limits.QUERY_BYTES, field="query")
    if not text.strip():
        raise Invalid("query is empty.", field="query")
    check_times(since, until)
    if metadata is not None:
        check_metadata(metadata)
    session = None if session_id is None else _readable_session(actor, session_id)
    user: EndUser | None = None
    if user_id is not None:
        user = find_user(actor, user_id)
    elif session:
        user = session.user
    actor.require(Permission.READ, user)
    if user and user.erasing:
        user = None
    agent = None
    if agent_name:
        agent = find_agent(actor.project, agent_name)
        if not current_version(agent).memory:
            return []

    if session_id is not None and session is None:
        return []

    only_relevant = min_score != 0
    found = find(
        Scope(actor.project, user, agent),
        Query(text, local_today(user)),
        facts=limit if "memory" in kinds else 0,
        messages=limit if "message" in kinds else 0,
        relevant_messages_only=only_relevant,
        filters=Filters(
            since, until, metadata or {}, tags, session.pk if session else None
        ),
    )
    hits = found.facts + found.messages
    if only_relevant:
        hits = [hit for hit in hits if hit.relevant]
    hits = [hit for hit in hits if hit.score >= (min_score or 0)]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
