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
    """Best first. `min_score` 0 turns the relevance cut off; a higher one applies on top of it."""
    limits.check_size(text, limits.QUERY_BYTES, field="query")
    if not text.strip():
        raise Invalid("query is empty.", field="query")
    user = find_user(actor, user_id) if user_id is not None else None
    actor.require(Permission.READ, user)
    agent = find_agent(actor.project, agent_name) if agent_name else None
    if agent and not current_version(agent).memory:
        return []
    scope = Scope(actor.project, None if user is None or user.erasing else user, agent)
    query, cut = Query(text), min_score != 0
    hits = search_memories(scope, query, limit, tags=tags) if "memory" in kinds else []
    # Messages have no tags, so a tag filter matches none of them.
    if "message" in kinds and not tags:
        hits += search_messages(scope, query, limit, only_relevant=cut)
    kept = [
        hit
        for hit in hits
        if (hit.relevant or not cut) and hit.score >= (min_score or 0)
    ]
    return sorted(kept, key=lambda hit: -hit.score)[:limit]
