"""One search over a user's memories and past messages."""

from collections.abc import Collection, Sequence

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.users import find_user
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.memories.scopes import Scope
from memoryhub.recall.hits import Hit
from memoryhub.recall.memories import search_memories
from memoryhub.recall.messages import search_messages
from memoryhub.recall.query import Query

KINDS = ("memory", "message")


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
) -> list[Hit]:
    """Returns the relevant memories and messages, best first.

    A `min_score` of 0 lets irrelevant ones in too. A higher one leaves out more.
    """
    limits.check_size(text, limits.QUERY_BYTES, field="query")
    if not text.strip():
        raise Invalid("query is empty.", field="query")
    user = None
    if user_id is not None:
        user = find_user(actor, user_id)
    actor.require(Permission.READ, user)
    if user and user.erasing:
        user = None
    agent = None
    if agent_name:
        agent = find_agent(actor.project, agent_name)
        if not current_version(agent).memory:
            return []

    scope = Scope(actor.project, user, agent)
    query = Query(text)
    only_relevant = min_score != 0
    hits = []
    if "memory" in kinds:
        hits += search_memories(scope, query, limit, tags=tags)
    # Messages have no tags, so a tag filter matches none of them.
    if "message" in kinds and not tags:
        hits += search_messages(scope, query, limit, only_relevant=only_relevant)

    if only_relevant:
        hits = [hit for hit in hits if hit.relevant]
    hits = [hit for hit in hits if hit.score >= (min_score or 0)]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
