"""What the MCP tools do, for one caller and one user.

A browser token reaches no more than it does by chat: its user's own data, and nothing
that another agent keeps private.
"""

from dataclasses import dataclass

from django.db.models import Q

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.api import token_access
from memoryhub.api.authentication import Credential
from memoryhub.conversations.models import Message
from memoryhub.conversations.sessions import messages_for
from memoryhub.core.errors import Forbidden, Invalid, NotFound
from memoryhub.integrations.values import Json
from memoryhub.learning.forgetting import matching
from memoryhub.memories import editing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for
from memoryhub.recall.filters import read_time
from memoryhub.recall.hits import Hit
from memoryhub.recall.search import search
from memoryhub.text.repair import repair
from memoryhub.text.sensitive import holds_secret

MOST_RESULTS = 100
SPOKEN_ROLES = ("user", "assistant")


def _within_bounds(limit: int) -> int:
    return min(max(limit, 1), MOST_RESULTS)


def _hit_out(hit: Hit) -> Json:
    return {
        "id": hit.record.public_id,
        "kind": hit.kind,
        "content": hit.excerpt,
        "score": hit.score,
    }


def _message_out(message: Message) -> Json:
    return {
        "session_id": message.session.external_id,
        "role": message.role,
        "content": message.spoken,
        "created_at": message.created_at.isoformat(),
    }


@dataclass(frozen=True)
class Tools:
    credential: Credential
    user_id: str

    @property
    def actor(self) -> Actor:
        return self.credential.actor

    def remember(self, content: str, tags: list[str]) -> Json:
        if holds_secret(content):
            raise Invalid(
                "Passwords, card numbers and keys are never kept as memories."
            )
        memory, is_new = editing.add_memory(
            self.actor,
            user_id=self.user_id,
            agent_name=self._private_agent(),
            content=repair(content),
            tags=repair(tags),
        )
        return {"id": memory.public_id, "content": memory.content, "new": is_new}

    def _private_agent(self) -> str | None:
        """A token's agent, if what that learns is its own."""
        name = self.credential.agent_name
        if name is None:
            return None
        version = current_version(find_agent(self.actor.project, name))
        if not version.memory:
            raise Forbidden("This token's agent has `memory` off.")
        return name if version.private_memory else None

    def recall(
        self,
        query: str,
        limit: int,
        *,
        since: str | None,
        until: str | None,
        metadata: Json | None,
        session_id: str | None,
    ) -> Json:
        hits = search(
            self.actor,
            repair(query),
            user_id=self.user_id,
            agent_name=self.credential.agent_name,
            limit=_within_bounds(limit),
            since=read_time(since, "since"),
            until=read_time(until, "until"),
            metadata=metadata,
            session_id=session_id,
        )
        return {"results": [_hit_out(hit) for hit in hits if self._shows(hit.record)]}

    def _shows(self, record: Memory | Message) -> bool:
        if self.actor.only_user is None:
            return True
        if isinstance(record, Memory):
            return record.user_id == self.actor.only_user.pk
        if (
            record.role not in SPOKEN_ROLES
            or record.origin == record.Origin.MEMORY_TOOL
        ):
            return False
        return token_access.may_read(self.credential, record.session)

    def forget(self, id_or_words: str) -> Json:
        self.actor.require(Permission.WRITE, self.actor.only_user)
        meant = self._memory_meant(id_or_words)
        if meant.access == Memory.Access.READ:
            raise Forbidden("Agents may only read this memory.")
        editing.delete_memory(self.actor, meant)
        return {"deleted": meant.public_id}

    def _memory_meant(self, id_or_words: str) -> Memory:
        found = memories_for(self.actor, self.user_id)
        if self.actor.only_user:
            is_own = Q(agent=None) | Q(agent__name=self.credential.agent_name)
            found = found.filter(is_own).exclude(access=Memory.Access.WRITE)
        theirs = list(found)
        meant = [memory for memory in theirs if memory.public_id == id_or_words]
        if not meant:
            meant = matching(theirs, repair(id_or_words))
        if not meant:
            raise NotFound("This user has no such memory.")
        if len(meant) > 1:
            listed = [f"{row.public_id}: {row.content[:80]}" for row in meant[:10]]
            raise Invalid(
                f"Several memories match. Give the id of one. {'; '.join(listed)}"
            )
        return meant[0]

    def history(self, session_id: str | None, limit: int) -> Json:
        said = messages_for(self.actor, self.user_id).filter(
            role__in=SPOKEN_ROLES, replaced=False, withheld__in=("", "superseded")
        )
        if session_id:
            said = said.filter(session__external_id=repair(session_id))
        newest = said.select_related("session").order_by("-pk")[: _within_bounds(limit)]
        shown = [_message_out(message) for message in newest if self._shows(message)]
        return {"messages": shown[::-1]}
