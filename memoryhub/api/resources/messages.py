"""Routes that show, edit, delete and redact one message."""

from typing import TypedDict

from drf_spectacular.utils import extend_schema_field

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Lease
from memoryhub.api.resources.records import Json, MessageOut, message_out
from memoryhub.api.shape import Shape
from memoryhub.conversations.sessions import find_message
from memoryhub.pipeline.digest import digest
from memoryhub.privacy.amending import edit_message
from memoryhub.privacy.deletion import delete_message
from memoryhub.privacy.redaction import redact


@extend_schema_field({"description": "A string, a list of parts, or null"})
class Content(fields.Anything):
    pass


class MessageChange(Shape):
    example = {"content": "I live in Porto"}

    content = Content(allow_null=True)
    metadata = fields.JsonObject()
    version = fields.Count(help_text="1 until the message is first changed")


class PlacedMessageOut(MessageOut):
    session_id: str


class OneMessage(Endpoint):
    @operation("Get a message", needs=Permission.READ, returns=PlacedMessageOut)
    def get(self, call: Call, message_id: str) -> Json:
        message = find_message(call.actor, message_id)
        return message_out(message, session_id=message.session.external_id)

    @operation(
        "Edit a message", needs=Permission.WRITE, body=MessageChange, returns=MessageOut
    )
    def patch(self, call: Call, message_id: str) -> Json:
        message = find_message(call.actor, message_id)
        version = call.data.pop("version", None)
        edited = edit_message(
            call.actor,
            message,
            expected_version=version,
            **call.data,
        )
        return message_out(edited)

    @operation("Delete a message", needs=Permission.WRITE, statuses=[204])
    def delete(self, call: Call, message_id: str) -> None:
        delete_message(call.actor, find_message(call.actor, message_id))


class Phrase(Shape):
    example = {"wait": True}

    text = fields.Text(help_text="Left out, the whole message is redacted")
    wait = fields.Flag(
        help_text="The text is gone on return anyway; this waits for the new vectors"
    )


class Redacted(TypedDict):
    counts: dict[str, int]


class Redaction(Endpoint):
    @operation(
        "Redact a message", needs=Permission.WRITE, body=Phrase, returns=Redacted
    )
    def post(self, call: Call, message_id: str) -> Json:
        message = find_message(call.actor, message_id)
        lease = Lease.take(call)
        if not lease.record.finished:
            with lease.released_on_failure():
                counts = redact(call.actor, message, call.data.get("text"))
                lease.note(finished=True, counts=counts)
        if call.data.get("wait"):
            digest(message.session, wait_for_model=False)
        redacted = find_message(call.actor, message_id)
        return message_out(redacted) | {"counts": lease.record.refs["counts"]}
