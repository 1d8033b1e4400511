"""Runs one chat turn for an HTTP door, at most once for an idempotency key."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from django.http import StreamingHttpResponse
from rest_framework.utils.encoders import JSONEncoder

from memoryhub.api.endpoint import Call
from memoryhub.api.idempotency import Lease, mismatch
from memoryhub.chat import turn
from memoryhub.chat.outcome import Outcome, outcome_of
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.sessions import find_message, sessions_for
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.providers.chat.model import Piece


def header_id(call: Call, name: str) -> str | None:
    """Reads a percent-encoded user or session id from a header."""
    value = call.request.headers.get(name)
    if value is None:
        return None
    if value == "":
        # The server blanks a header that isn't ASCII.
        raise Invalid(
            f"The {name} header is empty. Percent-encode an id that isn't ASCII.",
            field=name,
        )
    return limits.check_id(unquote(value), field=name)


def session_header(session_id: str) -> dict[str, str]:
    return {"X-Session-Id": quote(session_id, safe=":@")}


@dataclass
class Turn:
    """Either an exchange to answer, or the outcome of an earlier try."""

    session_id: str
    lease: Lease
    exchange: turn.Exchange | None = None
    earlier: Outcome | None = None

    @property
    def reply_id(self) -> str:
        if self.earlier:
            return self.earlier.reply.public_id
        assert self.exchange is not None
        return self.exchange.reply_id

    def pieces(self, *, stream: bool) -> Generator[Piece, None, Outcome]:
        if self.earlier:
            yield self.earlier.as_piece()
            return self.earlier
        assert self.exchange is not None
        with self.lease.released_on_failure():
            outcome = yield from self.exchange.answer(stream=stream)
            if self.exchange.recorder is None:
                # With memory off nothing is stored, so no checkpoint has said this.
                self.lease.note(finished=True)
        return outcome


def start_turn(call: Call, request: ChatRequest) -> Turn:
    """Begins the turn, or finds its reply if an earlier try with this key has one."""
    lease = Lease.take(call)
    refs = lease.record.refs
    by_cookie = refs.get("by_cookie", _is_by_cookie(call, request))

    def checkpoint(session: Session, reply: Message | None) -> None:
        if reply is None:
            lease.note(session=session.pk, by_cookie=by_cookie)
        else:
            lease.note(finished=True, reply=reply.public_id)

    with lease.released_on_failure():
        _return_to_first_session(call, request, refs)
        if refs.get("reply"):
            earlier = _earlier_outcome(call, refs["reply"])
            return Turn(earlier.session_id, lease, earlier=earlier)
        request.checkpoint = checkpoint
        exchange = turn.begin(call.actor, request)
    return Turn(exchange.session_id, lease, exchange)


def _is_by_cookie(call: Call, request: ChatRequest) -> bool:
    cookies = call.request.COOKIES.values()
    return request.session_id in [unquote(value) for value in cookies]


def _return_to_first_session(
    call: Call, request: ChatRequest, refs: dict[str, Any]
) -> None:
    """Points a retry at its first try's session, unless it means another one.

    Cookies are compared here and not in the request's digest, because the first
    response may have set the very cookie that the retry carries.
    """
    if not refs.get("session"):
        return
    found = sessions_for(call.actor).filter(pk=refs["session"])
    session = found.select_related("user").first()
    if session is None:
        return
    owner = session.user.external_id if session.user else None
    if request.session_id == session.external_id:
        is_same = request.user_id in (None, owner)
    elif refs.get("by_cookie") or _is_by_cookie(call, request):
        is_same = False
    else:
        is_same = request.user_id == owner
    if not is_same:
        raise mismatch()
    request.session_id = session.external_id
    request.continues_at = None


def _earlier_outcome(call: Call, reply_id: str) -> Outcome:
    outcome = outcome_of(find_message(call.actor, reply_id))
    if outcome is None:
        raise NotFound("The reply to this request has been deleted since.")
    return outcome


def event(data: Any, name: str = "") -> str:
    text = f"data: {json.dumps(data, cls=JSONEncoder)}\n\n"
    if name:
        return f"event: {name}\n{text}"
    return text


def event_stream(events: Iterator[str], session_id: str) -> StreamingHttpResponse:
    headers = {
        "Cache-Control": "no-cache",
        "X-Accel-Buffering": "no",
        **session_header(session_id),
    }
    return StreamingHttpResponse(
        events, content_type="text/event-stream", headers=headers
    )
