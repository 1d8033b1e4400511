"""The chat route: one turn, as JSON or as server-sent events."""

from collections.abc import Iterator
from contextlib import closing, suppress
from urllib.parse import quote, unquote

from django.http import HttpResponseBase
from rest_framework.response import Response

from memoryhub.accounts.actors import Permission
from memoryhub.api import errors, fields, token_access
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.protocols.chat_reply import Reply, reply_out
from memoryhub.api.protocols.openai_errors import asked_wait
from memoryhub.api.protocols.turns import (
    Turn,
    event,
    event_stream,
    header_id,
    session_header,
    start_turn,
)
from memoryhub.api.resources.records import (
    Json,
)
from memoryhub.api.shape import Shape
from memoryhub.chat.outcome import Relay
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import sessions
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.models import Session
from memoryhub.core import limits
from memoryhub.core.errors import Forbidden, Invalid, NotFound, Refusal
from memoryhub.core.streams import report_stream_failure
from memoryhub.providers.embeddings.embedder import each_text_once

COOKIES = ("memoryhub-session", "personakit-session")
COOKIE_SECONDS = 30 * 86_400


class ChatMessage(Shape):
    example = {"user_id": "alice", "message": "My name is Alice"}

    message = fields.Text(help_text="One message from the user; or give `messages`")
    messages = fields.Messages()
    user_id = fields.UserId()
    agent = fields.agent_name()
    version = fields.Count(help_text="Runs this version, even a draft")
    session_id = fields.SessionId()
    sessionId = fields.SessionId(help_text="The same as session_id")
    metadata = fields.session_metadata()
    stream = fields.Flag(
        help_text="Server-sent events: `delta` with `text`, then `done` or `error`"
    )
    debug = fields.Flag()
    wait = fields.Flag(help_text="Return only after a model's extraction")


def _may_continue(call: Call, session: Session | None) -> bool:
    if session is None:
        return True
    if not call.actor.may(Permission.WRITE, session.user):
        return False
    return token_access.may_continue(call.credential, session)


def _from_cookie(call: Call, user_id: str | None) -> str | None:
    """The session that a cookie names.

    A cookie outlives its session and its user, so one that doesn't fit is ignored.
    """
    for name in COOKIES:
        session_id = unquote(call.request.COOKIES.get(name, ""))
        if not session_id:
            continue
        with suppress(Refusal):
            session = sessions.look_up(call.actor, session_id)
            sessions.check_owner(session, user_id)
            if _may_continue(call, session):
                return session_id
    return None


def _session_id(call: Call, user_id: str | None) -> str | None:
    in_body = call.data.get("session_id") or call.data.get("sessionId")
    if call.data.get("sessionId", in_body) != in_body:
        raise Invalid(
            "session_id and sessionId differ. Give one of them.", field="session_id"
        )
    named = in_body or header_id(call, "x-session-id")
    if named:
        return limits.check_session_id(named)
    return _from_cookie(call, user_id)


def confine_to_token(call: Call, request: ChatRequest) -> None:
    """Refuses what a browser token may not ask for, and sets the token's agent."""
    user = call.actor.only_user
    agent = call.credential.agent_name
    assert user is not None
    if request.user_id != user.external_id or request.agent_name not in (None, agent):
        raise Forbidden("This token is for another user or agent.")
    if call.data.get("debug") or request.version_number:
        raise Forbidden("debug and version need an API key.")
    if request.metadata is not None:
        raise Forbidden("A session's metadata needs an API key.", field="metadata")
    for message in request.drafts:
        if message.role not in ("user", "assistant") or message.context:
            raise Forbidden(
                "A browser token may send only user and assistant messages.",
                field="messages",
            )
    if request.session_id:
        known = sessions.look_up(call.actor, request.session_id)
        if not _may_continue(call, known):
            raise NotFound(sessions.NO_SESSION, field="session_id")
    request.agent_name = agent


def _read_request(call: Call) -> ChatRequest:
    data = call.data
    if ("message" in data) == ("messages" in data):
        raise Invalid(
            "Give either `message`, a string, or `messages`, a list.", field="message"
        )
    if "message" in data:
        limits.check_size(data["message"], limits.MESSAGE_BYTES, field="message")
        said = [{"role": "user", "content": data["message"]}]
    else:
        said = data["messages"]
    drafts = parse_messages(call.actor.project, said)
    user_id = data.get("user_id")
    if not user_id and call.actor.only_user:
        user_id = call.actor.only_user.external_id
    request = ChatRequest(
        drafts=drafts,
        session_id=_session_id(call, user_id),
        user_id=user_id,
        agent_name=data.get("agent"),
        version_number=data.get("version"),
        metadata=data.get("metadata"),
        wait=data.get("wait", False),
    )
    if call.actor.only_user:
        confine_to_token(call, request)
    return request


def _error_out(refusal: Refusal, turn: Turn) -> Json:
    """Names the session too: the user's message is stored, and a retry needs it."""
    described = {**errors.describe(refusal), "session_id": turn.session_id}
    return described | asked_wait(refusal)


def _events(call: Call, turn: Turn) -> Iterator[str]:
    try:
        with closing(Relay(turn.pieces(stream=True))) as relay:
            for piece in relay:
                yield event({"text": piece}, "delta")
        yield event(reply_out(call, relay.outcome), "done")
    except Exception as error:  # noqa: BLE001 - the status has gone; send an event
        refusal = errors.as_refusal(error)
        report_stream_failure(refusal)
        yield event(_error_out(refusal, turn), "error")


def _plain(call: Call, turn: Turn) -> Response:
    headers = session_header(turn.session_id)
    try:
        outcome = Relay(turn.pieces(stream=False)).finish()
        return Response(reply_out(call, outcome), headers=headers)
    except Refusal as refusal:
        headers |= refusal.headers
        return Response(_error_out(refusal, turn), refusal.status, headers=headers)


def answer(call: Call) -> HttpResponseBase:
    turn = start_turn(call, _read_request(call))
    response: HttpResponseBase
    if call.data.get("stream"):
        response = event_stream(_events(call, turn), turn.session_id)
    else:
        response = _plain(call, turn)
    if call.actor.only_user:
        response.set_cookie(
            COOKIES[0],
            quote(turn.session_id),
            max_age=COOKIE_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=call.request.is_secure(),
        )
    return response


class Chat(Endpoint):
    @operation(
        "Chat", needs=Permission.WRITE, body=ChatMessage, returns=Reply, for_tokens=True
    )
    def post(self, call: Call) -> HttpResponseBase:
        # Learning, recall and the built-in responder each want the message's vector.
        with each_text_once():
            return answer(call)
