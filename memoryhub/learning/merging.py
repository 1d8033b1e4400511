"""Puts a fact among a user's memories: as new, as a repeat, or in place of another."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db.models import BigIntegerField, QuerySet
from django.db.models.functions import Coalesce

from memoryhub.accounts.locks import LockedUser
from memoryhub.conversations.models import Message
from memoryhub.core import limits, time_zones
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.meanings import Claim
from memoryhub.language.registry import current_language
from memoryhub.memories import records, retractions
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope, unexpired
from memoryhub.text.masking import excerpt_without_secrets, hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import shorten
from memoryhub.text.terms import content_terms

Status = Memory.Status
AUTHOR = "learning"
# How many earlier facts a new one is compared with. They bound the work for each fact.
RECENT_FACTS = 200
PEERS_IN_SLOT = 25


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


def _telling_terms(text: str) -> frozenset[str]:
    return frozenset(content_terms(text[:1000])) - current_language().facts.slot_terms


def _tags(candidate: Candidate, claim: Claim) -> list[str]:
    language = current_language()
    tags = language.vocabulary.topics(candidate.text) + candidate.tags
    if claim.slot in language.facts.slot_topics:
        tags.insert(0, language.facts.slot_topics[claim.slot])
    return list(dict.fromkeys(tags))


def _is_number(term: str) -> bool:
    has_digit = bool(re.search(r"\d", term))
    return has_digit or current_language().facts.is_number_word(term)


def _differ_in_a_value(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Whether two facts' terms are mostly the same, or differ only in numbers."""
    shared = ours & theirs
    differing = ours ^ theirs
    if not (shared and ours - theirs and theirs - ours):
        return False
    if len(shared) >= max(len(differing), 2):
        return True
    return all(_is_number(term) for term in differing)


def _first_state(candidate: Candidate, newer_rival: Memory | None) -> dict[str, Any]:
    """The status that the fact would have as a new memory, with its related fields."""
    if candidate.doubtful:
        return {"status": Status.PENDING}
    if newer_rival:
        return {
            "status": Status.SUPERSEDED,
            "superseded_by": newer_rival,
            "superseded_at": newer_rival.stated_at,
        }
    return {"status": Status.ACTIVE}


class Merger:
    """Merges the facts of one message. `scope` is where they are stored."""

    def __init__(self, scope: Scope, message: Message, *, origin: str) -> None:
        self.scope = scope
        self.message = message
        self.origin = origin
        # Each fact meets much the same earlier ones. The caches end with the message,
        # so that no text stays in the process.
        self._claim_of = cache(current_language().facts.claim_of)
        self._terms_of = cache(_telling_terms)

    def merge(self, user: LockedUser, candidate: Candidate) -> Lesson:
        """Stores or restates the fact, and supersedes what it replaces."""
        reason = candidate.reason or self._refusal(user, candidate)
        if reason:
            return passed(candidate, reason)
        claim = self._claim_of(candidate.text)
        peers = self._peers(claim)
        memory = self._repeat_of(user, candidate, claim, peers)
        rivals = [
            peer for peer in peers if peer != memory and peer.status == Status.ACTIVE
        ]
        older = self._older_rivals(claim, rivals)
        if candidate.decided:
            named = self._own_facts().filter(public_id__in=candidate.replaces)
            older = [fact for fact in named if fact != memory]
        if any(rival.access == Memory.Access.READ for rival in older):
            return passed(candidate, Reason.READ_ONLY)

        state = _first_state(candidate, self._newer_rival(claim, rivals))
        holds_now = state["status"] == Status.ACTIVE
        if memory is None:
            if holds_now and not older:
                state["conflicts_with_id"] = self._possible_conflict(candidate, claim)
            memory = self._create(user, candidate, claim, state)
            outcome = "pending" if candidate.doubtful else "learned"
        elif holds_now:
            outcome = self._restate(user, memory)
        else:
            outcome = "known"
        records.cite(user, memory, self.message, hide_secrets(candidate.sentence))
        if memory.status == Status.MUTED:
            return passed(candidate, Reason.MUTED)

        replaced = older if holds_now and memory.status == Status.ACTIVE else []
        for rival in replaced:
            records.supersede(
                user, rival, by=memory, at=self.message.created_at, author=AUTHOR
            )
        return Lesson(
            outcome,
            memory=memory.public_id,
            replaces=[rival.public_id for rival in replaced],
        )

    def _refusal(self, user: LockedUser, candidate: Candidate) -> Reason | None:
        if holds_secret(candidate.text):
            return Reason.SECRET
        if len(candidate.text.encode()) > limits.MEMORY_BYTES:
            return Reason.TOO_LONG
        if retractions.blocks_learning(
            user.pk, self.message, candidate.text, candidate.sentence
        ):
            return Reason.RETRACTED
        return None

    def _own_facts(self) -> QuerySet[Memory]:
        """The user's facts that are shared, or private to this scope's agent."""
        agents = [0]
        if self.scope.agent:
            agents.append(self.scope.agent.pk)
        # The alias keeps SQLite off the index of agents, which matches most rows.
        facts = Memory.objects.alias(
            agent_or_zero=Coalesce("agent", 0, output_field=BigIntegerField())
        )
        return facts.filter(
            unexpired(), user=self.scope.user, name="", agent_or_zero__in=agents
        )

    def _peers(self, claim: Claim) -> list[Memory]:
        """Facts about the same thing: the active ones first, then the latest."""
        in_slot = self._own_facts().filter(project=self.scope.project, slot=claim.slot)
        # "active" happens to sort before every other status.
        ordered = in_slot.defer("vector").order_by("status", "-stated_at", "-pk")
        return list(ordered[:PEERS_IN_SLOT])

    def _repeat_of(
        self, user: LockedUser, candidate: Candidate, claim: Claim, peers: list[Memory]
    ) -> Memory | None:
        """The memory that already says this, in the same words or in others."""
        for reach in dict.fromkeys([self.scope, Scope(self.scope.project, user)]):
            if same := records.find_same(user, reach, name="", content=candidate.text):
                return same
        news = self._terms_of(candidate.text)
        for peer in peers:
            adds_nothing = not claim.value or news <= self._terms_of(peer.content)
            if adds_nothing and self._claim_of(peer.content) == claim:
                return peer
        return None

    def _newer_rival(self, claim: Claim, rivals: list[Memory]) -> Memory | None:
        """A fact that was stated later than this one, and replaces it."""
        for rival in rivals:
            is_newer = rival.stated_at > self.message.created_at
            if is_newer and self._claim_of(rival.content).replaces(claim):
                return rival
        return None

    def _older_rivals(self, claim: Claim, rivals: list[Memory]) -> list[Memory]:
        """The earlier facts that this one replaces."""
        return [
            rival
            for rival in rivals
            if rival.stated_at <= self.message.created_at
            and claim.replaces(self._claim_of(rival.content))
            # A private agent's news must not retire what the other agents know.
            and (self.scope.agent is None or rival.agent_id is not None)
        ]

    def _possible_conflict(self, candidate: Candidate, claim: Claim) -> int | None:
        """An earlier fact that says nearly the same with another value.

        Only a person can tell whether both hold.
        """
        terms = self._terms_of(candidate.text)
        gives_up = current_language().facts.gives_up(candidate.text)
        active = self._own_facts().filter(status=Status.ACTIVE).order_by("-pk")
        recent = active.values_list("pk", "slot", "content")[:RECENT_FACTS]
        for pk, slot, content in recent:
            theirs = self._terms_of(content)
            if slot == claim.slot and claim.differs_from(self._claim_of(content)):
                return pk
            if (gives_up and terms & theirs) or _differ_in_a_value(terms, theirs):
                return pk
        return None

    def _create(
        self,
        user: LockedUser,
        candidate: Candidate,
        claim: Claim,
        state: dict[str, Any],
    ) -> Memory:
        said_at = self.message.created_at
        dates = current_language().dates
        return records.create(
            user,
            self.scope,
            author=AUTHOR,
            content=candidate.text,
            tags=_tags(candidate, claim),
            origin=self.origin,
            learned_by_id=self.message.agent_version.agent_id,
            stated_at=said_at,
            utc_offset=time_zones.offset_of(self.message.local_time),
            event_date=dates.event_date(candidate.text, self.message.said_on),
            until=candidate.until,
            **state,
        )

    def _restate(self, user: LockedUser, memory: Memory) -> str:
        """Brings a fact that was said again up to date, and returns the outcome."""
        said_at = self.message.created_at
        # Reading an old message again must not undo what happened to the fact since.
        is_news = (
            said_at >= (memory.superseded_at or memory.stated_at)
            and not memory.sources.filter(message=self.message).exists()
        )
        is_fixed = memory.status == Status.MUTED or memory.access == Memory.Access.READ
        if is_fixed or not is_news:
            return "known"
        memory.stated_at = said_at
        memory.save(update_fields=["stated_at"])
        revived = records.revise(
            user, memory, author=AUTHOR, reason="Said again", status=Status.ACTIVE
        )
        return "learned" if revived else "known"
