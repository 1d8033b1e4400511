"""The Responses route: one turn, answered whole or as a stream of events."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, count
from typing import Any, TypedDict

from django.http import HttpResponseBase
from rest_framework.response import Response

from memoryhub.accounts.actors import Permission
from memoryhub.api import errors
from memoryhub.api.endpoint import Call, operation
from memoryhub.api.protocols.completion_reply import as_delta, extras_of, usage_of
from memoryhub.api.protocols.openai_errors import OpenAiEndpoint, OpenAiError, error_out
from memoryhub.api.protocols.responses import stored
from memoryhub.api.protocols.responses.output import Event, Output
from memoryhub.api.protocols.responses.request import NewResponse, read_request
from memoryhub.api.protocols.turns import (
    Turn,
    event,
    event_stream,
    session_header,
    start_turn,
)
from memoryhub.api.resources.records import Json
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.core import ids
from memoryhub.core.errors import Refusal
from memoryhub.core.streams import report_stream_failure

# The settings that a response repeats, with their values if the request has none.
REPEATED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "reasoning": None,
    "store": True,
    "temperature": None,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
    "user": None,
}
# By the model's finish reason.
WHY_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


class ResponseOut(TypedDict):
    """OpenAI's response object. `memoryhub` has the ids of what was stored."""

    id: str
    object: str
    created_at: int
    model: str
    status: str
    output: list[dict[str, Any]]
    usage: dict[str, Any]
    memoryhub: dict[str, Any]


def _begun(call: Call, turn: Turn) -> Json:
    settings = {name: call.data.get(name, usual) for name, usual in REPEATED.items()}
    return {
        "id": stored.response_id(turn.reply_id, is_kept=bool(settings["store"])),
        "object": "response",
        "created_at": ids.seconds_in(turn.reply_id),
        "model": call.data["model"],
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "output": [],
        "usage": None,
        **settings,
    }


def _status(outcome: Outcome) -> str:
    return "incomplete" if outcome.finish_reason in WHY_INCOMPLETE else "completed"


def _finished(begun: Json, output: Output, outcome: Outcome) -> Json:
    reason = WHY_INCOMPLETE.get(outcome.finish_reason)
    return {
        **begun,
        "status": _status(outcome),
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output.items,
        "usage": _usage(outcome),
        **extras_of(outcome),
    }


def _usage(outcome: Outcome) -> Json:
    usage = usage_of(outcome)
    read, written = usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)
    of_input = usage.get("prompt_tokens_details") or {}
    of_output = usage.get("completion_tokens_details") or {}
    return {
        "input_tokens": read,
        "input_tokens_details": {
            "cached_tokens": 0,
            "cache_write_tokens": 0,
            **of_input,
        },
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0, **of_output},
        "total_tokens": usage.get("total_tokens", read + written),
    }


def _failure(begun: Json, output: Output, refusal: Refusal) -> Iterator[Event]:
    error = error_out(refusal)["error"]
    # OpenAI documents the flat keys, and its own package raises only for the nested.
    flat = {key: error[key] for key in ("code", "message", "param")}
    yield "error", flat | {"error": error}
    is_limited = error["type"] == "rate_limit_error"
    code = "rate_limit_exceeded" if is_limited else "server_error"
    failed = {
        "status": "failed",
        "error": {"code": code, "message": refusal.message},
        "output": output.items,
    }
    yield "response.failed", {"response": begun | failed}


def _stream(begun: Json, turn: Turn) -> Iterator[str]:
    """Yields an empty string once the model has begun, and then the stream's events."""
    output = Output(turn.reply_id)
    numbers = count()

    def written(told: Event) -> str:
        name, keys = told
        return event({"type": name, "sequence_number": next(numbers), **keys}, name)

    with closing(Relay(turn.pieces(stream=True))) as relay:
        pieces = relay.everything()
        # Past any rounds of memory tools, so that a failure in them has a status too.
        first = next(filter(None, pieces), "")
        yield ""
        yield written(("response.created", {"response": begun}))
        yield written(("response.in_progress", {"response": begun}))
        try:
            for piece in chain([first], pieces):
                yield from map(written, output.add(as_delta(piece)))
        except Exception as error:  # noqa: BLE001 - the status has gone; send an event
            refusal = errors.as_refusal(error)
            report_stream_failure(refusal)
            yield from map(written, _failure(begun, output, refusal))
            return
    outcome = relay.outcome
    yield from map(written, output.finish(outcome.message, _status(outcome)))
    response = _finished(begun, output, outcome)
    yield written((f"response.{response['status']}", {"response": response}))


def _whole(begun: Json, turn: Turn) -> Json:
    outcome = Relay(turn.pieces(stream=False)).finish()
    output = Output(turn.reply_id)
    piece = replace(outcome.as_piece(), logprobs=outcome.logprobs)
    for _ in chain(output.add(piece), output.finish(outcome.message, _status(outcome))):
        pass
    return _finished(begun, output, outcome)


class Responses(OpenAiEndpoint):
    @operation(
        "Create a response",
        needs=Permission.WRITE,
        body=NewResponse,
        returns=ResponseOut,
        error=OpenAiError,
    )
    def post(self, call: Call) -> HttpResponseBase:
        """OpenAI's Responses protocol. With `stream`, it answers with its events."""
        turn = start_turn(call, read_request(call))
        begun = _begun(call, turn)
        if not call.data.get("stream"):
            return Response(
                _whole(begun, turn), headers=session_header(turn.session_id)
            )
        events = _stream(begun, turn)
        # Waits for the model first, so that an early failure has a status.
        next(events)
        return event_stream(events, turn.session_id)
