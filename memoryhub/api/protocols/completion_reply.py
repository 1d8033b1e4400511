"""How a turn is answered in OpenAI's chat protocol, whole or as a stream."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.http import HttpResponseBase
from rest_framework.response import Response

from memoryhub.api import errors
from memoryhub.api.endpoint import Call
from memoryhub.api.protocols.legacy_functions import as_asked
from memoryhub.api.protocols.openai_errors import error_out
from memoryhub.api.protocols.turns import Turn, event, event_stream, session_header
from memoryhub.api.resources.records import Json
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.core.streams import report_stream_failure
from memoryhub.providers.chat.model import Delta, Piece
from memoryhub.text.tokens import message_tokens


def usage_of(outcome: Outcome) -> Json:
    """The model's own counts if it gave them, else estimates."""
    if outcome.usage:
        return outcome.usage
    prompt = outcome.prompt.context.total_tokens
    reply = message_tokens(outcome.message)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": reply,
        "total_tokens": prompt + reply,
    }


def extras_of(outcome: Outcome) -> Json:
    extras: Json = {"session_id": outcome.session_id, "warnings": outcome.warnings}
    if outcome.reply.pk:
        extras["message_id"] = outcome.reply.public_id
        extras["context_id"] = outcome.prompt.context.public_id
    return {"memoryhub": extras}


def as_delta(piece: Piece) -> Delta:
    if isinstance(piece, Delta):
        return piece
    return Delta({"content": piece})


def _chunks(call: Call, turn: Turn, head: Json, *, with_usage: bool) -> Iterator[str]:
    """Yields an empty string once the model has begun, and then the stream's events."""
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: Delta, finish_reason: str | None = None, **extras: Any) -> str:
        choice = {"index": 0, "delta": delta.fields, "finish_reason": finish_reason}
        if delta.logprobs:
            choice["logprobs"] = delta.logprobs
        return event({**head, "choices": [as_asked(call.raw, choice)], **extras})

    with closing(Relay(turn.pieces(stream=True))) as relay:
        pieces = relay.everything()
        # Past any rounds of memory tools, so that a failure in them has a status too.
        first = as_delta(next(filter(None, pieces), ""))
        yield ""
        try:
            if first.logprobs:
                # OpenAI's client counts the first chunk's logprobs twice.
                yield chunk(Delta({"role": "assistant"}))
                yield chunk(first)
            else:
                yield chunk(Delta({"role": "assistant", **first.fields}))
            for piece in pieces:
                yield chunk(as_delta(piece))
        except Exception as error:  # noqa: BLE001 - the status has gone; send an event
            refusal = errors.as_refusal(error)
            report_stream_failure(refusal)
            yield event(error_out(refusal))
            return
    outcome = relay.outcome
    calls = outcome.message.get("tool_calls")
    if calls:
        numbered = [{"index": index, **made} for index, made in enumerate(calls)]
        yield chunk(Delta({"tool_calls": numbered}))
    yield chunk(Delta({}), outcome.finish_reason, **extras_of(outcome))
    if with_usage:
        yield event({**head, "choices": [], "usage": usage_of(outcome)})
    yield "data: [DONE]\n\n"


def streamed(call: Call, turn: Turn, head: Json) -> HttpResponseBase:
    options = call.raw.get("stream_options")
    with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
    chunks = _chunks(call, turn, head, with_usage=with_usage)
    # Waits for the model before the response begins, so an early failure has a status.
    next(chunks)
    return event_stream(chunks, turn.session_id)


def plain(call: Call, turn: Turn, head: Json) -> Response:
    outcome = Relay(turn.pieces(stream=False)).finish()
    choice = {
        "index": 0,
        "message": outcome.message,
        "logprobs": outcome.logprobs,
        "finish_reason": outcome.finish_reason,
    }
    body = {
        **head,
        "object": "chat.completion",
        "choices": [as_asked(call.raw, choice)],
        "usage": usage_of(outcome),
        **extras_of(outcome),
    }
    return Response(body, headers=session_header(turn.session_id))
