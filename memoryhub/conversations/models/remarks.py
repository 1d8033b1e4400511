"""What staff add to a conversation: notes and flags."""

from django.db import models
from django.utils import timezone

from memoryhub.conversations.models.message import Message
from memoryhub.conversations.models.session import Session
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord


class Note(OwnedRecord):
    """A remark on a conversation, private to staff."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="notes")
    text = models.TextField()
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="notes",
        user="session__user",
        project="session__project",
        text={"text": shapes.words},
        label="notes",
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Note {self.pk}"


class Flag(OwnedRecord):
    """Asks a colleague to review a conversation, or one message of it."""

    class Verdict(models.TextChoices):
        OPEN = "", "Open"
        WRONG = "wrong", "The reply was wrong"
        FINE = "fine", "The reply was fine"

    session = models.ForeignKey(Session, models.CASCADE, related_name="flags")
    message = models.ForeignKey(
        Message, models.SET_NULL, null=True, blank=True, related_name="flags"
    )
    reason = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    verdict = models.CharField(
        max_length=10, choices=Verdict, blank=True, db_index=True
    )
    decided_by = models.CharField(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="flags",
        user="session__user",
        project="session__project",
        text={"reason": shapes.words},
        label="flags",
        change_marker="verdict",
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Flag {self.pk}"
