"""Creates, revises and deletes memories. Callers have checked the right to do it."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.locks import LockedOwner, covers
from memoryhub.accounts.models import EndUser
from memoryhub.conversations.contexts import DELETED, copy_out_refs, scrub_refs
from memoryhub.conversations.models import Message
from memoryhub.core import time_zones
from memoryhub.core.database import batches
from memoryhub.language.registry import current_language
from memoryhub.memories import copies, indexing, retractions
from memoryhub.memories.models import Memory, Retraction, Revision, Source
from memoryhub.memories.scopes import Scope
from memoryhub.ownership import intake, quotations
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.text.terms import encode_terms, index_terms
from memoryhub.webhooks.models import Event
from memoryhub.webhooks.outbox import emit

Status = Memory.Status
Kind = Retraction.Kind
# A change to a searched field makes the derived ones out of date.
SEARCHED = {"content", "name", "description", "tags"}
DERIVED = ["digest", "slot", "terms", "embedding_model", "stored_in", "vector"]


def derive_from_text(memory: Memory) -> None:
    """Masks the text, and sets the digest, slot and terms from it. Saves nothing."""
    intake.admit(memory)
    memory.digest = retractions.statement_digest(memory.content)
    if memory.name:
        memory.slot = ""
    else:
        memory.slot = current_language().facts.claim_of(memory.content).slot
    searched = " ".join([indexing.embedded_text(memory), *memory.tags])
    memory.terms = encode_terms(index_terms(searched))


def _derive(memory: Memory) -> None:
    """Recomputes what follows from the text. The vector comes after the commit.

    A new memory may bring the vector of its content, which serves unless it is masked.
    """
    given = memory.content
    derive_from_text(memory)
    if memory.stored_in:
        indexing.remove_from_store(memory)
    is_new = memory.pk is None
    if is_new and memory.vector is not None and indexing.embedded_text(memory) == given:
        memory.embedding_model = embedder().label
    else:
        memory.vector = None
        memory.embedding_model = ""
    memory.stored_in = ""
    transaction.on_commit(partial(indexing.index, memory))


def announce(owner: LockedOwner, memory: Memory, change: str) -> None:
    """Tells webhooks that a memory was "added", "edited" or "deleted"."""
    emit(
        Event.MEMORY_CHANGED,
        memory.project_id,
        ("memory", memory.public_id),
        user=owner if isinstance(owner, EndUser) else None,
        memory_id=memory.public_id,
        change=change,
        version=memory.version,
        status=memory.status,
    )


def _add_revision(memory: Memory, author: str, reason: str, changed: list[str]) -> None:
    Revision.objects.create(
        memory=memory,
        version=memory.version,
        content=memory.content,
        status=memory.status,
        until=memory.until,
        changed=changed,
        reason=reason,
        author=author,
    )


def same_as(scope: Scope, *, name: str, content: str) -> Memory | None:
    """The scope's memory with this name, or with this statement if no name is given.

    It may have expired.
    """
    if name:
        return scope.exactly().filter(name=name).first()
    stored = intake.masked(Memory, scope.project.masking_rules, {"content": content})
    # As given too, since the memory may be older than the masking rule.
    for text in dict.fromkeys([stored["content"], content]):
        digest = retractions.statement_digest(text)
        memory = scope.exactly().filter(name="", digest=digest).first()
        if memory:
            return memory
    return None


def find_same(
    owner: LockedOwner, scope: Scope, *, name: str, content: str
) -> Memory | None:
    """As `same_as`, but an expired one is removed, to make room for a new one."""
    memory = same_as(scope, name=name, content=content)
    if memory and memory.has_expired:
        remove(owner, [memory])
        return None
    return memory


def create(
    owner: LockedOwner,
    scope: Scope,
    *,
    author: str,
    **fields: Any,
) -> Memory:
    memory = Memory(project=scope.project, user=scope.user, agent=scope.agent, **fields)
    assert covers(owner, memory.user_id)
    if "utc_offset" not in fields:
        zone = time_zones.named_or_default(scope.user.time_zone if scope.user else "")
        memory.utc_offset = time_zones.offset_of(memory.stated_at.astimezone(zone))
    _derive(memory)
    memory.save()
    _add_revision(memory, author, reason="", changed=[])
    announce(owner, memory, "added")
    return memory


def _withholding(memory: Memory) -> Kind | None:
    """Why the messages behind this memory are kept out of recall, if they are."""
    if memory.status == Status.MUTED or memory.access == Memory.Access.WRITE:
        return Kind.MUTED
    if memory.status == Status.SUPERSEDED:
        return Kind.SUPERSEDED
    return None


def revise(
    owner: LockedOwner,
    memory: Memory,
    *,
    author: str,
    reason: str = "",
    **values: Any,
) -> list[str]:
    """Makes a new version if anything differs, and returns the names of what did."""
    assert covers(owner, memory.user_id)
    # A muted memory keeps its successor, for when it is unmuted.
    if values.get("status") in (Status.ACTIVE, Status.PENDING):
        values |= {"superseded_by": None, "superseded_at": None}
    changed = [name for name, value in values.items() if getattr(memory, name) != value]
    if not changed:
        return []
    withheld_before = _withholding(memory)
    for name in changed:
        setattr(memory, name, values[name])
    memory.version += 1
    memory.updated_at = timezone.now()
    saved = [*changed, "version", "updated_at"]
    if SEARCHED.intersection(changed):
        _derive(memory)
        saved += [*DERIVED, *Memory.ownership.text]
        # Prompts have a copy of a shared memory from the start.
        if memory.user_id:
            copy_out_refs([memory.public_id])
    memory.save(update_fields=saved)
    _add_revision(memory, author, reason, changed)
    announce(owner, memory, "edited")

    withheld_now = _withholding(memory)
    if withheld_now != withheld_before:
        retractions.reinstate(owner, memory, [Kind.MUTED, Kind.SUPERSEDED])
        if withheld_now:
            retractions.retract(owner, [memory], withheld_now)
    return changed


def add_reason(
    owner: LockedOwner, memory: Memory, *, author: str, reason: str
) -> list[str]:
    """Makes a version that holds only a reason, unless the latest already gives it."""
    assert covers(owner, memory.user_id)
    if memory.revisions.filter(version=memory.version, reason=reason).exists():
        return []
    memory.version += 1
    memory.updated_at = timezone.now()
    memory.save(update_fields=["version", "updated_at"])
    _add_revision(memory, author, reason, ["reason"])
    announce(owner, memory, "edited")
    return ["reason"]


def supersede(
    owner: LockedOwner,
    memory: Memory,
    *,
    by: Memory | None,
    at: datetime,
    author: str,
    reason: str = "",
) -> None:
    revise(
        owner,
        memory,
        author=author,
        reason=reason,
        status=Status.SUPERSEDED,
        superseded_by=by,
        superseded_at=at,
        conflicts_with=None,
    )
    # Staff who pin a home address, or keep it out, mean the next one too.
    if by and by.in_profile is None and memory.in_profile is not None:
        revise(owner, by, author=author, in_profile=memory.in_profile)


def cite(owner: LockedOwner, memory: Memory, message: Message, sentence: str) -> None:
    """Records that this sentence of the message states the memory."""
    if Source.objects.filter(memory=memory, message=message).exists():
        return
    Source.objects.create(memory=memory, message=message, sentence=sentence)
    kind = _withholding(memory)
    if kind:
        # Retracted afresh, so that the new source is withheld too.
        retractions.reinstate(owner, memory, [kind])
        retractions.retract(owner, [memory], kind)


def _follow_in_quotations(owner: LockedOwner, replacements: dict[str, str]) -> None:
    # A test user's scenarios are the team's own work, and quote no customer.
    if isinstance(owner, EndUser) and not owner.is_test:
        quotations.follow(owner.pk, replacements)


def correct_copies(
    owner: LockedOwner, memory: Memory, content: str, *, author: str
) -> None:
    """Gives forks and scenarios the text that this memory is about to get."""
    _follow_in_quotations(owner, {memory.content: content})
    for sandbox_user, found in copies.of_memories(owner, [memory]):
        for copy in found:
            scope = Scope(memory.project, sandbox_user, copy.agent)
            twin = find_same(sandbox_user, scope, name=copy.name, content=content)
            if twin in (None, copy):
                retractions.retract(sandbox_user, [copy], Kind.CORRECTED)
                revise(sandbox_user, copy, author=author, content=content)
            else:
                # The sandbox user has the corrected text already.
                remove(sandbox_user, [copy])


def remove(
    owner: LockedOwner,
    memories: Collection[Memory],
    *,
    also: Collection[Message] = (),
) -> None:
    """Deletes memories with their revisions, from prompts and forks too.

    `also` are further messages that state them.
    """
    for batch in batches(memories):
        for sandbox_user, found in copies.of_memories(owner, batch):
            remove(sandbox_user, found)
        revisions = Revision.objects.filter(memory__in=batch)
        texts = revisions.values_list("content", flat=True)
        _follow_in_quotations(owner, dict.fromkeys(texts, DELETED))
        retractions.retract(owner, batch, Kind.DELETED, also=also)
        scrub_refs(memory.public_id for memory in batch)
        for memory in batch:
            indexing.remove_from_store(memory)
            announce(owner, memory, "deleted")
        pks = [memory.pk for memory in batch]
        Memory.objects.filter(pk__in=pks).only("pk").delete()
