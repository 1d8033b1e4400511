"""The routes that `MemoryHubSession` calls."""

from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.sessions import light_page
from memoryhub.api.schema import list_of
from memoryhub.api.sdk_items import forms, storing
from memoryhub.api.sdk_items.forms import Json
from memoryhub.api.shape import Shape
from memoryhub.chat.own_model import context_for
from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.text.tokens import content_text


class Owner(Shape):
    user_id = fields.UserId(help_text="Another user's session is then a 409")


class ItemQuery(Owner, fields.Paged):
    pass


class NewItems(Shape):
    example = {"user_id": "alice", "items": [{"role": "user", "content": "Hello"}]}

    items = fields.Items(
        child=fields.JsonObject(),
        required=True,
        allow_empty=False,
        max_length=limits.MESSAGES_PER_REQUEST,
    )
    user_id = fields.UserId()
    agent = fields.agent_name()
    context_id = fields.Text(help_text="From `recall`, for the reply among the items")

    def validate_items(self, items: list[Json]) -> list[Json]:
        if not all(isinstance(item, dict) for item in items):
            raise Invalid("Each of items must be a JSON object.", field="items")
        # A reference to an item may have nothing but its id.
        if not all(item.keys() & {"role", "type", "id"} for item in items):
            raise Invalid("Each of items must have a role or a type.", field="items")
        return items


class MessageItems(TypedDict):
    message_id: str
    items: list[Json]


def _owned_session(call: Call, session_id: str) -> Session:
    session = sessions.find_session(call.actor, session_id)
    sessions.check_owner(session, call.query.get("user_id"))
    return session


class Items(Endpoint):
    @operation(
        "Read a history as Agents SDK items, newest message first",
        needs=Permission.READ,
        query=ItemQuery,
        returns=list_of(MessageItems),
    )
    def get(self, call: Call, session_id: str) -> Json:
        session = _owned_session(call, session_id)
        memory_calls = storing.memory_calls(session)

        def show(message: Message) -> MessageItems:
            items = forms.as_items(message, memory_calls)
            return {"message_id": message.public_id, "items": items}

        return call.page(storing.messages_of(session), ["-seq"], show, light_page)

    @operation(
        "Add Agents SDK items", needs=Permission.WRITE, body=NewItems, statuses=[204]
    )
    def post(self, call: Call, session_id: str) -> None:
        """A reply that /v1 has just stored in this session is not stored again."""
        given = storing.parse_items(call.actor, call.data.pop("items"))
        passages.analyse_early([one.draft for one in given])

        def add() -> Refs:
            storing.add(call.actor, session_id, given, **call.data)
            return {}

        once(call, add)

    @operation(
        "Clear a user's history", needs=Permission.WRITE, query=Owner, statuses=[204]
    )
    def delete(self, call: Call, session_id: str) -> None:
        history.clear(call.actor, _owned_session(call, session_id))


class LastItem(Shape):
    example = {"message_id": "msg_1", "count": 1}

    message_id = fields.Text(required=True, max_length=40)
    count = fields.Count(required=True, help_text="How many items it had when read")


class Popped(TypedDict):
    popped: bool


class Pop(Endpoint):
    @operation(
        "Remove a message's last item",
        needs=Permission.WRITE,
        body=LastItem,
        returns=Popped,
    )
    def post(self, call: Call, session_id: str) -> Json:
        """`popped` is false if the message has changed or gone since it was read."""
        session = sessions.look_up(call.actor, session_id)
        if session is None:
            return {"popped": False}
        return once(
            call, lambda: {"popped": storing.pop(call.actor, session, **call.data)}
        )


class RecallRequest(Shape):
    example = {"user_id": "alice", "query": "Where do I live?"}

    user_id = fields.UserId()
    agent = fields.agent_name()
    query = fields.Text(help_text="The session's newest user message unless given")


class Recalled(TypedDict):
    instructions: str
    context_id: str | None


class Recall(Endpoint):
    @operation(
        "Build a system prompt with recalled memory",
        needs=Permission.WRITE,
        body=RecallRequest,
        returns=Recalled,
    )
    def post(self, call: Call, session_id: str) -> Recalled:
        agent = call.data.pop("agent", None)
        prompt = context_for(
            call.actor,
            session_id=session_id,
            agent_name=agent,
            overrides={"memory_position": "system"},
            **call.data,
        )
        instructions = [
            content_text(message["content"])
            for message in prompt.messages
            if message["role"] in INSTRUCTION_ROLES
        ]
        context = prompt.context
        return {
            "instructions": "\n\n".join(instructions),
            "context_id": context.public_id if context.pk else None,
        }
