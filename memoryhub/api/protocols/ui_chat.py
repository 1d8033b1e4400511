"""Vercel's `useChat`: a turn as a UI message stream, and the messages to start with."""

from collections.abc import Iterator
from contextlib import closing

from django.db.models import Q
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema_field

from memoryhub.accounts.actors import Permission
from memoryhub.api import errors, fields, token_access
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.protocols import chat
from memoryhub.api.protocols.chat_reply import reply_out
from memoryhub.api.protocols.turns import (
    Turn,
    event,
    event_stream,
    header_id,
    start_turn,
)
from memoryhub.api.protocols.ui_messages import (
    ROLES,
    UiMessage,
    read_messages,
    ui_message,
)
from memoryhub.api.resources.records import Json
from memoryhub.api.resources.sessions import SPOKEN_ROLES, light_page
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import sessions
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.core.streams import report_stream_failure

REGENERATE = "regenerate-message"
TEXT_ID = "text"
FINISH_REASONS = {
    "stop": "stop",
    "length": "length",
    "content_filter": "content-filter",
}
# The keys of the chat route's answer that a reply gets as its metadata.
METADATA = ("session_id", "context_id", "model", "learned", "learning", "warnings")
MESSAGE_SCHEMA = {
    "type": "object",
    "required": ["role", "parts"],
    "properties": {
        "id": {"type": "string"},
        "role": {"type": "string", "enum": list(ROLES)},
        "parts": {"type": "array", "items": {"type": "object"}},
    },
}


@extend_schema_field({"type": "array", "items": MESSAGE_SCHEMA})
class UiMessages(fields.Anything):
    pass


def _is_from_use_chat(body: Json) -> bool:
    if "trigger" in body:
        return True
    messages = body.get("messages")
    last = messages[-1] if isinstance(messages, list) and messages else None
    return isinstance(last, dict) and "parts" in last and "content" not in last


class UiChatBody(Shape):
    """What `useChat` posts, with `user_id` beside it."""

    example = {
        "id": "first-chat",
        "user_id": "alice",
        "trigger": "submit-message",
        "messages": [
            {"id": "1", "role": "user", "parts": [{"type": "text", "text": "Hello"}]}
        ],
    }

    id = fields.SessionId(help_text="The chat's id, which is the session's")
    messages = UiMessages(required=True)
    trigger = fields.Choice(["submit-message", REGENERATE])
    messageId = fields.Text(help_text="The message that was edited or is regenerated")
    user_id = fields.UserId(help_text="Or the x-user-id header. A token has its own")
    agent = fields.agent_name()
    version = fields.Count(help_text="Runs this version, even a draft")
    session_id = fields.SessionId(help_text="In place of `id`")
    metadata = fields.session_metadata()
    wait = fields.Flag(help_text="Finish only after a model's extraction")

    @classmethod
    def fitting(cls, body: Json) -> type[Shape]:
        return cls if _is_from_use_chat(body) else chat.ChatMessage


def _read_request(call: Call) -> ChatRequest:
    data = call.data
    session_id = data.get("session_id") or header_id(call, "x-session-id")
    session_id = session_id or data.get("id")
    session = sessions.look_up(call.actor, session_id) if session_id else None
    user_id = data.get("user_id") or header_id(call, "x-user-id")
    if not user_id and call.actor.only_user:
        user_id = call.actor.only_user.external_id
    request = ChatRequest(
        drafts=read_messages(call.actor.project, data["messages"], session),
        session_id=session_id,
        user_id=user_id,
        agent_name=data.get("agent"),
        version_number=data.get("version"),
        metadata=data.get("metadata"),
        wait=data.get("wait", False),
        is_drop_in=True,
    )
    if call.actor.only_user:
        chat.confine_to_token(call, request)
    if session and request.drafts:
        _go_back_if_asked(data, session, request)
    return request


def _go_back_if_asked(data: Json, session: Session, request: ChatRequest) -> None:
    """Puts an edited or regenerated question in the place of the stored one.

    Words can't show that place if they have changed, or were said twice. Its id does.
    """
    question = request.drafts[-1]
    page_id = question.body.get("id")
    is_edited = page_id is not None and data.get("messageId") == page_id
    if not is_edited and data.get("trigger") != REGENERATE:
        request.only_adds = True
        return
    request.is_whole = True
    if page_id is None:
        return
    questions = session.messages.filter(role="user", replaced=False)
    found = questions.filter(Q(public_id=page_id) | Q(body__id=page_id))
    if stored := found.order_by("seq").last():
        instructions = [one for one in request.drafts if one.role in INSTRUCTION_ROLES]
        request.drafts = [*instructions, question]
        request.follows = stored.seq - 1


def _ending(call: Call, outcome: Outcome) -> Iterator[Json]:
    reply: Json = dict(reply_out(call, outcome))
    yield {"type": "data-recalled", "data": reply["recalled"]}
    yield {
        "type": "finish",
        "finishReason": FINISH_REASONS.get(outcome.finish_reason, "other"),
        "messageMetadata": {key: reply[key] for key in METADATA},
    }


def _events(call: Call, turn: Turn) -> Iterator[str]:
    yield event({"type": "start", "messageId": turn.reply_id})
    has_text = False
    try:
        with closing(Relay(turn.pieces(stream=True))) as relay:
            for piece in relay:
                if not has_text:
                    has_text = True
                    yield event({"type": "text-start", "id": TEXT_ID})
                yield event({"type": "text-delta", "id": TEXT_ID, "delta": piece})
        ending = list(_ending(call, relay.outcome))
    except Exception as error:  # noqa: BLE001 - the status has gone; send an event
        refusal = errors.as_refusal(error)
        report_stream_failure(refusal)
        ending = [{"type": "error", "errorText": refusal.message}]
    if has_text:
        yield event({"type": "text-end", "id": TEXT_ID})
    yield from map(event, ending)
    yield "data: [DONE]\n\n"


class UiChat(Endpoint):
    @operation(
        "Chat from useChat",
        needs=Permission.WRITE,
        body=UiChatBody,
        returns={"description": "A UI message stream, or what /api/v1/chat answers"},
        media_types=("text/event-stream", "application/json"),
        for_tokens=True,
    )
    def post(self, call: Call) -> HttpResponseBase:
        """Any body of /api/v1/chat is taken too, and answered as it is there."""
        if not _is_from_use_chat(call.raw):
            return chat.answer(call)
        turn = start_turn(call, _read_request(call))
        response = event_stream(_events(call, turn), turn.session_id)
        response["x-vercel-ai-ui-message-stream"] = "v1"
        return response


class UiResumption(Endpoint):
    @operation(
        "Tell useChat that there is no stream to resume",
        needs=Permission.READ,
        statuses=[204],
        for_tokens=True,
    )
    def get(self, call: Call, session_id: str) -> None:
        """A reply ends with its connection. To `useChat`, a 404 is an error."""


class UiHistory(Endpoint):
    @operation(
        "Read a session as UI messages",
        needs=Permission.READ,
        query=fields.Paged,
        returns=list_of(UiMessage),
        for_tokens=True,
    )
    def get(self, call: Call, session_id: str) -> Json:
        """The questions and replies, for `useChat` to start with after a refresh."""
        session = token_access.readable_session(call.credential, session_id)
        spoken = session.messages.filter(role__in=SPOKEN_ROLES, replaced=False)
        spoken = spoken.exclude(origin=Message.Origin.MEMORY_TOOL)
        spoken = spoken.exclude(body__tool_calls__0__isnull=False)
        return call.page(spoken, ["seq"], ui_message, light_page)
