"""A sign that a conversation went badly, at the message that shows it."""

from django.db import models

from memoryhub.conversations.models import Message, Session
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord


class Signal(OwnedRecord):
    """It holds no text, and keeps its row for as long as its message shows it."""

    class Name(models.TextChoices):
        NO_REPLY = "no_reply", "No reply"
        WANTS_PERSON = "wants_person", "Wants a person"
        FRUSTRATED = "frustrated", "Frustrated"
        REPEATED = "repeated", "Asked again"
        REFUSED = "refused", "Agent refused"
        FORGOT = "forgot", "Agent forgot"

    session = models.ForeignKey(Session, models.CASCADE, related_name="signals")
    # The agent's message for `refused`, and the user's for all others.
    message = models.ForeignKey(
        Message, models.CASCADE, related_name="signals", db_index=False
    )
    name = models.CharField(max_length=20, choices=Name)

    ownership = Ownership(
        kind="signals",
        user="session__user",
        project="session__project",
        identity=("message", "name"),
        restored_with="session",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["message", "name"], name="one_signal_per_name"
            )
        ]
        indexes = [models.Index(fields=["name", "session"], name="signalled_sessions")]

    def __str__(self) -> str:
        return f"Signal {self.pk}"
