"""The chat route: one turn, as JSON or as server-sent events."""

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NotRequired, TypedDict
from urllib.parse import quote, unquote

from django.http import HttpResponseBase
from rest_framework.response import Response

from memoryhub.accounts.actors import Permission
from memoryhub.agents.connections import BUILTIN_LABEL
from memoryhub.agents.model_names import BUILTIN
from memoryhub.api import errors, fields, token_access
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.protocols.turns import (
    Turn,
    event,
    event_stream,
    header_id,
    session_header,
    start_turn,
)
from memoryhub.api.resources.memories import with_relations
from memoryhub.api.resources.shapes import (
    ItemOut,
    Json,
    MemoryOut,
    item_out,
    memory_out,
)
from memoryhub.chat.outcome import Outcome, Relay, dropped, recalled
from memoryhub.chat.turn import ChatRequest
from memoryhub.conversations import sessions
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.models import Session
from memoryhub.core import limits
from memoryhub.core.errors import Forbidden, Invalid, NotFound, Refusal
from memoryhub.core.streams import report_stream_failure
from memoryhub.memories.scopes import memories_for

COOKIES = ("memoryhub-session", "personakit-session")
COOKIE_SECONDS = 30 * 86_400


class ChatMessage(fields.Shape):
    example = {"user_id": "alice", "message": "My name is Alice"}

    message = fields.Text(help_text="One message from the user; or give `messages`")
    messages = fields.Messages()
    user_id = fields.UserId()
    agent = fields.agent_name()
    version = fields.Count(help_text="Runs this version, even a draft")
    session_id = fields.SessionId()
    sessionId = fields.SessionId(help_text="The same as session_id")
    stream = fields.Flag(
        help_text="Server-sent events: `delta` with `text`, then `done` or `error`"
    )
    debug = fields.Flag()
    wait = fields.Flag(help_text="Return only after a model's extraction")


class Reply(TypedDict):
    reply: str
    session_id: str
    message_id: str | None
    context_id: str | None
    model: str
    recalled: list[ItemOut]
    learned: list[MemoryOut]
    learning: str
    warnings: list[str]
    debug: NotRequired[Json]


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


def _confine_to_token(call: Call, request: ChatRequest) -> None:
    user, agent = call.actor.only_user, call.credential.agent_name
    assert user is not None
    if request.user_id != user.external_id or request.agent_name not in (None, agent):
        raise Forbidden("This token is for another user or agent.")
    if call.data.get("debug") or request.version_number:
        raise Forbidden("debug and version need an API key.")
    if any(
        message.role not in ("user", "assistant") or message.context
        for message in request.drafts
    ):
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
    drafts = parse_messages(
        call.actor.project,
        data.get("messages", [{"role": "user", "content": data.get("message")}]),
    )
    user_id = data.get("user_id") or (
        call.actor.only_user.external_id if call.actor.only_user else None
    )
    request = ChatRequest(
        drafts,
        _session_id(call, user_id),
        user_id,
        data.get("agent"),
        data.get("version"),
    )
    request.wait = data.get("wait", False)
    if call.actor.only_user:
        _confine_to_token(call, request)
    return request


def _debug(outcome: Outcome) -> Json:
    context = outcome.prompt.context
    lessons = [
        {
            **{name: lesson[name] for name in ("outcome", "reason", "explanation")},
            "text": lesson["memory"].content if lesson["memory"] else lesson["text"],
            "memory_id": lesson["memory"].public_id if lesson["memory"] else None,
            "replaces": [memory.public_id for memory in lesson["replaces"]],
        }
        for lesson in outcome.lessons
    ]
    return {
        "prompt": outcome.prompt.messages,
        "dropped": [item_out(item) for item in dropped(outcome.prompt.items)],
        "lessons": lessons,
        "tokens": context.tokens,
        "timings": context.timings,
        "backend": context.backend,
        "version": context.agent_version.number,
    }


def _reply(call: Call, outcome: Outcome) -> Reply:
    context, used = outcome.prompt.context, recalled(outcome.prompt.items)
    lessons = [lesson for message in outcome.asked for lesson in message.lessons]
    new = [
        lesson["memory"]
        for lesson in lessons
        if lesson["outcome"] in ("learned", "pending")
    ]
    visible = memories_for(call.actor)
    learned = with_relations(visible.filter(public_id__in=new)).order_by("pk")
    if call.actor.only_user:
        own = set(
            visible.filter(public_id__in=[item.ref for item in used]).values_list(
                "public_id", flat=True
            )
        )
        used = [item for item in used if item.ref in own]
    shown: Reply = {
        "reply": outcome.reply.text,
        "session_id": outcome.session_id,
        "message_id": outcome.reply.public_id if outcome.reply.pk else None,
        "context_id": context.public_id if context.pk else None,
        "model": BUILTIN_LABEL if context.model == BUILTIN else context.model,
        "recalled": [item_out(item) for item in used],
        "learned": [memory_out(memory) for memory in learned],
        "learning": outcome.learning,
        "warnings": outcome.warnings,
    }
    if call.data.get("debug"):
        shown["debug"] = _debug(outcome)
    return shown


def _events(call: Call, turn: Turn) -> Iterator[str]:
    try:
        with closing(Relay(turn.pieces(stream=True))) as relay:
            for piece in relay:
                yield event({"text": piece}, "delta")
        yield event(_reply(call, relay.outcome), "done")
    except Exception as error:  # noqa: BLE001 - the status has gone; send an event
        refusal = errors.as_refusal(error)
        report_stream_failure(refusal)
        shown = {**errors.describe(refusal), "session_id": turn.session_id}
        yield event(shown, "error")


def _plain(call: Call, turn: Turn) -> Response:
    headers = session_header(turn.session_id)
    try:
        return Response(
            _reply(call, Relay(turn.pieces(stream=False)).finish()), headers=headers
        )
    except Refusal as refusal:
        # The user's message is stored, and a retry needs to know where.
        return Response(
            {**errors.describe(refusal), "session_id": turn.session_id},
            refusal.status,
            headers=headers,
        )


class Chat(Endpoint):
    @operation(
        "Chat", needs=Permission.WRITE, body=ChatMessage, returns=Reply, for_tokens=True
    )
    def post(self, call: Call) -> HttpResponseBase:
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
