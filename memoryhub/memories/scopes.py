"""Which memories an actor may see, and which ones reach an agent."""

from dataclasses import dataclass

from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Users
from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent
from memoryhub.core.errors import NotFound
from memoryhub.core.text_index import MEMORIES
from memoryhub.memories.models import Memory
from memoryhub.text.terms import encode_phrase


def unexpired() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=timezone.now())


def scope_key(project_pk: int, user_pk: int | None, agent_pk: int | None) -> str:
    return f"{project_pk}:{user_pk or 0}:{agent_pk or 0}"


@dataclass(frozen=True)
class Scope:
    project: Project
    user: EndUser | None = None
    agent: Agent | None = None

    def exactly(self) -> QuerySet[Memory]:
        return Memory.objects.filter(
            project=self.project, user=self.user, agent=self.agent
        ).defer("vector")

    def within_reach(self) -> QuerySet[Memory]:
        """This scope's memories, and those of every wider one."""
        # Spelled out per owner, so that each half can use an index rather than scan the project.
        owners = Q(project=self.project, user=None)
        if self.user:
            owners |= Q(project=self.project, user=self.user)
        # The subquery and the alias keep SQLite off the indexes of status and agent, which match most rows.
        owned = Memory.objects.filter(pk__in=Memory.objects.filter(owners).values("pk"))
        agents = [0, self.agent.pk] if self.agent else [0]
        owned = owned.alias(
            agent_or_zero=Coalesce("agent", 0, output_field=BigIntegerField())
        )
        return owned.filter(unexpired(), agent_or_zero__in=agents).defer("vector")

    def active(self) -> QuerySet[Memory]:
        return self.within_reach().filter(status=Memory.Status.ACTIVE)

    def keys(self) -> list[str]:
        users = {None, self.user.pk if self.user else None}
        agents = {None, self.agent.pk if self.agent else None}
        return sorted(
            scope_key(self.project.pk, user, agent)
            for user in users
            for agent in agents
        )


def memories_for(actor: Actor, of: Users = None) -> QuerySet[Memory]:
    return Memory.objects.filter(actor.visible(of=of), unexpired()).defer("vector")


def memories_saying(actor: Actor, text: str) -> QuerySet[Memory]:
    """Those that hold the text as whole words."""
    if not (codes := encode_phrase(text).split()):
        return Memory.objects.none()
    return memories_for(actor).filter(
        pk__in=MEMORIES.holding(codes), content__icontains=text
    )


def find_memory(actor: Actor, memory_id: str) -> Memory:
    if (
        memory := memories_for(actor)
        .select_related("user", "agent", "project")
        .filter(public_id=memory_id)
        .first()
    ):
        return memory
    raise NotFound("There is no such memory in this project. It may have been deleted.")
