"""OpenAI's chat protocol: an app gains memory by changing its base URL and key."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from memoryhub.accounts.actors import Permission
from memoryhub.agents import model_names
from memoryhub.agents.connections import choose_model
from memoryhub.agents.models import Agent
from memoryhub.agents.versions import agents_in, find_agent, running_version
from memoryhub.api import errors
from memoryhub.api.authentication import Credential
from memoryhub.api.bodies import read_json
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.protocols.turns import (
    Turn,
    event,
    event_stream,
    header_id,
    session_header,
    start_turn,
)
from memoryhub.api.resources.shapes import Json
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.chat.resend import continued_session
from memoryhub.chat.turn import ChatRequest
from memoryhub.conversations.incoming import parse_messages
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, NotFound, Refusal
from memoryhub.core.ids import new_id
from memoryhub.core.streams import report_stream_failure
from memoryhub.text.tokens import message_tokens

# Everything else in a request is the model's business, and is passed on.
OURS = ("model", "messages", "stream", "stream_options", "user", "safety_identifier")
ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
}
# What the model's server refused, the client must see as its own to fix or to retry.
MODEL_STATUSES = {
    "model_context_too_long": 400,
    "model_refused": 400,
    "model_not_found": 404,
    "model_rate_limited": 429,
}
OPENAI_CODES = {
    "model_context_too_long": "context_length_exceeded",
    "unauthenticated": "invalid_api_key",
}


def _error(refusal: Refusal) -> tuple[Json, int]:
    status = MODEL_STATUSES.get(refusal.code, refusal.status)
    kind = ERROR_TYPES.get(
        status, "server_error" if status >= 500 else "invalid_request_error"
    )
    code = OPENAI_CODES.get(refusal.code, refusal.code)
    return {
        "error": {
            "message": refusal.message,
            "type": kind,
            "param": refusal.field,
            "code": code,
        }
    }, status


class OpenAiEndpoint(Endpoint):
    def handle_exception(self, exc: Exception) -> Response:
        refusal = errors.as_refusal(exc)
        headers = dict(refusal.headers)
        # The client retries a 409, which helps only while the first request is running.
        if refusal.status == 409 and refusal.code != "in_progress":
            headers["X-Should-Retry"] = "false"
        return Response(*_error(refusal), headers=headers)


def _route(call: Call, request: ChatRequest, name: Any) -> None:
    project = call.actor.project
    if not isinstance(name, str) or not 0 < len(name) <= 200:
        raise Invalid(
            "model must be the name of an agent, such as assistant, or of a model.",
            field="model",
        )
    if agents_in(project).filter(name=name).exists():
        request.agent_name = name
        return
    provider = choose_model(
        project.pk, running_version(find_agent(project)).model
    ) or choose_model(project.pk)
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


def _read_request(call: Call) -> ChatRequest:
    data = call.raw
    if data.get("n") not in (None, 1):
        raise Invalid(
            "n must be 1, because a conversation keeps one reply for each turn.",
            field="n",
        )
    tools = data.get("tools") or []
    if not isinstance(tools, list) or not all(
        isinstance(t, dict) and isinstance(t.get("function"), dict) for t in tools
    ):
        raise Invalid("tools must be a list of function tools.", field="tools")
    named = data.get("user") or data.get("safety_identifier")
    user_id = (
        limits.check_id(named, field="user") if named else header_id(call, "x-user-id")
    )
    drafts = parse_messages(call.actor.project, data.get("messages"))
    session_id = header_id(call, "x-session-id") or continued_session(
        call.actor, user_id, drafts
    )
    request = ChatRequest(drafts, session_id, user_id)
    request.options = {
        name: value
        for name, value in data.items()
        if name not in OURS and value is not None
    }
    _route(call, request, data.get("model"))
    return request


def _usage(outcome: Outcome) -> Json:
    """The model's own counts if it gave them, else estimates."""
    prompt, reply = outcome.usage or (
        outcome.prompt.context.total_tokens,
        message_tokens(outcome.reply.as_sent()),
    )
    return {
        "prompt_tokens": prompt,
        "completion_tokens": reply,
        "total_tokens": prompt + reply,
    }


def _extras(outcome: Outcome) -> Json:
    context, reply = outcome.prompt.context, outcome.reply
    extras: Json = {"session_id": outcome.session_id, "warnings": outcome.warnings}
    if reply.pk:
        extras |= {"message_id": reply.public_id, "context_id": context.public_id}
    return {"memoryhub": extras}


def _chunks(turn: Turn, head: Json, *, with_usage: bool) -> Iterator[str]:
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: Json, finish_reason: str | None = None, **extras: Any) -> str:
        return event(
            {
                **head,
                "choices": [
                    {"index": 0, "delta": delta, "finish_reason": finish_reason}
                ],
                **extras,
            }
        )

    with closing(Relay(turn.pieces(stream=True))) as relay:
        pieces = iter(relay)
        first = next(pieces, "")
        # Taken before the response begins, so that an early failure has a status.
        yield ""
        try:
            yield chunk({"role": "assistant", "content": first})
            yield from (chunk({"content": piece}) for piece in pieces)
        except Exception as error:  # noqa: BLE001 - the status has gone; send an event
            refusal = errors.as_refusal(error)
            report_stream_failure(refusal)
            yield event(_error(refusal)[0])
            return
    outcome = relay.outcome
    if calls := outcome.reply.tool_calls:
        yield chunk(
            {
                "tool_calls": [
                    {"index": index, **call} for index, call in enumerate(calls)
                ]
            }
        )
    yield chunk({}, outcome.finish_reason, **_extras(outcome))
    if with_usage:
        yield event({**head, "choices": [], "usage": _usage(outcome)})
    yield "data: [DONE]\n\n"


class Completions(OpenAiEndpoint):
    def post(self, request: Request) -> HttpResponseBase:
        assert isinstance(request.auth, Credential)
        request.auth.actor.require(Permission.WRITE)
        call = Call(
            request,
            request.auth,
            read_json(request._request),
            {},
            {},
            200,
        )
        turn = start_turn(call, _read_request(call))
        head = {
            "id": new_id("chatcmpl"),
            "created": int(time.time()),
            "model": call.raw["model"],
        }
        if call.raw.get("stream"):
            options = call.raw.get("stream_options")
            chunks = _chunks(
                turn,
                head,
                with_usage=isinstance(options, dict)
                and bool(options.get("include_usage")),
            )
            next(chunks)
            return event_stream(chunks, turn.session_id)
        outcome = Relay(turn.pieces(stream=False)).finish()
        choice = {
            "index": 0,
            "message": outcome.reply.as_sent(),
            "finish_reason": outcome.finish_reason,
        }
        body = {
            **head,
            "object": "chat.completion",
            "choices": [choice],
            "usage": _usage(outcome),
        }
        return Response(
            body | _extras(outcome), headers=session_header(turn.session_id)
        )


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
