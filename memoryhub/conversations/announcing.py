"""Tells webhooks about a conversation, without the id that its client chose."""

from memoryhub.conversations.models import Message, Session
from memoryhub.webhooks.models import Event
from memoryhub.webhooks.outbox import Screen, emit


def announce(event: Event, session: Session, message: Message | None) -> None:
    """Without a message it concerns the whole session, which its last one leads to."""
    screen: Screen
    if message:
        screen = ("message", message.public_id)
        message_id: str | None = message.public_id
    else:
        screen = ("conversation", session.pk)
        newest_first = session.messages.order_by("-seq")
        message_id = newest_first.values_list("public_id", flat=True).first()
    emit(
        event,
        session.project_id,
        screen,
        user=session.user,
        message_id=message_id,
        whole_conversation=message is None,
    )
