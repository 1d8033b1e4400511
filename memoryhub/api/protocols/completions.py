"""OpenAI's chat protocol: an app gains memory by changing its base URL and key."""

import time
from typing import Any

from django.http import HttpResponseBase
from rest_framework.request import Request

from memoryhub.accounts.actors import Permission
from memoryhub.agents import model_names
from memoryhub.agents.connections import choose_model
from memoryhub.agents.models import Agent
from memoryhub.agents.versions import agents_in, find_agent, running_version
from memoryhub.api.bodies import read_json
from memoryhub.api.endpoint import Call, authorize, operation
from memoryhub.api.protocols import completion_reply
from memoryhub.api.protocols.openai_errors import OpenAiEndpoint
from memoryhub.api.protocols.turns import (
    header_id,
    start_turn,
)
from memoryhub.api.resources.records import Json
from memoryhub.chat.request import ChatRequest
from memoryhub.chat.resend import continued_session
from memoryhub.conversations.incoming import parse_messages
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.core.ids import new_id

# Everything else in a request is the model's business, and is passed on.
OURS = ("model", "messages", "stream", "stream_options", "user", "safety_identifier")


def _route(call: Call, request: ChatRequest, name: Any) -> None:
    """Takes `model` as an agent, else a connection, else a model of the provider's."""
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
    else:
        raise NotFound(
            f"{name} is not an agent, and this project has no model provider to pass "
            "it to. Use the model `assistant`, or connect a provider under Settings, "
            "Models (or set MEMORYHUB_MODEL).",
            field="model",
            code="model_not_found",
        )


def _is_function_tool(tool: Any) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("function"), dict)


def _user_id(call: Call) -> str | None:
    named = call.raw.get("user") or call.raw.get("safety_identifier")
    if named:
        return limits.check_id(named, field="user")
    return header_id(call, "x-user-id")


def _read_request(call: Call) -> ChatRequest:
    data = call.raw
    if data.get("n") not in (None, 1):
        raise Invalid(
            "n must be 1, because a conversation keeps one reply for each turn.",
            field="n",
        )
    tools = data.get("tools") or []
    if not isinstance(tools, list) or not all(map(_is_function_tool, tools)):
        raise Invalid("tools must be a list of function tools.", field="tools")
    user_id = _user_id(call)
    drafts = parse_messages(call.actor.project, data.get("messages"))
    session_id = header_id(call, "x-session-id")
    if not session_id:
        session_id = continued_session(call.actor, user_id, drafts)
    request = ChatRequest(drafts, session_id, user_id)
    request.options = {
        name: value
        for name, value in data.items()
        if name not in OURS and value is not None
    }
    _route(call, request, data.get("model"))
    return request


class Completions(OpenAiEndpoint):
    # Not an `operation`, which would refuse the fields that are meant for the model.
    def post(self, request: Request) -> HttpResponseBase:
        credential = authorize(request, Permission.WRITE)
        body = read_json(request)
        call = Call(request, credential, raw=body, data={}, query={}, status=200)
        turn = start_turn(call, _read_request(call))
        head = {
            "id": new_id("chatcmpl"),
            "created": int(time.time()),
            "model": body["model"],
        }
        if body.get("stream"):
            return completion_reply.streamed(call, turn, head)
        return completion_reply.plain(turn, head)


def _as_model(agent: Agent, owner: str) -> Json:
    return {
        "id": agent.name,
        "object": "model",
        "created": int(agent.created_at.timestamp()),
        "owned_by": owner,
    }


class Models(OpenAiEndpoint):
    @operation("List agents as models", needs=Permission.READ)
    def get(self, call: Call, name: str | None = None) -> Json:
        project = call.actor.project
        if name:
            return _as_model(find_agent(project, name), project.name)
        agents = agents_in(project).exclude(published=None).order_by("pk")
        models = [_as_model(agent, project.name) for agent in agents]
        return {"object": "list", "data": models}
