"""Compares a finished rehearsal with the user's memories. Changes nothing."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from memoryhub.language.candidates import Reason
from memoryhub.memories.models import Memory
from memoryhub.relearning.barring import Bars
from memoryhub.relearning.ground import Fact, Times, facts_of
from memoryhub.relearning.pairing import pair_up
from memoryhub.relearning.rehearsal import Rehearsal

Status = Memory.Status
Lessons = list[dict[str, Any]]
# After one of these, today's extractor hasn't had its say on the message.
NO_VERDICT = (Reason.MODEL_FAILED, Reason.MODEL_FAILED_UNREAD, Reason.NEEDS_MODEL)


class Kind(StrEnum):
    """In the order in which they are carried out."""

    ADDED = "added"
    RESTORED = "restored"
    SUPERSEDED = "superseded"
    ENDED = "given an end"
    DOUBTED = "sent to review"
    PAIRED = "paired for review"


@dataclass(frozen=True)
class Change:
    kind: Kind
    # A stored fact, or a rehearsed one if it is yet to be added. So is `other`.
    fact: Fact
    # The rehearsed fact that the change follows.
    example: Fact | None = None
    # Its successor, or the fact that it may conflict with.
    other: Fact | None = None

    @property
    def is_doubt(self) -> bool:
        return self.kind == Kind.DOUBTED

    @property
    def activates(self) -> bool:
        is_active = bool(self.example and self.example.memory.status == Status.ACTIVE)
        return is_active and self.kind in (Kind.ADDED, Kind.RESTORED)

    @property
    def note(self) -> str:
        """What the preview says between the fact and `other`."""
        if self.kind == Kind.PAIRED:
            return "may conflict with"
        if self.other:
            return "replaced by"
        if self.example is None:
            return ""
        memory = self.example.memory
        if memory.status != Status.ACTIVE:
            return f"as {memory.status}"
        if memory.until:
            return f"until {memory.until}"
        return ""


class Plan:
    """What relearning changes. The preview shows it, and the real run follows it."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self.rehearsal = rehearsal
        self.lessons: dict[int, Lessons] = {}
        self._original_pks: dict[int, int] = {}
        self._understood: Times = {}
        for original_pk, copy in rehearsal.readings():
            self.lessons[original_pk] = copy.lessons
            if not any(lesson.get("reason") in NO_VERDICT for lesson in copy.lessons):
                self._original_pks[copy.pk] = original_pk
                self._understood[original_pk] = copy.created_at

        self._stored = facts_of(rehearsal.user)
        self.rehearsed = self._rehearsed_facts()
        self.pairs = pair_up(self.rehearsed, self._stored)
        self.bars = Bars(rehearsal.user, self.rehearsed, self._understood)
        unpaired = [
            fact for fact in self.rehearsed if fact.sentences and fact not in self.pairs
        ]
        self._new = {fact for fact in unpaired if not self.bars.against(fact)}

        changes = [self._change_for(fact) for fact in self.rehearsed]
        self.changes = [change for change in changes if change]
        self.changes += self._doubts()
        self.changes += self._conflicts()
        self.changes.sort(key=lambda change: list(Kind).index(change.kind))
        rehearsal.check_current()

    def _rehearsed_facts(self) -> list[Fact]:
        """The stand-in's facts, with the user's own messages as their sources."""
        facts = facts_of(self.rehearsal.stand_in)
        for fact in facts:
            fact.sentences = {
                self._original_pks[pk]: sentence
                for pk, sentence in fact.sentences.items()
                if pk in self._original_pks
            }
        return facts

    def _outcome_of(self, rehearsed: Fact | None) -> Fact | None:
        """What stands for a rehearsed fact afterwards, if anything does."""
        if rehearsed is None or rehearsed in self._new:
            return rehearsed
        return self.pairs.get(rehearsed)

    def _change_for(self, rehearsed: Fact) -> Change | None:
        if rehearsed in self._new:
            successor = self._outcome_of(rehearsed.successor)
            return Change(Kind.ADDED, rehearsed, rehearsed, successor)
        stored = self.pairs.get(rehearsed)
        if stored is None:
            return None
        if rehearsed.memory.status == Status.SUPERSEDED:
            return self._supersession(stored, rehearsed)
        if rehearsed.memory.status != Status.ACTIVE:
            return None
        if stored.was_superseded_by(self._understood):
            return Change(Kind.RESTORED, stored, rehearsed)
        if stored.is_settled:
            return None
        if stored.memory.status == Status.PENDING and rehearsed.sentences:
            return Change(Kind.RESTORED, stored, rehearsed)
        gains_an_end = rehearsed.memory.until and not stored.memory.until
        if stored.memory.status == Status.ACTIVE and gains_an_end:
            return Change(Kind.ENDED, stored, rehearsed)
        return None

    def _supersession(self, stored: Fact, rehearsed: Fact) -> Change | None:
        successor = self._outcome_of(rehearsed.successor)
        if successor is None or successor is stored.successor or stored.is_settled:
            return None
        # Staff may have seen the two, and kept both.
        if successor.is_settled:
            return None
        is_current = stored.memory.status in (Status.ACTIVE, Status.PENDING)
        if is_current or stored.was_superseded_by(self._understood):
            return Change(Kind.SUPERSEDED, stored, rehearsed, successor)
        return None

    def _doubts(self) -> list[Change]:
        """The learned facts that the same messages no longer give."""
        confirmed = set(self.pairs.values())
        return [
            Change(Kind.DOUBTED, fact)
            for fact in self._stored
            if fact.memory.status == Status.ACTIVE
            and fact not in confirmed
            and not fact.is_settled
            and fact.comes_from(self._understood)
        ]

    def _conflicts(self) -> list[Change]:
        """The doubtful pairs that adding or restoring a fact brings about."""
        by_pk = {fact.memory.pk: fact for fact in self.rehearsed}
        rivals = {}
        for fact in self.rehearsed:
            if fact.memory.conflicts_with_id in by_pk:
                rivals[fact] = by_pk[fact.memory.conflicts_with_id]
            # A settled fact stays although it was replaced, so a person must decide.
            if fact.successor:
                rivals.setdefault(fact.successor, fact)

        arriving = {change.fact for change in self.changes if change.activates}
        active = {fact for fact in self._stored if fact.memory.status == Status.ACTIVE}
        active -= {each.fact for each in self.changes if each.kind == Kind.SUPERSEDED}
        active |= arriving

        found = []
        for rehearsed, rival in rivals.items():
            newer = self._outcome_of(rehearsed)
            older = self._outcome_of(rival)
            if newer is None or newer not in active or older not in active:
                continue
            is_free = newer in self._new or newer.memory.conflicts_with_id is None
            if arriving & {newer, older} and is_free and not newer.is_settled:
                found.append(Change(Kind.PAIRED, newer, other=older))
        return found

    @cached_property
    def without_verdict(self) -> set[int]:
        """The messages that needed a model, and had none or no usable answer."""
        return self.lessons.keys() - self._understood.keys()

    @property
    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys([kind.value for kind in Kind], 0)
        for change in self.changes:
            counts[change.kind] += 1
        changed = {change.fact for change in self.changes}
        counts["unchanged"] = sum(fact not in changed for fact in self._stored)
        return counts
