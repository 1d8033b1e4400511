"""Which of a user's messages are read again, and which of their facts stand."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Max, Q, QuerySet, Sum

from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version
from memoryhub.conversations.models import Message
from memoryhub.learning.merging import AUTHOR
from memoryhub.memories.models import Memory, Revision, Source

Learning = Message.Learning
Status = Memory.Status
# When each of some messages was said, by its primary key.
Times = dict[int, datetime]


def learning_versions(user: EndUser) -> dict[int, AgentVersion]:
    """Today's version of each agent that learns, by the agent's primary key."""
    agents = user.project.agents.select_related("published")
    versions = [current_version(agent) for agent in agents]
    return {
        version.agent_id: version
        for version in versions
        if version.memory and version.extractor != AgentVersion.Extractor.OFF
    }


@dataclass(frozen=True)
class Reach:
    """A user's messages up to a primary key, in one session or in all."""

    user: EndUser
    through: int
    session_pk: int | None = None

    def _messages(self) -> QuerySet[Message]:
        messages = Message.objects.filter(session__user=self.user, pk__lte=self.through)
        if self.session_pk:
            return messages.filter(session=self.session_pk)
        return messages

    def readable(self) -> QuerySet[Message]:
        """Those to learn from, in the order in which they were said."""
        said = self._messages().filter(
            role="user",
            replaced=False,
            agent_version__agent__in=list(learning_versions(self.user)),
        )
        # Also the state of one that came with `learn: false`, or was redacted whole.
        return said.exclude(learning=Learning.SKIPPED).order_by("created_at", "pk")

    def mark(self) -> list[int]:
        """Numbers that change when these messages or the user's facts do."""
        facts = self.user.memories.filter(name="")
        of_facts = facts.aggregate(Count("pk"), Max("pk"), Sum("version"))
        of_messages = self._messages().aggregate(
            kept=Count("pk", filter=Q(replaced=False)), versions=Sum("version")
        )
        numbers = [
            *of_facts.values(),
            *of_messages.values(),
            Source.objects.filter(memory__in=facts).count(),
            self.readable().count(),
        ]
        return [number or 0 for number in numbers]


@dataclass(eq=False)
class Fact:
    """A stored memory, with where it came from and who has had a hand in it."""

    memory: Memory
    # The sentence of each message that states it, by the message's primary key.
    sentences: dict[int, str]
    revisions: list[Revision] = field(default_factory=list)
    successor: "Fact | None" = None

    @property
    def is_settled(self) -> bool:
        """Whether it was added or changed on purpose, which outweighs an extractor."""
        is_learned = self.memory.origin == Memory.Origin.LEARNED
        return not is_learned or any(row.author != AUTHOR for row in self.revisions)

    def comes_from(self, message_pks: Collection[int]) -> bool:
        """Whether it was learned, as it reads now, from none but these messages."""
        is_learned = self.memory.origin == Memory.Origin.LEARNED
        was_corrected = len({row.content for row in self.revisions}) > 1
        if not is_learned or was_corrected or not self.sentences:
            return False
        return all(pk in message_pks for pk in self.sentences)

    def was_superseded_by(self, read: Times) -> bool:
        """Whether learning from these messages is what superseded it."""
        if self.memory.status != Status.SUPERSEDED:
            return False
        moves = [row for row in self.revisions if "status" in row.changed]
        if any(row.author != AUTHOR for row in (moves or self.revisions[:1])[-1:]):
            return False
        if self.successor:
            return self.successor.comes_from(read)
        # Its successor has been deleted since.
        return self.memory.superseded_at in read.values()


def facts_of(user: EndUser) -> list[Fact]:
    """All of the user's memories but their variables, oldest first."""
    memories = user.memories.filter(name="")
    sentences: dict[int, dict[int, str]] = defaultdict(dict)
    sources = Source.objects.filter(memory__in=memories)
    for pk, message_pk, sentence in sources.values_list(
        "memory", "message", "sentence"
    ):
        sentences[pk][message_pk] = sentence
    revisions = defaultdict(list)
    for row in Revision.objects.filter(memory__in=memories).order_by("version"):
        revisions[row.memory_id].append(row)

    facts = {
        memory.pk: Fact(memory, sentences[memory.pk], revisions[memory.pk])
        for memory in memories.select_related("agent").defer("vector").order_by("pk")
    }
    for fact in facts.values():
        if fact.memory.superseded_by_id:
            fact.successor = facts.get(fact.memory.superseded_by_id)
    return list(facts.values())
