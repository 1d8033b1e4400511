"""What clients and staff do to memories: add, correct, settle a conflict, delete."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import LockedOwner, lock_owner, lock_user
from memoryhub.accounts.users import ensure_user
from memoryhub.agents.versions import find_agent
from memoryhub.audit import log as audit
from memoryhub.conversations.contexts import move_refs
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.language.registry import current_language
from memoryhub.memories import indexing, records, retractions, statuses
from memoryhub.memories.checks import checked_fields, require_content
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.text.terms import canonical

Status = Memory.Status


class Duplicate(Conflict):
    """Another memory of the same user and agent has this name or text."""

    code = "duplicate"

    def __init__(self, existing: Memory) -> None:
        if existing.name:
            shared = "name"
            field = "name"
        else:
            shared = "text"
            field = "content"
        super().__init__(
            f"Memory {existing.public_id} already has this {shared}. "
            "Edit or delete that one.",
            field=field,
        )
        self.existing = existing


def _locked(actor: Actor, memory: Memory) -> tuple[LockedOwner, Memory]:
    """Locks the memory's owner, and reads the memory again."""
    actor.require(Permission.WRITE, memory.user)
    owner = lock_owner(memory.project_id, memory.user_id)
    rows = Memory.objects.select_related("project", "user", "agent").defer("vector")
    current = rows.filter(project=actor.project, pk=memory.pk).first()
    if current is None:
        raise NotFound("This memory was deleted in the meantime.")
    return owner, current


def _locked_scope(
    actor: Actor, user_id: str | None, agent_name: str | None
) -> tuple[LockedOwner, Scope]:
    """Locks the user, who is created if new, or the project for a shared memory."""
    user = None
    if user_id is not None:
        user = lock_user(ensure_user(actor, user_id).pk)
    actor.require(Permission.WRITE, user)
    owner = user or lock_owner(actor.project.pk, None)
    agent = None
    if agent_name:
        agent = find_agent(actor.project, agent_name)
    return owner, Scope(actor.project, user, agent)


def _create(
    actor: Actor,
    owner: LockedOwner,
    scope: Scope,
    fields: dict[str, Any],
) -> Memory:
    memory = records.create(owner, scope, author=actor.name, **fields)
    audit.record(actor, "memory.add", memory.public_id, user=scope.user)
    return memory


@transaction.atomic
def add_new_memory(
    actor: Actor,
    *,
    content: str,
    user_id: str | None = None,
    agent_name: str | None = None,
    name: str = "",
    **fields: Any,
) -> Memory:
    """Adds a memory. If its name or statement exists, raises `Duplicate` instead."""
    fields = checked_fields(actor.project, {"content": content, "name": name, **fields})
    require_content(name, content)
    owner, scope = _locked_scope(actor, user_id, agent_name)
    existing = records.find_same(owner, scope, name=name, content=fields["content"])
    if existing is not None:
        raise Duplicate(existing)
    return _create(actor, owner, scope, fields)


@transaction.atomic
def add_memory(
    actor: Actor,
    *,
    content: str,
    user_id: str | None = None,
    agent_name: str | None = None,
    name: str = "",
    **fields: Any,
) -> tuple[Memory, bool]:
    """Adds a memory, or sets the given fields of the one with this name or statement.

    Also says whether it is new.
    """
    fields = checked_fields(actor.project, {"content": content, "name": name, **fields})
    require_content(name, content)
    owner, scope = _locked_scope(actor, user_id, agent_name)
    memory = records.find_same(owner, scope, name=name, content=fields["content"])
    if memory is None:
        return _create(actor, owner, scope, fields), True
    if not name:
        # The same statement again: its wording stays, and its tags are added to.
        del fields["content"]
        fields["tags"] = list(dict.fromkeys(memory.tags + fields.get("tags", [])))
    if memory.has_ended:
        # Given again, it holds again.
        fields.setdefault("until", None)
    if memory.status != Status.MUTED:
        fields["status"] = Status.ACTIVE
    return edit_memory(actor, memory, **fields), False


def _make_room(owner: LockedOwner, memory: Memory, name: str, content: str) -> None:
    """Makes sure that no other memory has the name or text that this one is to have.

    Raises `Duplicate` if one does, unless it is a superseded fact. That happens when a
    wrong update is corrected back to what held before, and the old fact gives way.
    """
    scope = Scope(memory.project, memory.user, memory.agent)
    twin = records.find_same(owner, scope, name=name, content=content)
    if twin is None or twin.pk == memory.pk:
        return
    if name or twin.status != Status.SUPERSEDED:
        raise Duplicate(twin)
    further_sources = twin.sources.exclude(message__in=memory.sources.values("message"))
    further_sources.update(memory=memory)
    retractions.reinstate(owner, twin, [Retraction.Kind.SUPERSEDED])
    indexing.remove_from_store(twin)
    move_refs(twin.public_id, memory.public_id)
    records.announce(owner, twin, "deleted")
    twin.delete()


@transaction.atomic
def edit_memory(
    actor: Actor,
    memory: Memory,
    *,
    expected_version: int | None = None,
    **changes: Any,
) -> Memory:
    """Changes only the fields given. `reason` goes into the revision, even alone.

    Setting a muted memory active unmutes it: it takes the status that it would have
    had unmuted, which may be superseded or pending.
    """
    changes = checked_fields(actor.project, changes)
    reason = changes.pop("reason", "")
    owner, memory = _locked(actor, memory)
    if expected_version not in (None, memory.version):
        raise Conflict(
            "Someone changed this memory while you were editing: "
            f"it is now at version {memory.version}.",
            field="version",
        )
    name = changes.get("name", memory.name)
    content = changes.get("content", memory.content)
    require_content(name, content)

    is_correction = canonical(content) != canonical(memory.content)
    if is_correction:
        records.correct_copies(owner, memory, content, author=actor.name)
        retractions.retract(owner, [memory], Retraction.Kind.CORRECTED)
        dates = current_language().dates
        changes |= {
            "stated_at": timezone.now(),
            "event_date": dates.event_date(content, memory.stated_on),
            "conflicts_with": None,
        }
    _make_room(owner, memory, name, content)
    if "content" in changes and memory.origin == Memory.Origin.DEFAULT:
        changes["origin"] = Memory.Origin.GIVEN

    old_status = memory.status
    if changes.get("status", old_status) != old_status:
        move = statuses.plan(memory, changes)
        changes |= move.changes
        for rival in move.replaced:
            _supersede(actor, owner, rival, by=memory)

    changed = records.revise(owner, memory, author=actor.name, reason=reason, **changes)
    if reason and not changed:
        changed = records.add_reason(owner, memory, author=actor.name, reason=reason)
    if changed:
        _audit_edit(actor, memory, changed, old_status)
    return memory


def _audit_edit(
    actor: Actor, memory: Memory, changed: list[str], old_status: str
) -> None:
    details: dict[str, Any] = {"fields": changed, "version": memory.version}
    if memory.status != old_status:
        details["status"] = [old_status, memory.status]
    audit.record(actor, "memory.edit", memory.public_id, user=memory.user, **details)


def _supersede(
    actor: Actor, owner: LockedOwner, memory: Memory, *, by: Memory, reason: str = ""
) -> None:
    old_status = memory.status
    records.supersede(
        owner, memory, by=by, at=timezone.now(), author=actor.name, reason=reason
    )
    _audit_edit(actor, memory, ["status"], old_status)


@transaction.atomic
def settle_conflict(actor: Actor, memory: Memory, *, keep: str) -> None:
    """Keeps the `newer` fact, the `older` or `both`. The other is superseded."""
    owner, newer = _locked(actor, memory)
    older = newer.conflicts_with
    if older is None:
        raise Conflict("A colleague has already decided this one.")
    if keep not in ("newer", "older", "both"):
        raise Invalid("keep must be newer, older or both.", field="keep")
    records.revise(
        owner, newer, author=actor.name, reason="Reviewed", conflicts_with=None
    )
    if keep == "newer":
        _supersede(actor, owner, older, by=newer, reason="Reviewed")
    elif keep == "older":
        _supersede(actor, owner, newer, by=older, reason="Reviewed")
    audit.record(actor, "memory.review", newer.public_id, user=newer.user, keep=[keep])


@transaction.atomic
def delete_memory(actor: Actor, memory: Memory) -> None:
    owner, memory = _locked(actor, memory)
    records.remove(owner, [memory])
    audit.record(actor, "memory.delete", memory.public_id, user=memory.user)
