"""Reads a request in the Responses protocol: what is said, and after what."""

from itertools import takewhile
from typing import Any

from drf_spectacular.utils import extend_schema_field

from memoryhub.api import fields
from memoryhub.api.endpoint import Call
from memoryhub.api.protocols.completion_request import (
    drop_in_request,
    route,
    user_id_of,
)
from memoryhub.api.protocols.responses import stored
from memoryhub.api.protocols.responses.items import Said, read_input
from memoryhub.api.protocols.responses.options import model_options, model_preferences
from memoryhub.api.shape import Shape
from memoryhub.chat.alignment import Known
from memoryhub.chat.pinning import FOR_ONE_TURN
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import sessions
from memoryhub.conversations.incoming import draft, parse_message
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.core.warnings import warn

# What to do without each parameter that only OpenAI's own servers can honour.
INSTEAD = {
    "background": "Wait for the response, or stream it.",
    "conversation": "Use previous_response_id, or the x-session-id header.",
    "prompt": "Send instructions, or keep them in an agent.",
    "context_management": "An agent's window and summary keep the prompt short.",
}
STILL_STORED = (
    "store is off, so this response can't be a previous_response_id. The turn is still "
    "stored and learned from, unless the agent has memory off."
)
NO_EFFECT = "Accepted, and has no effect"
OBJECTS = {"type": "array", "items": {"type": "object"}}


@extend_schema_field({"oneOf": [{"type": "string"}, OBJECTS]})
class TextOrItems(fields.Anything):
    pass


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "object"}]})
class TextOrObject(fields.Anything):
    pass


class NewResponse(Shape):
    """A request in OpenAI's Responses protocol."""

    example = {"model": "assistant", "user": "alice", "input": "My name is Alice"}

    model = fields.Text(required=True, help_text="An agent, or a provider's model")
    input = TextOrItems(required=True)
    instructions = fields.Text(help_text="For this response alone")
    previous_response_id = fields.Text()
    user = fields.UserId(help_text="Or the x-user-id header")
    safety_identifier = fields.UserId(help_text="The same as user")
    stream = fields.Flag()
    store = fields.Flag(help_text="False only keeps it from being a previous response")
    tools = fields.Items(
        child=fields.JsonObject(), help_text="Function or custom tools"
    )
    tool_choice = TextOrObject()
    parallel_tool_calls = fields.Flag()
    text = fields.JsonObject()
    reasoning = fields.JsonObject()
    include = fields.Items(child=fields.Text())
    max_output_tokens = fields.Count()
    temperature = fields.Number(min_value=0, max_value=2)
    top_p = fields.Number(min_value=0, max_value=1)
    top_logprobs = fields.Count(min_value=0, max_value=20)
    metadata = fields.JsonObject(help_text="Returned in the response, and not stored")
    background = fields.Flag(help_text="Refused if true")
    conversation = TextOrObject(help_text="Refused")
    prompt = fields.JsonObject(help_text="Refused")
    context_management = fields.Items(child=fields.JsonObject(), help_text="Refused")
    max_tool_calls = fields.Count(help_text=NO_EFFECT)
    prompt_cache_key = fields.Text(help_text=NO_EFFECT)
    prompt_cache_options = fields.JsonObject(help_text=NO_EFFECT)
    prompt_cache_retention = fields.Text(help_text=NO_EFFECT)
    service_tier = fields.Text(help_text=NO_EFFECT)
    stream_options = fields.JsonObject(help_text=NO_EFFECT)
    truncation = fields.Text(help_text=NO_EFFECT)

    def validate_metadata(self, value: Any) -> Any:
        return limits.check_metadata(value, field="metadata")


def read_request(call: Call) -> ChatRequest:
    data = call.data
    _refuse_what_is_hosted(data)
    options, preferences = model_options(data), model_preferences(data)
    replies = stored.Replies(call.actor, user_id_of(call))
    previous = None
    if data.get("previous_response_id"):
        previous = replies.previous(data["previous_response_id"])
    drafts = _drafts(call, read_input(data["input"], replies))
    follows = None
    if previous:
        follows, drafts = _after(call, previous, drafts)

    session = previous.session if previous else replies.session
    session_id = session.external_id if session else None
    request = drop_in_request(call, _instructions(call) + drafts, options, session_id)
    if previous and request.session_id != session_id:
        raise Invalid(
            "To go on from previous_response_id, input needs a message of the user's "
            "or a tool's output, and no header may name another session.",
            field="previous_response_id",
        )
    # The Agents SDK names one of OpenAI's models unless it is told otherwise.
    route(call, request, may_stand_in=data["model"].startswith("gpt-"))
    request.follows = follows
    request.preferences = preferences
    request.renews_instructions = True
    _refuse_stray_outputs(call, request)
    if data.get("store") is False:
        warn(STILL_STORED)
    return request


def _refuse_what_is_hosted(data: dict[str, Any]) -> None:
    for name, instead in INSTEAD.items():
        if data.get(name):
            raise Invalid(
                f"MemoryHub doesn't support {name}. {instead}",
                field=name,
                code="unsupported_parameter",
            )


def _instructions(call: Call) -> list[Message]:
    text = call.data.get("instructions", "")
    if not text.strip():
        return []
    limits.check_size(text, limits.MESSAGE_BYTES, field="instructions")
    body = {"content": text}
    return [draft(call.actor.project, "system", body, metadata=dict(FOR_ONE_TURN))]


def _drafts(call: Call, said: list[Said]) -> list[Message]:
    drafts = [parse_message(call.actor.project, one.message, one.place) for one in said]
    last = said[-1].message
    if last["role"] == "user" and not str(last["content"]).strip():
        raise Invalid("The last message of input is empty.", field="input")
    return drafts


def _after(
    call: Call, previous: Message, drafts: list[Message]
) -> tuple[int, list[Message]]:
    """The seq that the turn follows, and all the drafts that come after it."""
    opening = list(takewhile(lambda one: one.role in INSTRUCTION_ROLES, drafts))
    rest = drafts[len(opening) :]
    # Some clients repeat the previous response's calls before their outputs.
    if rest and Known.of_draft(previous).matches(Known.of_draft(rest[0])):
        rest = rest[1:]
    follows, branch = stored.way_back_to(previous)
    project = call.actor.project
    again = [parse_message(project, one, "previous_response_id") for one in branch]
    return follows, opening + again + rest


def _refuse_stray_outputs(call: Call, request: ChatRequest) -> None:
    """The model would never be shown an output that answers no call."""
    outputs = takewhile(lambda one: one.role == "tool", reversed(request.drafts))
    stray = {output.body["tool_call_id"] for output in outputs}
    stray -= _call_ids(request.drafts)
    if stray and request.session_id:
        replies = sessions.messages_for(call.actor).filter(
            session__external_id=request.session_id,
            replaced=False,
            body__has_key="tool_calls",
        )
        if request.follows is not None:
            replies = replies.filter(seq__lte=request.follows)
        replies = replies.exclude(origin=Message.Origin.MEMORY_TOOL)
        stray -= _call_ids(list(replies.order_by("-seq")[:1]))
    if stray:
        raise Invalid(
            f"No tool call found for the output with call_id {min(stray)[:100]}. Send "
            "its call too, or the previous_response_id of the response that made it.",
            field="input",
        )


def _call_ids(messages: list[Message]) -> set[str]:
    return {str(call.get("id")) for one in messages for call in one.tool_calls}
