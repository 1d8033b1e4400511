"""What clients and staff do to memories: add, correct, settle a conflict, delete."""

import re
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import Project
from memoryhub.accounts.users import ensure_user, lock_owner, lock_user
from memoryhub.agents.versions import VARIABLE_NAME, find_agent
from memoryhub.audit import log as audit
from memoryhub.conversations.models import ContextItem
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.memories import indexing, records, retractions
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.text import masking
from memoryhub.text.dates import event_date
from memoryhub.text.terms import canonical

Status = Memory.Status
CHOICES = {
    "read_mode": Memory.ReadMode.values,
    "access": Memory.Access.values,
    "status": Status.values,
}


def checked_fields(project: Project, fields: dict[str, Any]) -> dict[str, Any]:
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
            f"The limit is {limits.TAGS_PER_MEMORY} tags of 1 to {limits.TAG_LENGTH} characters.",
            field="tags",
        )
    rewrite = masking.by_rules(project.masking_rules)
    masked = {
        name: masking.rewrite_json(fields[name], rewrite)
        for name in ("content", "description", "metadata", "reason", "tags")
        if name in fields
    }
    if tags:
        masked["tags"] = list(dict.fromkeys(masked["tags"]))
    return fields | masked


def _require_content(name: str, content: str) -> None:
    if not name and not content.strip():
        raise Invalid(
            "content is empty. Only a variable, which has a name, may be empty.",
            field="content",
        )


def _locked(actor: Actor, memory: Memory) -> Memory:
    actor.require(Permission.WRITE, memory.user)
    lock_owner(memory.project_id, memory.user_id)
    found = Memory.objects.filter(project=actor.project, pk=memory.pk).select_related(
        "project", "user", "agent"
    )
    if current := found.defer("vector").first():
        return current
    raise NotFound("This memory was deleted in the meantime.")


@transaction.atomic
def add_memory(
    actor: Actor,
    *,
    content: str,
    user_id: str | None = None,
    agent_name: str | None = None,
    name: str = "",
    warnings: list[str] | None = None,
    **fields: Any,
) -> tuple[Memory, bool]:
    """The same name or the same statement again is the same memory. Also says whether it is new."""
    fields = checked_fields(actor.project, {"content": content, "name": name, **fields})
    _require_content(name, content)
    user = lock_user(ensure_user(actor, user_id).pk) if user_id is not None else None
    actor.require(Permission.WRITE, user)
    lock_owner(actor.project.pk, user.pk if user else None)
    scope = Scope(
        actor.project,
        user,
        find_agent(actor.project, agent_name) if agent_name else None,
    )
    memory = records.find_same(scope, name=name, content=fields["content"])
    if memory is None:
        memory = records.create(scope, author=actor.name, warnings=warnings, **fields)
        audit.record(actor, "memory.add", memory.public_id, user=user)
        return memory, True
    if not name:
        del fields["content"]
        fields["tags"] = list(dict.fromkeys(memory.tags + fields.get("tags", [])))
    if memory.status != Status.MUTED:
        fields["status"] = Status.ACTIVE
    return edit_memory(actor, memory, warnings=warnings, **fields), False


def _refuse_duplicate(memory: Memory, name: str, content: str) -> None:
    twin = records.find_same(
        Scope(memory.project, memory.user, memory.agent), name=name, content=content
    )
    if twin is None or twin.pk == memory.pk:
        return
    if name or twin.status != Status.SUPERSEDED:
        raise Conflict(
            f"Memory {twin.public_id} already has this {'name' if name else 'text'}. "
            "Edit or delete that one.",
            field="name" if name else "content",
            code="duplicate",
        )
    # Correcting a wrong update back to what held before: the old row gives way.
    twin.sources.exclude(message__in=memory.sources.values("message")).update(
        memory=memory
    )
    retractions.reinstate(twin, [Retraction.Kind.SUPERSEDED])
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
    warnings: list[str] | None = None,
    **changes: Any,
) -> Memory:
    """Changes only the fields given. `reason` goes into the revision."""
    changes = checked_fields(actor.project, changes)
    reason = changes.pop("reason", "")
    memory = _locked(actor, memory)
    if expected_version not in (None, memory.version):
        raise Conflict(
            f"Someone changed this memory while you were editing: it is now at version {memory.version}.",
            field="version",
        )
    name, content = (
        changes.get("name", memory.name),
        changes.get("content", memory.content),
    )
    _require_content(name, content)
    if canonical(content) != canonical(memory.content):
        retractions.retract(memory, Retraction.Kind.CORRECTED)
        changes |= {
            "stated_at": timezone.now(),
            "event_date": event_date(content, memory.stated_at.date()),
        }
        changes["conflicts_with"] = None
    _refuse_duplicate(memory, name, content)
    if "content" in changes and memory.origin == Memory.Origin.DEFAULT:
        changes["origin"] = Memory.Origin.GIVEN
    if changes.get("status", memory.status) != memory.status:
        _apply_status(actor, memory, changes)
    if changed := records.revise(
        memory, author=actor.name, reason=reason, warnings=warnings, **changes
    ):
        audit.record(
            actor,
            "memory.edit",
            memory.public_id,
            user=memory.user,
            fields=changed,
            version=memory.version,
        )
    return memory


def _apply_status(actor: Actor, memory: Memory, changes: dict[str, Any]) -> None:
    now = timezone.now()
    if changes["status"] == Status.SUPERSEDED:
        changes["superseded_at"] = now
    elif changes["status"] == Status.ACTIVE and memory.status != Status.MUTED:
        changes["stated_at"] = now
        for rival in records.contradicted_by(
            memory, changes.get("content", memory.content)
        ):
            records.supersede(rival, by=memory, at=now, author=actor.name)


@transaction.atomic
def settle_conflict(actor: Actor, memory: Memory, *, keep: str) -> None:
    """`keep` is `newer`, `older` or `both`. The one that isn't kept is superseded, not deleted."""
    newer = _locked(actor, memory)
    older = newer.conflicts_with
    if older is None:
        raise Conflict("A colleague has already decided this one.")
    if keep not in ("newer", "older", "both"):
        raise Invalid("keep must be newer, older or both.", field="keep")
    records.revise(newer, author=actor.name, reason="Reviewed", conflicts_with=None)
    if keep != "both":
        kept, dropped = (newer, older) if keep == "newer" else (older, newer)
        records.supersede(
            dropped, by=kept, at=timezone.now(), author=actor.name, reason="Reviewed"
        )
    audit.record(actor, "memory.review", newer.public_id, user=newer.user, keep=[keep])


@transaction.atomic
def delete_memory(
    actor: Actor, memory: Memory, warnings: list[str] | None = None
) -> None:
    memory = _locked(actor, memory)
    records.remove(memory, warnings=warnings)
    audit.record(actor, "memory.delete", memory.public_id, user=memory.user)
