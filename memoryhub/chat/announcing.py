"""Tells webhooks that a model failed to reply."""

from memoryhub.conversations.models import Context, Message
from memoryhub.webhooks.models import Event
from memoryhub.webhooks.outbox import Screen, emit


def announce_failure(context: Context, code: str, question: Message | None) -> None:
    """`question` is None if the agent has memory off, so that nothing is stored."""
    # A hang-up, or a prompt that was redacted meanwhile, is no fault to report.
    if not code.startswith("model_"):
        return
    screen: Screen = ("agent", context.agent_version.agent_id)
    ids: dict[str, str | None] = {"message_id": None, "context_id": None}
    if question:
        screen = ("why", question.public_id)
        ids = {"message_id": question.public_id, "context_id": context.public_id}
    event = Event.REPLY_FAILED
    emit(event, context.project_id, screen, user=context.user, code=code, **ids)
