"""Works out what follows when someone sets a memory's status. Changes nothing."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Max
from django.utils import timezone

from memoryhub.language.registry import current_language
from memoryhub.memories.comparing import Verdict, replaces, verdicts
from memoryhub.memories.likeness import Likeness
from memoryhub.memories.models import Memory, Revision
from memoryhub.memories.related import RelatedFacts
from memoryhub.memories.scopes import Scope

Status = Memory.Status


@dataclass
class Move:
    """The values that the memory takes, and the facts that it then supersedes."""

    changes: dict[str, Any]
    replaced: list[Memory] = field(default_factory=list)


def plan(memory: Memory, changes: dict[str, Any]) -> Move:
    """What else must change for the memory to take a new status.

    `changes` holds that status, and whatever else is being changed with it.
    """
    content = changes.get("content", memory.content)
    if changes["status"] == Status.SUPERSEDED:
        return Move({"superseded_at": memory.superseded_at or timezone.now()})
    if changes["status"] != Status.ACTIVE:
        return Move({})
    if memory.status == Status.MUTED:
        return _unmute(memory, content, changes.get("stated_at", memory.stated_at))
    return Move({"stated_at": timezone.now()}, _contradicted_by(memory, content))


def _related_to(memory: Memory, content: str) -> list[Memory]:
    """The user's other facts on the subject that the memory would have."""
    if memory.name or memory.user_id is None:
        return []
    scope = Scope(memory.project, memory.user, memory.agent)
    related = RelatedFacts(scope).to(current_language().facts.read(content))
    return [fact for fact in related if fact != memory]


def _contradicted_by(memory: Memory, content: str) -> list[Memory]:
    """The user's active facts that can't hold beside this one, if it said `content`."""
    read = current_language().facts.read
    related = _related_to(memory, content)
    peers = [fact for fact in related if _is_active_peer(fact, memory)]
    found = verdicts(read(content), [read(peer.content) for peer in peers], Likeness())
    return [
        peer
        for peer, verdict in zip(peers, found, strict=True)
        if verdict == Verdict.REPLACED
    ]


def _unmute(memory: Memory, content: str, stated_at: datetime) -> Move:
    """Gives the memory the status that it would have now, had it never been muted."""
    last_unmuted = _last_unmuted(memory)
    if last_unmuted and last_unmuted.status == Status.PENDING:
        return Move({"status": Status.PENDING})
    if memory.superseded_at:
        return Move({"status": Status.SUPERSEDED})
    if last_unmuted and last_unmuted.status == Status.SUPERSEDED:
        # Earlier releases dropped the successor and the date on muting.
        return Move(
            {"status": Status.SUPERSEDED, "superseded_at": last_unmuted.created_at}
        )

    read = current_language().facts.read
    ours = read(content)
    last_said = _last_said(memory, stated_at)
    replaced = []
    for fact in _arrived_while_muted(memory, content, last_unmuted):
        theirs = read(fact.content)
        if fact.stated_at > last_said:
            if replaces(theirs, ours):
                return _superseded_by(fact)
        elif _is_active_peer(fact, memory) and replaces(ours, theirs):
            replaced.append(fact)
    return Move({"stated_at": last_said}, replaced)


def _superseded_by(successor: Memory) -> Move:
    changes = {
        "status": Status.SUPERSEDED,
        "superseded_by": successor,
        "superseded_at": successor.stated_at,
        "conflicts_with": None,
    }
    return Move(changes)


def _is_active_peer(fact: Memory, memory: Memory) -> bool:
    return fact.status == Status.ACTIVE and fact.agent_id == memory.agent_id


def _last_unmuted(memory: Memory) -> Revision | None:
    return memory.revisions.exclude(status=Status.MUTED).order_by("version").last()


def _last_said(memory: Memory, stated_at: datetime) -> datetime:
    """When the fact was last said, counting the time while it was muted.

    Saying a muted fact again adds a source, but leaves `stated_at` alone.
    """
    latest = memory.sources.aggregate(latest=Max("message__created_at"))["latest"]
    if latest is None:
        return stated_at
    return max(stated_at, latest)


def _is_doubtful(fact: Memory) -> bool:
    """Whether the fact is pending, or was when it was muted."""
    if fact.status != Status.MUTED:
        return fact.status == Status.PENDING
    last_unmuted = _last_unmuted(fact)
    return last_unmuted is not None and last_unmuted.status == Status.PENDING


def _muted_at(memory: Memory, last_unmuted: Revision | None) -> datetime:
    revisions = memory.revisions.order_by("version")
    if last_unmuted:
        revisions = revisions.filter(version__gt=last_unmuted.version)
    muting = revisions.first()
    if muting is None:
        return memory.created_at
    return muting.created_at


def _arrived_while_muted(
    memory: Memory, content: str, last_unmuted: Revision | None
) -> list[Memory]:
    """The user's facts on the same subject that came since the muting, oldest first."""
    muted_at = _muted_at(memory, last_unmuted)
    arrived = [
        fact
        for fact in _related_to(memory, content)
        if max(fact.stated_at, fact.created_at) >= muted_at and not _is_doubtful(fact)
    ]
    return sorted(arrived, key=lambda fact: fact.stated_at)
