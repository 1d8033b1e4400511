"""Makes a plan's changes, in short transactions. A new plan takes up what is left."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.locks import LockedUser, lock_user
from memoryhub.agents.models import Agent
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Message
from memoryhub.core import pacing
from memoryhub.core.database import batches
from memoryhub.language.candidates import Reason
from memoryhub.learning.merging import AUTHOR
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.relearning.ground import Fact
from memoryhub.relearning.planning import Change, Kind, Lessons, Plan
from memoryhub.relearning.rehearsal import FACTS_PER_STEP
from memoryhub.workbench.copying import MEMORY_FIELDS

Status = Memory.Status
MESSAGES_PER_STEP = 100
REASONS = {
    Kind.RESTORED: "Relearned: it still holds",
    Kind.SUPERSEDED: "Relearned: a later statement replaces it",
    Kind.ENDED: "Relearned: it holds only for a time",
    Kind.DOUBTED: "Relearned: its message no longer gives this fact",
    Kind.PAIRED: "Relearned: it may conflict with another fact",
}


class Execution:
    def __init__(self, actor: Actor, plan: Plan) -> None:
        self.actor = actor
        self.plan = plan
        self.rehearsal = plan.rehearsal
        self._added: dict[Fact, Memory] = {}
        self._rehearsed = {fact.memory.public_id: fact for fact in plan.rehearsed}

    def run(self) -> None:
        """Raises `Outdated`, and stops, if someone else changes the user's facts."""
        changes = self.plan.changes
        for batch in batches(changes, FACTS_PER_STEP):
            with self._step() as user:
                for change in batch:
                    self._make(user, change)
        with_successor = [
            change for change in changes if change.kind == Kind.ADDED and change.other
        ]
        for batch in batches(with_successor, FACTS_PER_STEP):
            with self._step():
                for change in batch:
                    added = Memory.objects.filter(pk=self._added[change.fact].pk)
                    added.update(superseded_by=self._other_of(change))
        self._cite_further_sources()
        for message_pks in batches(self.plan.lessons, MESSAGES_PER_STEP):
            with self._step():
                self._record_lessons(message_pks)

    @contextmanager
    def _step(self) -> Iterator[LockedUser]:
        with pacing.step():
            user = lock_user(self.rehearsal.user.pk)
            self.rehearsal.check_current()
            yield user
            self.rehearsal.mark = self.rehearsal.reach.mark()

    def _memory_of(self, fact: Fact) -> Memory:
        return self._added.get(fact, fact.memory)

    def _other_of(self, change: Change) -> Memory | None:
        if change.other is None:
            return None
        return self._memory_of(change.other)

    def _make(self, user: LockedUser, change: Change) -> None:
        if change.kind == Kind.ADDED:
            memory = self._add(user, change.fact)
            audit.record(self.actor, "memory.add", memory.public_id, user=user)
            return
        memory = self._memory_of(change.fact)
        values = self._values_for(change)
        changed = records.revise(
            user, memory, author=AUTHOR, reason=REASONS[change.kind], **values
        )
        audit.record(
            self.actor,
            "memory.edit",
            memory.public_id,
            user=user,
            fields=changed,
            version=memory.version,
        )

    def _values_for(self, change: Change) -> dict[str, Any]:
        if change.kind == Kind.DOUBTED:
            return {"status": Status.PENDING, "conflicts_with": None}
        if change.kind == Kind.PAIRED:
            return {"conflicts_with": self._other_of(change)}
        assert change.example is not None
        example = change.example.memory
        if change.kind == Kind.ENDED:
            return {"until": example.until}
        if change.kind == Kind.SUPERSEDED:
            return {
                "status": Status.SUPERSEDED,
                "superseded_by": self._other_of(change),
                "superseded_at": example.superseded_at,
                "conflicts_with": None,
            }
        stored = change.fact.memory
        return {
            "status": Status.ACTIVE,
            "stated_at": max(stored.stated_at, example.stated_at),
            "until": stored.until or example.until,
        }

    def _private_to(self, fact: Fact, messages: list[Message]) -> Agent | None:
        """What was said to an agent with a private memory never becomes shared."""
        versions = [message.agent_version for message in messages]
        if all(version.private_memory for version in versions):
            return versions[0].agent
        return fact.memory.agent

    def _add(self, user: LockedUser, fact: Fact) -> Memory:
        sentences = self.plan.bars.open_sentences(fact)
        messages = list(Message.objects.filter(pk__in=sentences).order_by("pk"))
        scope = Scope(user.project, user, self._private_to(fact, messages))
        fields = {name: getattr(fact.memory, name) for name in MEMORY_FIELDS}
        del fields["created_at"]
        fields["superseded_at"] = fact.memory.superseded_at
        memory = records.same_as(scope, name="", content=fact.memory.content)
        if memory is None:
            memory = records.create(user, scope, author=AUTHOR, **fields)
        for message in messages:
            records.cite(user, memory, message, sentences[message.pk])
        self._added[fact] = memory
        return memory

    def _cite_further_sources(self) -> None:
        """So that deleting a fact reaches every message that is known to state it."""
        further = [
            (stored.memory, message_pk, sentence)
            for rehearsed, stored in self.plan.pairs.items()
            for message_pk, sentence in self.plan.bars.open_sentences(rehearsed).items()
            if message_pk not in stored.sentences
        ]
        for batch in batches(further, FACTS_PER_STEP):
            with self._step() as user:
                for memory, message_pk, sentence in batch:
                    message = Message.objects.get(pk=message_pk)
                    records.cite(user, memory, message, sentence)

    def _record_lessons(self, message_pks: list[int]) -> None:
        """Keeps today's reasons with the messages. One that is waiting gets its own."""
        read = Message.objects.filter(
            pk__in=message_pks, learning=Message.Learning.DONE
        )
        for message in read.only("lessons"):
            lessons = self._lessons_for(message)
            if lessons != message.lessons:
                read.filter(pk=message.pk).update(lessons=lessons)

    def _lessons_for(self, message: Message) -> Lessons:
        if message.pk in self.plan.without_verdict:
            return message.lessons
        # Only the first reading really forgot anything.
        lessons = [each for each in message.lessons if each["outcome"] == "forgot"]
        for lesson in self.plan.lessons[message.pk]:
            if lesson["outcome"] != "forgot":
                lessons.append(self._relinked(lesson))
        return lessons

    def _stored_for(self, rehearsed_ref: str) -> Memory | None:
        fact = self._rehearsed.get(rehearsed_ref)
        if fact is None:
            return None
        if fact in self.plan.pairs:
            return self.plan.pairs[fact].memory
        return self._added.get(fact)

    def _relinked(self, lesson: dict[str, Any]) -> dict[str, Any]:
        """The lesson with the user's memories in place of the stand-in's."""
        relinked = dict(lesson)
        if lesson.get("memory"):
            memory = self._stored_for(lesson["memory"])
            if memory is None:
                return {"outcome": "passed", "reason": self._why_not(lesson["memory"])}
            relinked["memory"] = memory.public_id
        if lesson.get("replaces"):
            replaced = [self._stored_for(ref) for ref in lesson["replaces"]]
            relinked["replaces"] = [
                memory.public_id
                for memory in replaced
                if memory and (memory.status != Status.ACTIVE or memory.until)
            ]
        return relinked

    def _why_not(self, rehearsed_ref: str) -> Reason:
        # One that the rehearsal no longer holds was forgotten on the user's order.
        fact = self._rehearsed.get(rehearsed_ref)
        if fact is None:
            return Reason.RETRACTED
        return self.plan.bars.against(fact) or Reason.RETRACTED
