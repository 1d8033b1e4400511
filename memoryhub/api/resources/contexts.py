"""Routes that build a prompt for the caller's own model, and show a stored one."""

from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Lease
from memoryhub.api.resources.records import ItemOut, Json, item_out
from memoryhub.api.shape import Shape
from memoryhub.chat.outcome import dropped, further, in_profile, recalled
from memoryhub.chat.own_model import context_for
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.conversations.contexts import find_context


class ContextRequest(Shape):
    example = {"user_id": "alice", "query": "Where do I live?"}

    session_id = fields.SessionId()
    user_id = fields.UserId()
    agent = fields.agent_name()
    version = fields.Count()
    query = fields.Text(help_text="The session's newest user message unless given")
    max_tokens = fields.Count()


class UsageOut(TypedDict):
    """The provider's count over the reply's rounds. Its details stand beside these."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class FailureOut(TypedDict):
    """Why the prompt got no reply. Only a model's failure has a message."""

    code: str
    message: str


class ContextOut(TypedDict):
    id: str | None
    context_id: str | None
    session_id: str | None
    user_id: str | None
    agent: str
    version: int
    model: str | None
    messages: list[Json]
    tokens: int
    token_parts: dict[str, int]
    usage: UsageOut | None
    error: FailureOut | None
    recalled: list[ItemOut]
    profile: list[ItemOut]
    further: list[ItemOut]
    dropped: list[ItemOut]
    timings: dict[str, float]
    created_at: datetime


def context_out(prompt: Prompt) -> ContextOut:
    context = prompt.context
    public_id = context.public_id if context.pk else None
    error: FailureOut | None = None
    if context.error:
        error = {"code": context.error, "message": context.failure}
    return {
        "id": public_id,
        "context_id": public_id,
        "session_id": context.session.external_id if context.session else None,
        "user_id": context.user.external_id if context.user else None,
        "agent": context.agent_version.agent.name,
        "version": context.agent_version.number,
        "model": context.model or None,
        "messages": prompt.messages,
        "tokens": context.total_tokens,
        "token_parts": context.tokens,
        "usage": context.usage,
        "error": error,
        "recalled": [item_out(item) for item in recalled(prompt.items)],
        "profile": [item_out(item) for item in in_profile(prompt.items)],
        "further": [item_out(item) for item in further(prompt.items)],
        "dropped": [item_out(item) for item in dropped(prompt.items)],
        "timings": context.timings,
        "created_at": context.created_at,
    }


def _stored(call: Call, context_id: str) -> ContextOut:
    context = find_context(call.actor, context_id)
    return context_out(Prompt.stored(context))


class NewContext(Endpoint):
    @operation(
        "Build a prompt for your own model",
        needs=Permission.WRITE,
        body=ContextRequest,
        returns=ContextOut,
    )
    def post(self, call: Call) -> ContextOut:
        lease = Lease.take(call)
        if lease.record.refs.get("context"):
            return _stored(call, lease.record.refs["context"])
        with lease.released_on_failure():
            agent = call.data.pop("agent", None)
            version = call.data.pop("version", None)
            prompt = context_for(
                call.actor, agent_name=agent, version_number=version, **call.data
            )
            shown = context_out(prompt)
            lease.note(finished=True, context=shown["id"])
        return shown


class OneContext(Endpoint):
    @operation("Get what went into a reply", needs=Permission.READ, returns=ContextOut)
    def get(self, call: Call, context_id: str) -> ContextOut:
        return _stored(call, context_id)
