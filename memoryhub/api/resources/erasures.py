"""Routes that erase a user, and show the receipts."""

from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.records import Json
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.privacy import eraser, erasure


class ErasureRequest(Shape):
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
    percent_done: int
    waiting_for: list[str]
    checks: dict[str, int | None]
    beyond_reach: list[str]
    after_a_restore: str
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
        erasures = erasure.erasures_for(call.actor, call.query.get("user_id", ""))
        return call.page(erasures, ["-id"], erasure.receipt)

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
            receipt = erasure.receipt(erasure.preview(call.actor, user))
            return receipt | {"mentions_elsewhere": elsewhere}

        def start() -> Refs:
            user = erasure.user_to_erase(call.actor, call.data["user_id"])
            return {"erasure": erasure.erase_user(call.actor, user).public_id}

        refs = once(call, start)
        current = erasure.find_erasure(call.actor, refs["erasure"])
        if call.data.get("wait"):
            current = eraser.advance(current.pk)
        if current.completed_at:
            call.status = 200
        return erasure.receipt(current)


class OneErasure(Endpoint):
    @operation(
        "Get the receipt of an erasure", needs=Permission.ADMINISTER, returns=Receipt
    )
    def get(self, call: Call, erasure_id: str) -> Json:
        return erasure.receipt(erasure.find_erasure(call.actor, erasure_id))
