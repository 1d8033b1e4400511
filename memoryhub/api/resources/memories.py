"""Routes that list, add, correct and delete memories, and list their revisions."""

from datetime import date, datetime
from typing import TypedDict

from django.db.models import QuerySet

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.records import (
    Deleted,
    Json,
    MemoryOut,
    memory_out,
    with_relations,
)
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.core.errors import Invalid
from memoryhub.memories import editing
from memoryhub.memories.models import Memory, Revision
from memoryhub.memories.scopes import find_memory, memories_for
from memoryhub.privacy.deletion import delete_all
from memoryhub.recall.filters import check_times

LOOKUPS = {
    "agent": "agent__name",
    "content": "content__icontains",
    "description": "description__icontains",
    "name": "name",
    "read_mode": "read_mode",
    "access": "access",
    "since": "stated_at__gte",
    "until": "stated_at__lt",
}


class MemoryFilter(Shape):
    user_id = fields.UserId()
    agent = fields.agent_name()
    name = fields.Text(allow_blank=False)
    content = fields.Text(
        allow_blank=False, max_length=8000, help_text="Text that the content contains"
    )
    description = fields.Text(allow_blank=False, max_length=8000)
    tags = fields.Items(
        child=fields.Text(allow_blank=False), max_length=50, help_text="All of these"
    )
    metadata = fields.MetadataFilter()
    read_mode = fields.Choice(Memory.ReadMode.values)
    access = fields.Choice(Memory.Access.values)
    status = fields.Choice(
        [*Memory.Status.values, "all"],
        help_text="Lists default to active, deletes to all",
    )


class MemoryQuery(MemoryFilter, fields.Paged):
    since = fields.Moment(help_text="Only those with a `stated_at` at or after this")
    until = fields.Moment(help_text="Only those with a `stated_at` before this")


class MemoryFields(Shape):
    content = fields.Text()
    name = fields.Text(help_text="Makes it a variable")
    description = fields.Text()
    tags = fields.Items(child=fields.Text())
    metadata = fields.JsonObject()
    read_mode = fields.Choice(Memory.ReadMode.values)
    access = fields.Choice(Memory.Access.values)
    in_profile = fields.Flag(
        allow_null=True,
        help_text="True pins it to the profile, false keeps it out, null is automatic",
    )
    until = fields.Day(
        allow_null=True,
        help_text="The day on which it stops being current. It deletes nothing",
    )
    expires_at = fields.Moment(allow_null=True)


class NewMemory(MemoryFields):
    example = {"user_id": "alice", "content": "Prefers window seats"}

    content = fields.Text(required=True)
    user_id = fields.UserId()
    agent = fields.agent_name()


class MemoryChange(MemoryFields):
    example = {"content": "Prefers aisle seats", "reason": "She said so"}

    status = fields.Choice(Memory.Status.values)
    reason = fields.Text(help_text="Kept with the revision")
    version = fields.Count()


def _matching(call: Call, default_status: str) -> QuerySet[Memory]:
    check_times(call.query.get("since"), call.query.get("until"))
    found = memories_for(call.actor, call.query.get("user_id"))
    for name, lookup in LOOKUPS.items():
        if name in call.query:
            found = found.filter(**{lookup: call.query[name]})
    for tag in call.query.get("tags", []):
        found = found.filter(tags__has_item=tag)
    for entry in call.query.get("metadata", {}).items():
        found = found.filter(metadata__has_entry=entry)
    status = call.query.get("status", default_status)
    if status != "all":
        found = found.filter(status=status)
    return found


def _show(call: Call, memory_id: str) -> MemoryOut:
    # Not through memories_for, which hides one that was just given a past expiry.
    named = call.actor.project.memories.filter(public_id=memory_id).defer("vector")
    memory = with_relations(named).first()
    # If it is gone, find_memory raises the usual 404.
    return memory_out(memory or find_memory(call.actor, memory_id))


class Memories(Endpoint):
    @operation(
        "List memories",
        needs=Permission.READ,
        query=MemoryQuery,
        returns=list_of(MemoryOut),
    )
    def get(self, call: Call) -> Json:
        return call.page(with_relations(_matching(call, "active")), ["-id"], memory_out)

    @operation(
        "Add a memory",
        needs=Permission.WRITE,
        body=NewMemory,
        returns=MemoryOut,
        statuses=[201, 200],
    )
    def post(self, call: Call) -> MemoryOut:
        def add() -> Refs:
            agent = call.data.pop("agent", None)
            memory, new = editing.add_memory(call.actor, agent_name=agent, **call.data)
            return {"memory": memory.public_id, "status": 201 if new else 200}

        refs = once(call, add)
        call.status = refs["status"]
        return _show(call, refs["memory"])

    @operation(
        "Delete matching memories",
        needs=Permission.WRITE,
        query=MemoryFilter,
        returns=Deleted,
    )
    def delete(self, call: Call) -> Deleted:
        if not any(name != "status" for name in call.query):
            raise Invalid(
                "Give a filter, such as user_id or tags. Nothing was deleted."
            )
        return {"deleted": delete_all(call.actor, _matching(call, "all"))}


class OneMemory(Endpoint):
    @operation("Get a memory", needs=Permission.READ, returns=MemoryOut)
    def get(self, call: Call, memory_id: str) -> MemoryOut:
        return _show(call, find_memory(call.actor, memory_id).public_id)

    @operation(
        "Correct a memory", needs=Permission.WRITE, body=MemoryChange, returns=MemoryOut
    )
    def patch(self, call: Call, memory_id: str) -> MemoryOut:
        memory = find_memory(call.actor, memory_id)
        version = call.data.pop("version", None)
        editing.edit_memory(call.actor, memory, expected_version=version, **call.data)
        return _show(call, memory_id)

    @operation("Delete a memory", needs=Permission.WRITE, statuses=[204])
    def delete(self, call: Call, memory_id: str) -> None:
        editing.delete_memory(call.actor, find_memory(call.actor, memory_id))


class RevisionOut(TypedDict):
    version: int
    content: str
    status: str
    until: date | None
    changed: list[str]
    reason: str
    author: str
    created_at: datetime


def _revision_out(revision: Revision) -> Json:
    return {name: getattr(revision, name) for name in RevisionOut.__annotations__}


class Revisions(Endpoint):
    @operation(
        "List revisions",
        needs=Permission.READ,
        query=fields.Paged,
        returns=list_of(RevisionOut),
    )
    def get(self, call: Call, memory_id: str) -> Json:
        revisions = find_memory(call.actor, memory_id).revisions.all()
        return call.page(revisions, ["version"], _revision_out)
