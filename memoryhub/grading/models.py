"""What staff are asked to grade, who is looking at what, and what they concluded."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.conversations.models import Message, Session
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.signals.models import Signal


class Checklist(models.Model):
    """What a good conversation does. A project without a row has the default points."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    points = models.JSONField(default=list)
    # Rises with each change, so that a form that was opened before is recognised.
    version = models.PositiveIntegerField(default=1)

    def __str__(self) -> str:
        return f"Checklist {self.pk}"


class Assignment(OwnedRecord):
    """A conversation that waits for its grade. The grade takes its place."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    session = models.OneToOneField(Session, models.CASCADE, related_name="assignment")
    # Anyone may take it if this is someone who may no longer review, or is empty, as
    # after a restore: an export holds no staff accounts.
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # What a grade said that was taken back, so that an undo loses no typing.
    draft = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="assignments",
        user="session__user",
        project="project",
        text={"draft": shapes.values_only},
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Assignment {self.pk}"


class Claim(models.Model):
    """The item that a reviewer has in front of them, which nobody else is served."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+"
    )
    # The item's model, such as "session", and its row.
    kind = models.CharField(max_length=20)
    item_pk = models.BigIntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "item_pk"], name="one_claim_on_it"),
            models.UniqueConstraint(
                fields=["project", "reviewer"], name="one_claim_per_reviewer"
            ),
        ]

    def __str__(self) -> str:
        return f"Claim {self.pk}"


class Grade(OwnedRecord):
    """A reviewer's verdict on a conversation, which has at most one."""

    class Verdict(models.TextChoices):
        PASS = "pass", "Passed"
        FAIL = "fail", "Failed"

    session = models.OneToOneField(Session, models.CASCADE, related_name="grade")
    verdict = models.CharField(max_length=4, choices=Verdict)
    comment = models.TextField(blank=True)
    # The checklist's points as they read then, so that no edit changes this grade.
    points = models.JSONField(default=list, blank=True)
    # Those of them that the conversation missed.
    missed = models.JSONField(default=list, blank=True)
    author = models.CharField(max_length=200)
    # The author's account, who may take the grade back. Empty in a restored grade.
    actor_pk = models.BigIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="grades",
        user="session__user",
        project="session__project",
        text={"comment": shapes.words},
        label="grades",
        audience=Audience.NOTES,
        restored_with="session",
    )

    class Meta:
        indexes = [models.Index(fields=["verdict", "session"], name="graded_sessions")]

    def __str__(self) -> str:
        return f"Grade {self.pk}"


class SignalOpinion(OwnedRecord):
    """Whether the reviewer who graded a conversation agreed with one of its signals.

    It names the signal and doesn't point to it, since signals are found anew.
    """

    session = models.ForeignKey(Session, models.CASCADE, related_name="signal_opinions")
    message = models.ForeignKey(
        Message, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    name = models.CharField(max_length=20)
    agrees = models.BooleanField()
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="signal_opinions",
        user="session__user",
        project="session__project",
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Signal opinion {self.pk}"

    @property
    def label(self) -> str:
        return str(dict(Signal.Name.choices).get(self.name, self.name))
