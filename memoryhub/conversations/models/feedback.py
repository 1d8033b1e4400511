"""What a customer thought of a reply, or of a whole conversation."""

from django.db import models
from django.utils import timezone

from memoryhub.conversations.models.message import Message
from memoryhub.conversations.models.session import Session
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord


class Feedback(OwnedRecord):
    """A rating with its comment. A reply has at most one, and so has a session."""

    class Rating(models.TextChoices):
        GOOD = "good"
        BAD = "bad"

    session = models.ForeignKey(Session, models.CASCADE, related_name="feedback")
    # Empty if the whole conversation was rated.
    message = models.ForeignKey(
        Message,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="feedback",
        db_index=False,
    )
    rating = models.CharField(max_length=4, choices=Rating)
    comment = models.TextField(blank=True)
    # When it was last given or replaced.
    rated_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="feedback",
        user="session__user",
        project="session__project",
        text={"comment": shapes.words},
        label="ratings",
        change_marker="rated_at",
        restored_with="session",
    )

    class Meta:
        verbose_name_plural = "feedback"
        constraints = [
            models.UniqueConstraint(fields=["message"], name="one_rating_per_reply"),
            models.UniqueConstraint(
                fields=["session"],
                condition=models.Q(message=None),
                name="one_rating_per_session",
            ),
        ]
        indexes = [models.Index(fields=["rating", "session"], name="rated_sessions")]

    def __str__(self) -> str:
        return f"Feedback {self.pk}"
