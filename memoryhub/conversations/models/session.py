"""A conversation, and the mark that an erased one leaves."""

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.core import ids
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord


class Session(OwnedRecord):
    """One conversation with an agent. It has at most one user."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sessions")
    external_id = models.CharField("session id", max_length=200)
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, blank=True, related_name="sessions"
    )
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="sessions")
    # The version under which the newest message was stored. Empty before the first.
    agent_version = models.ForeignKey(
        AgentVersion,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
    )
    metadata = models.JSONField(default=dict, blank=True)
    last_seq = models.PositiveIntegerField(default=0)
    message_count = models.PositiveIntegerField(default=0)
    # [seq, role, fingerprints] of deleted messages, so that a client's resent copy
    # isn't stored again.
    deleted_turns = models.JSONField(default=list, blank=True)
    # The history backend in use, and the one that a caller asked for, if any.
    backend = models.CharField(max_length=40, blank=True)
    chosen_backend = models.CharField(max_length=40, blank=True)
    # The seq at which the history begins. Clearing it moves this past the last message.
    history_start = models.PositiveIntegerField(default=1)
    # Changes with the history, so that a backend's older copy is recognised.
    history_version = models.BigIntegerField(default=ids.new_epoch)
    # The process that holds the history, if its backend lives in one.
    history_holder = models.CharField(max_length=40, blank=True)
    history_expires_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # What has left the window, up to and including the message `summary_seq`.
    summary = models.TextField(blank=True)
    summary_seq = models.PositiveIntegerField(default=0)
    # The playground reply that is being written, and its last sign of life.
    reply_attempt = models.BigIntegerField(null=True, blank=True)
    reply_seen_at = models.DateTimeField(null=True, blank=True)
    # The messages up to this seq have been checked for signals.
    checked_seq = models.PositiveIntegerField(default=0, db_default=0)
    # When the question that it ends on counts as unanswered, until that is checked.
    reply_due_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # The date of the newest message, which a client may set in the past.
    last_message_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="sessions",
        user="user",
        project="project",
        text={"metadata": shapes.words},
        other_text={"summary": shapes.words},
        label="conversations",
        reference=("external_id",),
        identity=("external_id",),
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "external_id"], name="one_session_per_id"
            )
        ]
        indexes = [
            models.Index(fields=["project", "-last_message_at", "-id"]),
            models.Index(
                fields=["project", "agent_version", "-last_message_at", "-id"],
                name="active_sessions_by_version",
            ),
            models.Index(
                fields=["project", "agent_version", "-id"], name="sessions_by_version"
            ),
            models.Index(
                fields=["-last_message_at"],
                name="unchecked_sessions",
                condition=models.Q(checked_seq__lt=models.F("last_seq")),
            ),
            models.Index(
                fields=["reply_due_at"],
                name="sessions_awaiting_reply",
                condition=models.Q(reply_due_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"Session {self.pk}"


class ErasedMark(models.Model):
    """A keyed digest of something erased, by which a resent copy is refused.

    It is made from a user's id or a session's id. `chat/erased.py` knows exchanges.
    """

    digest = models.CharField(max_length=32, primary_key=True)

    def __str__(self) -> str:
        return "Erased mark"
