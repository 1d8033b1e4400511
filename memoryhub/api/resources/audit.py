"""The route that reads the audit log."""

from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.resources.records import Json
from memoryhub.api.schema import list_of
from memoryhub.audit import log
from memoryhub.audit.models import AuditEntry


class AuditQuery(fields.Paged):
    user_id = fields.UserId(
        help_text="Matched by keyed digest, so it works after the user is erased"
    )
    action = fields.Text(
        allow_blank=False,
        help_text="Such as memory.edit, or memory for all of its actions",
    )
    actor = fields.Text(allow_blank=False)
    since = fields.Moment()
    until = fields.Moment()


class EntryOut(TypedDict):
    id: str
    created_at: datetime
    actor: str
    actor_kind: str
    action: str
    target: str
    subject: str
    details: Json
    request_id: str


def entry_out(entry: AuditEntry) -> EntryOut:
    return {
        "id": str(entry.pk),
        "created_at": entry.created_at,
        "actor": entry.actor_name,
        "actor_kind": entry.actor_kind,
        "action": entry.action,
        "target": entry.target,
        "subject": entry.subject,
        "details": entry.details,
        "request_id": entry.request_id,
    }


class Audit(Endpoint):
    @operation(
        "Read the audit log",
        needs=Permission.ADMINISTER,
        query=AuditQuery,
        returns=list_of(EntryOut),
    )
    def get(self, call: Call) -> Json:
        filters = {
            name: value
            for name, value in call.query.items()
            if name not in ("cursor", "limit")
        }
        if "user_id" in filters:
            filters["user_ids"] = [filters.pop("user_id")]
        entries = log.entries(call.actor.project.pk, **filters)
        return call.page(entries, ["-id"], entry_out)
