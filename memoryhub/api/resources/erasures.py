from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, list_of, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.shapes import Json
from memoryhub.privacy import eraser, erasure


class ErasureRequest(fields.Shape):
    example = {"user_id": "alice", "dry_run": True}

    user_id = fields.UserId(required=True, help_text="A user that exists")
    dry_run = fields.Flag(help_text="Only count")
    wait = fields.Flag(
        help_text="Return once it is complete, or is waiting for a store"
    )


class ErasureQuery(fields.Paged):
    user_id = fields.UserId(
        help_text="Matched by keyed digest, so it works after the user is gone"
    )


class Receipt(TypedDict):
    id: str
    status: str
    counts: dict[str, int]
    waiting_for: list[str]
    checks: dict[str, int | None]
    beyond_reach: list[str]
    requested_by: str
    approved_by: str
    created_at: datetime
    completed_at: datetime | None


class Erasures(Endpoint):
    @operation(
        "List erasures",
        needs=Permission.ADMINISTER,
        query=ErasureQuery,
        returns=list_of(Receipt),
    )
    def get(self, call: Call) -> Json:
        return call.page(
            erasure.erasures_for(call.actor, call.query.get("user_id", "")),
            ["-id"],
            erasure.receipt,
        )

    @operation(
        "Erase a user",
        needs=Permission.ADMINISTER,
        body=ErasureRequest,
        returns=Receipt,
        statuses=[202, 200],
    )
    def post(self, call: Call) -> Json:
        if call.data.get("dry_run"):
            user = erasure.user_to_erase(call.actor, call.data["user_id"])
            call.status = 200
            elsewhere = erasure.mentions_elsewhere(call.actor, user)
            return erasure.receipt(erasure.preview(call.actor, user)) | {
                "mentions_elsewhere": elsewhere
            }

        def start() -> Refs:
            user = erasure.user_to_erase(call.actor, call.data["user_id"])
            return {"erasure": erasure.erase_user(call.actor, user).public_id}

        started = erasure.find_erasure(call.actor, once(call, start)["erasure"])
        current = eraser.advance(started.pk) if call.data.get("wait") else started
        call.status = 200 if current.completed_at else 202
        return erasure.receipt(current)


class OneErasure(Endpoint):
    @operation(
        "Get the receipt of an erasure", needs=Permission.ADMINISTER, returns=Receipt
    )
    def get(self, call: Call, erasure_id: str) -> Json:
        return erasure.receipt(erasure.find_erasure(call.actor, erasure_id))
