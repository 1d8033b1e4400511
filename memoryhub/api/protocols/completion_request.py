"""Reads a request in OpenAI's chat protocol: who asks what, and of which model."""

from typing import Any

from memoryhub.agents import model_names
from memoryhub.agents.connections import choose_model
from memoryhub.agents.versions import agents_in, find_agent, running_version
from memoryhub.api.endpoint import Call
from memoryhub.api.protocols import legacy_functions, open_webui
from memoryhub.api.protocols.turns import header_id
from memoryhub.api.resources.records import Json
from memoryhub.chat.continuation import continued_session
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.core.warnings import warn

# Everything else in a request is the model's business, and is passed on.
OURS = ("model", "messages", "stream", "stream_options", "user", "safety_identifier")
NO_QUESTION = "No message is the user's, so nothing was recalled or stored."
STOOD_IN = "This project has no model provider, so the default agent answered."
OFF_THE_RECORD = (
    "This is a task or a temporary chat of Open WebUI's, so nothing was recalled or "
    "stored."
)


def read_request(call: Call) -> ChatRequest:
    options = _options(call.raw)
    messages = legacy_functions.as_tool_messages(call.raw.get("messages"))
    drafts = parse_messages(call.actor.project, messages)
    request = drop_in_request(call, drafts, options)
    route(call, request)
    return request


def drop_in_request(
    call: Call, drafts: list[Message], options: Json, session_id: str | None = None
) -> ChatRequest:
    """What both of OpenAI's protocols make of a call: its user and its session."""
    user_id = user_id_of(call)
    request = ChatRequest(
        drafts, options=options, needs_question=False, is_drop_in=True
    )
    if open_webui.is_off_the_record(call, drafts):
        warn(OFF_THE_RECORD)
        request.overrides = {"memory": False}
    elif all(draft.role not in ("user", "tool") for draft in drafts):
        warn(NO_QUESTION)
        request.overrides = {"memory": False}
    else:
        request.user_id = user_id
        _find_session(call, request, session_id)
    return request


def _options(body: Json) -> Json:
    if body.get("n") not in (None, 1):
        raise Invalid(
            "n must be 1, because a conversation keeps one reply for each turn.",
            field="n",
        )
    options = {name: value for name, value in body.items() if name not in OURS}
    tools = options.pop("tools", None) or []
    if not isinstance(tools, list) or not all(map(_is_tool, tools)):
        raise Invalid(
            "tools must be a list of tools, each with a type and, for a function or a "
            "custom tool, a name.",
            field="tools",
        )
    # Some servers refuse an empty list.
    options["tools"] = tools or None
    if legacy_functions.are_used(body):
        options |= legacy_functions.as_tool_options(body)
        options |= {"functions": None, "function_call": None}
    return {name: value for name, value in options.items() if value is not None}


def _is_tool(tool: Any) -> bool:
    """Other types are a provider's own, such as its web search, and its to check."""
    if not isinstance(tool, dict):
        return False
    kind = tool.get("type", "function")
    if kind not in ("function", "custom"):
        return isinstance(kind, str) and "function" not in tool
    return isinstance(tool.get(kind), dict) and isinstance(tool[kind].get("name"), str)


def user_id_of(call: Call) -> str | None:
    for field in ("user", "safety_identifier"):
        if call.raw.get(field):
            return limits.check_id(call.raw[field], field=field)
    return header_id(call, "x-user-id") or open_webui.user_id(call)


def _find_session(call: Call, request: ChatRequest, known: str | None) -> None:
    if named := header_id(call, "x-session-id"):
        request.session_id = named
    elif named := open_webui.session_id(call):
        request.session_id = named
        request.is_whole = True
    elif known:
        request.session_id = known
    elif found := continued_session(call.actor, request.user_id, request.drafts):
        request.session_id = found.external_id
        if request.user_id is None:
            request.continues_at = found.last_seq


def route(call: Call, request: ChatRequest, *, may_stand_in: bool = False) -> None:
    """Takes `model` as an agent, else a connection, else a model of the provider's.

    With `may_stand_in`, the default agent answers if there is no provider.
    """
    name = call.raw.get("model")
    project = call.actor.project
    if not isinstance(name, str) or not 0 < len(name) <= 200:
        raise Invalid(
            "model must be the name of an agent, such as assistant, or of a model.",
            field="model",
        )
    if agents_in(project).filter(name=name).exists():
        request.agent_name = name
        return
    default_agents_model = running_version(find_agent(project)).model
    provider = choose_model(project.pk, default_agents_model)
    if not provider:
        provider = choose_model(project.pk)
    if model_names.is_or_was_connection(project.pk, name):
        request.model = name
    elif provider:
        request.provider = provider.chosen_by_caller(name)
    elif may_stand_in:
        warn(STOOD_IN)
    else:
        raise NotFound(
            f"{name} is not an agent, and this project has no model provider to pass "
            "it to. Use the model `assistant`, or connect a provider under Settings, "
            "Models (or set MEMORYHUB_MODEL).",
            field="model",
            code="model_not_found",
        )
