"""Puts a fact among a user's memories: as new, as a repeat, or in place of another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from memoryhub.accounts.locks import LockedUser
from memoryhub.conversations.models import Message
from memoryhub.core import limits, time_zones
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.registry import current_language
from memoryhub.learning.rivals import Rivals, Standing
from memoryhub.memories import records, retractions
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.text.masking import excerpt_without_secrets, hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import shorten

Status = Memory.Status
AUTHOR = "learning"
MADE_UP_ID = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{6,}")
MOST_WORDS_BEFORE_ID = 8


@dataclass
class Lesson:
    """What became of a candidate. The message keeps it, without a memory's text."""

    outcome: str
    text: str = ""
    reason: str = ""
    memory: str = ""
    replaces: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}


def passed(candidate: Candidate, reason: Reason) -> Lesson:
    """The lesson for a candidate that was passed over."""
    opening = excerpt_without_secrets(candidate.text, 0, 1000)
    return Lesson("passed", shorten(opening, 200), reason)


def _only_gives_id(candidate: Candidate, user_id: str) -> bool:
    """As "My user ID is ann_4471" does. An id may also be a name or an address."""
    if candidate.decided or candidate.explicit or not MADE_UP_ID.fullmatch(user_id):
        return False
    # Of an answer, its question doesn't count.
    *before, last = candidate.text.rpartition("? ")[2].split() or [""]
    return last == user_id and len(before) <= MOST_WORDS_BEFORE_ID


def _first_state(candidate: Candidate, standing: Standing) -> dict[str, Any]:
    """The status that the fact would have as a new memory, with its related fields."""
    if standing.successor and not candidate.doubtful:
        return {
            "status": Status.SUPERSEDED,
            "superseded_by": standing.successor,
            "superseded_at": standing.successor.stated_at,
        }
    status, rivals = Status.ACTIVE, standing.doubted
    if candidate.doubtful:
        status, rivals = Status.PENDING, standing.replaced + standing.doubted
    return {"status": status, "conflicts_with": rivals[0] if rivals else None}


class Merger:
    """Merges the facts of one message. `scope` is where they are stored."""

    def __init__(self, scope: Scope, message: Message, *, origin: str) -> None:
        self.scope = scope
        self.message = message
        self.origin = origin
        self._rivals = Rivals(scope, message)

    def prepare(self, candidates: Iterable[Candidate]) -> None:
        """Asks the embedding model, before the lock. Without it, more is in doubt."""
        for candidate in candidates:
            if not (candidate.reason or candidate.forget or candidate.decided):
                self._rivals.prepare(candidate)

    def merge(self, user: LockedUser, candidate: Candidate) -> Lesson:
        """Stores or restates the fact, and supersedes or ends what it outdates."""
        reason = candidate.reason or self._refusal(user, candidate)
        if reason:
            return passed(candidate, reason)
        if not candidate.text:
            return self._only_end(user, candidate)

        until = self._until(candidate)
        has_an_end = until is not None
        related = self._rivals.related_to(candidate)
        memory = self._stored(user, candidate) or self._rivals.repeated_by(
            candidate, related, has_an_end=has_an_end
        )
        others = [fact for fact in related if fact != memory]
        standing = self._rivals.standing(candidate, others, has_an_end=has_an_end)
        standing.replaced = [fact for fact in standing.replaced if fact != memory]
        if any(fact.access == Memory.Access.READ for fact in standing.replaced):
            return passed(candidate, Reason.READ_ONLY)

        state = _first_state(candidate, standing)
        holds_now = state["status"] == Status.ACTIVE
        if memory is None:
            memory = self._create(user, candidate, until=until, **state)
            outcome = "pending" if candidate.doubtful else "learned"
        elif holds_now:
            outcome = self._restate(user, memory, candidate, until)
        else:
            outcome = "known"
        records.cite(user, memory, self.message, hide_secrets(candidate.sentence))
        if memory.status == Status.MUTED:
            return passed(candidate, Reason.MUTED)
        if not holds_now or memory.status != Status.ACTIVE:
            return Lesson(outcome, memory=memory.public_id)

        for rival in standing.replaced:
            records.supersede(
                user, rival, by=memory, at=self.message.created_at, author=AUTHOR
            )
        self._end(user, candidate)
        refs = [rival.public_id for rival in standing.replaced]
        return Lesson(outcome, memory=memory.public_id, replaces=refs)

    def _refusal(self, user: LockedUser, candidate: Candidate) -> Reason | None:
        if holds_secret(candidate.text):
            return Reason.SECRET
        if len(candidate.text.encode()) > limits.MEMORY_BYTES:
            return Reason.TOO_LONG
        if _only_gives_id(candidate, user.external_id):
            return Reason.OWN_ID
        if retractions.blocks_learning(
            user.pk, self.message, candidate.text, candidate.sentence
        ):
            return Reason.RETRACTED
        return None

    def _stored(self, user: LockedUser, candidate: Candidate) -> Memory | None:
        """The memory that has these very words."""
        for reach in dict.fromkeys([self.scope, Scope(self.scope.project, user)]):
            if same := records.find_same(user, reach, name="", content=candidate.text):
                return same
        return None

    def _until(self, candidate: Candidate) -> date | None:
        if candidate.until or candidate.decided:
            return candidate.until
        reading = self._rivals.read(candidate.text)
        # Nothing has judged what the user asked to have remembered.
        ends = candidate.temporary or (candidate.explicit and reading.is_for_a_time)
        return current_language().facts.last_day(
            candidate.text,
            self.message.said_on,
            is_temporary=ends and not reading.tells_of_change,
        )

    def _dates(self, text: str) -> dict[str, Any]:
        """The fields that say when the fact was stated, and what day it speaks of."""
        return {
            "stated_at": self.message.created_at,
            "utc_offset": time_zones.offset_of(self.message.local_time),
            "event_date": current_language().dates.event_date(
                text, self.message.said_on
            ),
        }

    def _create(self, user: LockedUser, candidate: Candidate, **fields: Any) -> Memory:
        language = current_language()
        slots = [claim.slot for claim in self._rivals.read(candidate.text).claims]
        topics = language.facts.slot_topics
        tags = [topics[slot] for slot in slots if slot in topics]
        tags += language.vocabulary.topics(candidate.text) + candidate.tags
        return records.create(
            user,
            self.scope,
            author=AUTHOR,
            content=candidate.text,
            tags=list(dict.fromkeys(tags)),
            vector=candidate.vector,
            origin=self.origin,
            learned_by_id=self.message.agent_version.agent_id,
            **self._dates(candidate.text),
            **fields,
        )

    def _restate(
        self, user: LockedUser, memory: Memory, candidate: Candidate, until: date | None
    ) -> str:
        """Brings a fact that was said again up to date, and returns the outcome."""
        if memory.status == Status.MUTED or memory.access == Memory.Access.READ:
            return "known"
        # Reading an old message again must not undo what happened to the fact since.
        if self.message.created_at < (memory.superseded_at or memory.stated_at):
            return "known"
        if memory.sources.filter(message=self.message).exists():
            # A tool or a command stored it, before a model said when it ends.
            if candidate.decided and until and memory.version == 1:
                records.revise(user, memory, author=AUTHOR, until=until)
            return "known"

        dates = self._dates(memory.content)
        changes: dict[str, Any] = {"status": Status.ACTIVE}
        if self._renews(memory, candidate, until):
            changes |= {"until": until, "event_date": dates["event_date"]}
        memory.stated_at, memory.utc_offset = dates["stated_at"], dates["utc_offset"]
        memory.save(update_fields=["stated_at", "utc_offset"])
        revived = records.revise(
            user, memory, author=AUTHOR, reason="Said again", **changes
        )
        return "learned" if revived else "known"

    def _renews(self, memory: Memory, candidate: Candidate, until: date | None) -> bool:
        """Whether saying the fact again gives it this end, or none, for its own."""
        if candidate.decided and until:
            return True
        if memory.until is None:
            # A guess must not end what was stored as lasting.
            return False
        has_ended = memory.until < self.message.said_on
        return has_ended or (until is not None and until > memory.until)

    def _end(self, user: LockedUser, candidate: Candidate) -> list[Memory]:
        """Gives a last day to the facts that a model says are over, or will be."""
        last_day = candidate.until or self.message.said_on - timedelta(days=1)
        ended = [
            fact
            for fact in self._rivals.named(candidate.ends)
            if self._rivals.is_earlier(fact)
            and fact.access != Memory.Access.READ
            and self._rivals.may_change(fact, candidate)
        ]
        for fact in ended:
            reason = "The user said that it ends"
            records.revise(user, fact, author=AUTHOR, reason=reason, until=last_day)
            records.cite(user, fact, self.message, hide_secrets(candidate.sentence))
        return ended

    def _only_end(self, user: LockedUser, candidate: Candidate) -> Lesson:
        ended = [] if candidate.doubtful else self._end(user, candidate)
        if not ended:
            return Lesson("passed", reason=Reason.NOT_ENDED)
        return Lesson("ended", replaces=[fact.public_id for fact in ended])
