"""Runs one chat turn for an HTTP door, at most once for an idempotency key."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from django.http import StreamingHttpResponse
from rest_framework.utils.encoders import JSONEncoder

from memoryhub.api.endpoint import Call
from memoryhub.api.idempotency import Lease
from memoryhub.chat import turn
from memoryhub.chat.outcome import Outcome, outcome_of
from memoryhub.conversations.sessions import find_message, sessions_for
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, NotFound


def header_id(call: Call, name: str) -> str | None:
    value = call.request.META.get("HTTP_" + name.upper().replace("-", "_"))
    if value == "":
        # The server blanks a header that isn't ASCII.
        raise Invalid(
            f"The {name} header is empty. Percent-encode an id that isn't ASCII.",
            field=name,
        )
    return value and limits.check_id(unquote(value), field=name)


def session_header(session_id: str) -> dict[str, str]:
    return {"X-Session-Id": quote(session_id, safe=":@")}


@dataclass
class Turn:
    session_id: str
    lease: Lease
    exchange: turn.Exchange | None = None
    earlier: Outcome | None = None

    def pieces(self, *, stream: bool) -> Generator[str, None, Outcome]:
        if self.earlier:
            yield self.earlier.reply.text
            return self.earlier
        assert self.exchange is not None
        with self.lease.released_on_failure():
            outcome = yield from self.exchange.answer(stream=stream)
            self.lease.note(
                finished=True,
                reply=outcome.reply.public_id if outcome.reply.pk else None,
            )
        return outcome


def start_turn(call: Call, request: turn.ChatRequest) -> Turn:
    lease = Lease.take(call)
    if reply_id := lease.record.refs.get("reply"):
        if (earlier := outcome_of(find_message(call.actor, reply_id))) is None:
            raise NotFound("The reply to this request has been deleted since.")
        return Turn(earlier.session_id, lease, earlier=earlier)
    with lease.released_on_failure():
        if first_try := lease.record.refs.get("session"):
            started = sessions_for(call.actor).filter(pk=first_try).first()
            request.session_id = started.external_id if started else request.session_id
        exchange = turn.begin(call.actor, request)
        lease.note(session=exchange.session.pk if exchange.session else None)
    return Turn(exchange.session_id, lease, exchange)


def event(data: Any, name: str = "") -> str:
    return (
        f"event: {name}\n" * bool(name)
        + f"data: {json.dumps(data, cls=JSONEncoder)}\n\n"
    )


def event_stream(events: Iterator[str], session_id: str) -> StreamingHttpResponse:
    headers = {
        "Cache-Control": "no-cache",
        "X-Accel-Buffering": "no",
        **session_header(session_id),
    }
    return StreamingHttpResponse(
        events, content_type="text/event-stream", headers=headers
    )
