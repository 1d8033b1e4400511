"""The ways in which a memory's row changes. Callers hold the owner's lock and have checked the right."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.conversations.contexts import scrub_refs
from memoryhub.conversations.models import Message
from memoryhub.memories import indexing, retractions
from memoryhub.memories.models import Memory, Retraction, Revision, Source
from memoryhub.memories.scopes import Scope
from memoryhub.text.claims import claim_of
from memoryhub.text.terms import encode_terms, index_terms

Status = Memory.Status
Kind = Retraction.Kind
SEARCHED = {"content", "name", "description", "tags"}
DERIVED = ["digest", "slot", "terms", "embedding_model", "stored_in", "vector"]


def derive_from_text(memory: Memory) -> None:
    memory.digest = retractions.statement_digest(memory.content)
    memory.slot = "" if memory.name else claim_of(memory.content).slot
    memory.terms = encode_terms(
        index_terms(" ".join([indexing.embedded_text(memory), *memory.tags]))
    )


def derive(memory: Memory, warnings: list[str] | None = None) -> None:
    """Recomputes what follows from the text. The vector comes once the change is committed."""
    derive_from_text(memory)
    if memory.stored_in:
        indexing.remove_from_store(memory, warnings)
    memory.vector, memory.embedding_model, memory.stored_in = None, "", ""
    transaction.on_commit(partial(indexing.index, memory, warnings))


def _add_revision(memory: Memory, author: str, reason: str, changed: list[str]) -> None:
    Revision.objects.create(
        memory=memory,
        version=memory.version,
        content=memory.content,
        status=memory.status,
        changed=changed,
        reason=reason,
        author=author,
    )


def find_same(scope: Scope, *, name: str, content: str) -> Memory | None:
    same = (
        {"name": name}
        if name
        else {"name": "", "digest": retractions.statement_digest(content)}
    )
    memory = scope.exactly().filter(**same).first()
    if memory and memory.expires_at and memory.expires_at <= timezone.now():
        remove(memory)
        return None
    return memory


def contradicted_by(memory: Memory, content: str) -> list[Memory]:
    """The user's active facts that can't hold beside this one, were it to say `content`."""
    if memory.name or memory.user_id is None:
        return []
    claim = claim_of(content)
    peers = Memory.objects.filter(
        user=memory.user_id,
        agent=memory.agent_id,
        slot=claim.slot,
        status=Status.ACTIVE,
    )
    return [
        peer
        for peer in peers.exclude(pk=memory.pk).defer("vector")
        if claim.replaces(claim_of(peer.content))
    ]


def create(
    scope: Scope, *, author: str, warnings: list[str] | None = None, **fields: Any
) -> Memory:
    memory = Memory(project=scope.project, user=scope.user, agent=scope.agent, **fields)
    derive(memory, warnings)
    memory.save()
    _add_revision(memory, author, "", [])
    return memory


def _withholding(memory: Memory) -> Kind | None:
    if memory.status == Status.MUTED or memory.access == Memory.Access.WRITE:
        return Kind.MUTED
    return Kind.SUPERSEDED if memory.status == Status.SUPERSEDED else None


def revise(
    memory: Memory,
    *,
    author: str,
    reason: str = "",
    warnings: list[str] | None = None,
    **values: Any,
) -> list[str]:
    """Makes a new version if anything differs, and returns the names of what did."""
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
    if searched := bool(SEARCHED.intersection(changed)):
        derive(memory, warnings)
    memory.save(
        update_fields=[
            *changed,
            "version",
            "updated_at",
            *(DERIVED if searched else []),
        ]
    )
    _add_revision(memory, author, reason, changed)
    if _withholding(memory) != withheld_before:
        retractions.reinstate(memory, [Kind.MUTED, Kind.SUPERSEDED])
        if kind := _withholding(memory):
            retractions.retract(memory, kind)
    return changed


def supersede(
    memory: Memory, *, by: Memory | None, at: datetime, author: str, reason: str = ""
) -> None:
    changes = {
        "status": Status.SUPERSEDED,
        "superseded_by": by,
        "superseded_at": at,
        "conflicts_with": None,
    }
    revise(memory, author=author, reason=reason, warnings=None, **changes)


def cite(memory: Memory, message: Message, sentence: str) -> None:
    _, created = Source.objects.get_or_create(
        memory=memory, message=message, defaults={"sentence": sentence}
    )
    if created and (kind := _withholding(memory)):
        retractions.reinstate(memory, [kind])
        retractions.retract(memory, kind)


def remove(
    memory: Memory, *, also: Collection[Message] = (), warnings: list[str] | None = None
) -> None:
    """Deletes it with its revisions, and scrubs it from prompts. `also` are more messages that state it."""
    retractions.retract(memory, Kind.DELETED, also=also)
    scrub_refs([memory.public_id])
    indexing.remove_from_store(memory, warnings)
    Memory.objects.filter(pk=memory.pk).delete()
