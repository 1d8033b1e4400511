"""Which memories an actor may see, and which ones reach an agent."""

from dataclasses import dataclass

from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Users
from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent
from memoryhub.core.errors import NotFound
from memoryhub.core.querying.narrowing import Condition, Narrowed
from memoryhub.core.querying.text_index import MEMORIES
from memoryhub.core.querying.trigrams import MEMORY_TEXT
from memoryhub.memories.models import Memory
from memoryhub.text.terms import encode_phrase


def unexpired() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=timezone.now())


def scope_key(project_pk: int, user_pk: int | None, agent_pk: int | None) -> str:
    """Names a scope in a long-term store. 0 stands for all users, or all agents."""
    return f"{project_pk}:{user_pk or 0}:{agent_pk or 0}"


@dataclass(frozen=True)
class Scope:
    """Whose memories are meant. With no user or no agent, those that all share."""

    project: Project
    user: EndUser | None = None
    agent: Agent | None = None

    def exactly(self) -> QuerySet[Memory]:
        """This scope's own memories, expired ones too."""
        rows = Memory.objects.defer("vector")
        return rows.filter(project=self.project, user=self.user, agent=self.agent)

    def within_reach(self) -> QuerySet[Memory]:
        """The unexpired memories of this scope, and of every wider one."""
        # Each half names the project, so that it can use an index and needs no scan.
        owners = Q(project=self.project, user=None)
        if self.user:
            owners |= Q(project=self.project, user=self.user)
        agent_pks = [0]
        if self.agent:
            agent_pks.append(self.agent.pk)
        # The subquery and the alias keep SQLite off the indexes of status and agent,
        # which match most rows.
        owned_pks = Memory.objects.filter(owners).values("pk")
        agent_or_zero = Coalesce("agent", 0, output_field=BigIntegerField())
        owned = Memory.objects.filter(pk__in=owned_pks).alias(
            agent_or_zero=agent_or_zero
        )
        return owned.filter(unexpired(), agent_or_zero__in=agent_pks).defer("vector")

    def active(self) -> QuerySet[Memory]:
        return self.within_reach().filter(status=Memory.Status.ACTIVE)

    def keys(self) -> list[str]:
        """The `scope_key` of this scope, and of every wider one."""
        user_pks: list[int | None] = [None]
        if self.user:
            user_pks.append(self.user.pk)
        agent_pks: list[int | None] = [None]
        if self.agent:
            agent_pks.append(self.agent.pk)
        return sorted(
            scope_key(self.project.pk, user_pk, agent_pk)
            for user_pk in user_pks
            for agent_pk in agent_pks
        )


def memories_for(actor: Actor, of: Users = None) -> QuerySet[Memory]:
    return Memory.objects.filter(actor.visible(of=of), unexpired()).defer("vector")


def memories_saying(actor: Actor, text: str) -> Narrowed[Memory]:
    """The memories that hold the text as whole words."""
    codes = encode_phrase(text).split()
    if not codes:
        return Narrowed(Memory.objects.none())
    has_words = Q(*(Q(terms__contains=code) for code in codes))
    in_index = Condition(has_words, MEMORIES.matching(codes, "found.id"))
    return Narrowed(memories_for(actor), [in_index]).where(Q(content__icontains=text))


def containing(text: str) -> Condition:
    """Holds for a memory with this in its text or its name, if only inside a word."""
    holds = Q(content__icontains=text) | Q(name__icontains=text)
    return Condition(holds, MEMORY_TEXT.holding(text), is_exact=False)


def find_memory(actor: Actor, memory_id: str) -> Memory:
    visible = memories_for(actor).select_related("user", "agent", "project")
    memory = visible.filter(public_id=memory_id).first()
    if memory is None:
        raise NotFound(
            "There is no such memory in this project. It may have been deleted."
        )
    return memory
