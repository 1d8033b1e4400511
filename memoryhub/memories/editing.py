"""What clients and staff do to memories: add, correct, settle a conflict, delete."""

import re
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import LockedOwner, lock_owner, lock_user
from memoryhub.accounts.models import Project
from memoryhub.accounts.users import ensure_user
from memoryhub.agents.versions import VARIABLE_NAME, find_agent
from memoryhub.audit import log as audit
from memoryhub.conversations.models import ContextItem
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.language.registry import current_language
from memoryhub.memories import indexing, records, retractions, statuses
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.ownership import intake
from memoryhub.text.terms import canonical

Status = Memory.Status
CHOICES = {
    "read_mode": Memory.ReadMode.values,
    "access": Memory.Access.values,
    "status": Status.values,
}


class Duplicate(Conflict):
    """Another memory of the same user and agent has this name or text."""

    code = "duplicate"

    def __init__(self, existing: Memory) -> None:
        shared = "name" if existing.name else "text"
        super().__init__(
            f"Memory {existing.public_id} already has this {shared}. "
            "Edit or delete that one.",
            field="name" if existing.name else "content",
        )
        self.existing = existing


def checked_fields(project: Project, fields: dict[str, Any]) -> dict[str, Any]:
    """Refuses values that a memory can't have, and gives the rest as they are stored."""
    for name in ("content", "description", "reason"):
        limits.check_size(fields.get(name, ""), limits.MEMORY_BYTES, field=name)
    limits.check_metadata(fields.get("metadata", {}))
    if fields.get("name") and not re.fullmatch(VARIABLE_NAME, fields["name"]):
        raise Invalid(
            "name starts with a letter and has at most 100 letters, digits, _, . or -.",
            field="name",
        )
    for name, allowed in CHOICES.items():
        if name in fields and fields[name] not in allowed:
            raise Invalid(f"{name} must be one of: {', '.join(allowed)}.", field=name)
    tags = fields.get("tags", [])
    if len(tags) > limits.TAGS_PER_MEMORY or not all(
        0 < len(tag) <= limits.TAG_LENGTH for tag in tags
    ):
        raise Invalid(
            f"The limit is {limits.TAGS_PER_MEMORY} tags "
            f"of 1 to {limits.TAG_LENGTH} characters.",
            field="tags",
        )
    if tags:
        fields = fields | {"tags": list(dict.fromkeys(tags))}
    # Early, since a memory is compared with others by its stored text.
    return intake.masked(Memory, project.masking_rules, fields)


def _require_content(name: str, content: str) -> None:
    if not name and not content.strip():
        raise Invalid(
            "content is empty. Only a variable, which has a name, may be empty.",
            field="content",
        )


def _locked(actor: Actor, memory: Memory) -> tuple[LockedOwner, Memory]:
    """Locks the memory's owner, and reads the memory again."""
    actor.require(Permission.WRITE, memory.user)
    owner = lock_owner(memory.project_id, memory.user_id)
    found = Memory.objects.filter(project=actor.project, pk=memory.pk).select_related(
        "project", "user", "agent"
    )
    if current := found.defer("vector").first():
        return owner, current
    raise NotFound("This memory was deleted in the meantime.")


def _locked_scope(
    actor: Actor, user_id: str | None, agent_name: str | None
) -> tuple[LockedOwner, Scope]:
    user = None
    if user_id is not None:
        user = lock_user(ensure_user(actor, user_id).pk)
    actor.require(Permission.WRITE, user)
    owner = user or lock_owner(actor.project.pk, None)
    agent = find_agent(actor.project, agent_name) if agent_name else None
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
    _require_content(name, content)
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
    _require_content(name, content)
    owner, scope = _locked_scope(actor, user_id, agent_name)
    memory = records.find_same(owner, scope, name=name, content=fields["content"])
    if memory is None:
        return _create(actor, owner, scope, fields), True
    if not name:
        del fields["content"]
        fields["tags"] = list(dict.fromkeys(memory.tags + fields.get("tags", [])))
    if memory.status != Status.MUTED:
        fields["status"] = Status.ACTIVE
    return edit_memory(actor, memory, **fields), False


def _refuse_duplicate(
    owner: LockedOwner, memory: Memory, name: str, content: str
) -> None:
    twin = records.find_same(
        owner,
        Scope(memory.project, memory.user, memory.agent),
        name=name,
        content=content,
    )
    if twin is None or twin.pk == memory.pk:
        return
    if name or twin.status != Status.SUPERSEDED:
        raise Duplicate(twin)
    # Correcting a wrong update back to what held before: the old row gives way.
    twin.sources.exclude(message__in=memory.sources.values("message")).update(
        memory=memory
    )
    retractions.reinstate(owner, twin, [Retraction.Kind.SUPERSEDED])
    indexing.remove_from_store(twin)
    ContextItem.objects.filter(ref=twin.public_id).update(
        ref=memory.public_id, version=None
    )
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
    _require_content(name, content)
    if canonical(content) != canonical(memory.content):
        records.correct_copies(owner, memory, content, author=actor.name)
        retractions.retract(owner, [memory], Retraction.Kind.CORRECTED)
        changes |= {
            "stated_at": timezone.now(),
            "event_date": current_language().dates.event_date(
                content, memory.stated_at.date()
            ),
            "conflicts_with": None,
        }
    _refuse_duplicate(owner, memory, name, content)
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
