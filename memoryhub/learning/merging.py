"""Puts one fact among a user's memories: as new, as a repeat, or in place of what it contradicts."""

import re
from dataclasses import dataclass, field
from typing import Any

from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.learning.candidates import Candidate, Reason
from memoryhub.memories import records, retractions
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.text.claims import FILLERS, Claim, claim_of
from memoryhub.text.dates import event_date
from memoryhub.text.masking import hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import shorten
from memoryhub.text.terms import content_terms
from memoryhub.text.topics import topics

Status = Memory.Status
AUTHOR = "learning"
SLOT_TOPICS = {
    "name": "identity",
    "nickname": "identity",
    "age": "identity",
    "home": "location",
    "employer": "work",
}
# Words that only say which slot is meant.
SLOT_WORDS = frozenset(
    content_terms(
        "user name live based work job employer favorite " + " ".join(FILLERS)
    )
)
NUMBER = re.compile(
    r"\d|^(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelv|twice|onc)$"
)
GIVES_UP = re.compile(
    r"\b(?:sold|switched|quit|replaced|traded|gave (?:away|up)|got rid|no longer)\b",
    re.I,
)
RECENT_PEERS = 200


@dataclass
class Lesson:
    """What became of a candidate. Kept on the message; a memory's text is not repeated here."""

    outcome: str
    text: str = ""
    reason: str = ""
    memory: str = ""
    replaces: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}


def passed(candidate: Candidate, reason: Reason) -> Lesson:
    return Lesson("passed", shorten(hide_secrets(candidate.text[:1000]), 200), reason)


def own_memories(scope: Scope) -> Any:
    return scope.within_reach().filter(user=scope.user, name="")


def _repeat_of(
    scope: Scope, candidate: Candidate, claim: Claim, peers: list[Memory]
) -> Memory | None:
    for reach in (scope, Scope(scope.project, scope.user)):
        if same := records.find_same(reach, name="", content=candidate.text):
            return same
    news = set(content_terms(candidate.text)) - SLOT_WORDS
    for peer in peers:
        if claim_of(peer.content) == claim and (
            not claim.value or news <= set(content_terms(peer.content))
        ):
            return peer
    return None


def _possible_conflict(scope: Scope, text: str, claim: Claim) -> Memory | None:
    """An earlier fact that says nearly the same with another value. Only a person can tell if both hold."""
    terms = set(content_terms(text)) - SLOT_WORDS
    for peer in (
        own_memories(scope).filter(status=Status.ACTIVE).order_by("-pk")[:RECENT_PEERS]
    ):
        theirs = set(content_terms(peer.content[:1000])) - SLOT_WORDS
        shared, differing = terms & theirs, terms ^ theirs
        if peer.slot == claim.slot and claim.differs_from(claim_of(peer.content)):
            return peer
        if shared - SLOT_WORDS and GIVES_UP.search(text):
            return peer
        if shared and terms - theirs and theirs - terms:
            only_numbers = all(NUMBER.search(term) for term in differing)
            if only_numbers or (len(shared) >= 2 and len(shared) >= len(differing)):
                return peer
    return None


def _tags(candidate: Candidate, claim: Claim) -> list[str]:
    from_slot = [SLOT_TOPICS[claim.slot]] if claim.slot in SLOT_TOPICS else []
    return list(dict.fromkeys([*from_slot, *topics(candidate.text), *candidate.tags]))


def merge(
    scope: Scope,
    message: Message,
    candidate: Candidate,
    *,
    origin: str,
    warnings: list[str] | None = None,
) -> Lesson:
    """`scope` is where the fact would be stored. Its user must be locked."""
    assert scope.user is not None
    if reason := candidate.reason or _refusal(scope.user.pk, message, candidate):
        return passed(candidate, reason)
    said_at, claim = message.created_at, claim_of(candidate.text)
    peers = list(own_memories(scope).filter(slot=claim.slot).order_by("-stated_at"))
    memory = _repeat_of(scope, candidate, claim, peers)
    rivals = [peer for peer in peers if peer != memory and peer.status == Status.ACTIVE]
    newer = next(
        (
            r
            for r in rivals
            if r.stated_at > said_at and claim_of(r.content).replaces(claim)
        ),
        None,
    )
    older = [
        r
        for r in rivals
        if r.stated_at <= said_at and claim.replaces(claim_of(r.content))
    ]
    # A private agent's news must not retire what the other agents know.
    older = [
        rival for rival in older if scope.agent is None or rival.agent_id is not None
    ]
    if any(rival.access == Memory.Access.READ for rival in older):
        return passed(candidate, Reason.READ_ONLY)
    status = (
        Status.PENDING
        if candidate.doubtful
        else Status.SUPERSEDED
        if newer
        else Status.ACTIVE
    )

    if memory is None:
        outcome = "pending" if candidate.doubtful else "learned"
        memory = records.create(
            scope,
            author=AUTHOR,
            warnings=warnings,
            content=candidate.text,
            tags=_tags(candidate, claim),
            status=status,
            origin=origin,
            learned_by_id=message.agent_version.agent_id,
            stated_at=said_at,
            event_date=event_date(candidate.text, said_at.date()),
            superseded_by=newer if status == Status.SUPERSEDED else None,
            superseded_at=newer.stated_at
            if newer and status == Status.SUPERSEDED
            else None,
            conflicts_with=_possible_conflict(scope, candidate.text, claim)
            if status == Status.ACTIVE and not older
            else None,
        )
    else:
        outcome = _restate(memory, message, status)
    records.cite(memory, message, hide_secrets(candidate.sentence))
    if memory.status == Status.MUTED:
        return passed(candidate, Reason.MUTED)
    replaced = (
        older if memory.status == Status.ACTIVE and status == Status.ACTIVE else []
    )
    for rival in replaced:
        records.supersede(rival, by=memory, at=said_at, author=AUTHOR)
    return Lesson(
        outcome,
        memory=memory.public_id,
        replaces=[rival.public_id for rival in replaced],
    )


def _refusal(user_pk: int, message: Message, candidate: Candidate) -> Reason | None:
    if holds_secret(candidate.text):
        return Reason.SECRET
    if len(candidate.text.encode()) > limits.MEMORY_BYTES:
        return Reason.TOO_LONG
    if retractions.blocks_learning(
        user_pk, message, candidate.text, candidate.sentence
    ):
        return Reason.RETRACTED
    return None


def _restate(memory: Memory, message: Message, status: str) -> str:
    said_at = message.created_at
    # Reading an old message again must not undo what happened to the fact since.
    is_news = (
        said_at >= (memory.superseded_at or memory.stated_at)
        and not memory.sources.filter(message=message).exists()
    )
    if (
        not is_news
        or status != Status.ACTIVE
        or memory.status == Status.MUTED
        or memory.access == Memory.Access.READ
    ):
        return "known"
    memory.stated_at = said_at
    memory.save(update_fields=["stated_at"])
    revived = records.revise(
        memory, author=AUTHOR, reason="Said again", status=Status.ACTIVE
    )
    return "learned" if revived else "known"
