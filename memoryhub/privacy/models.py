"""Erasures, their ledger, and the sets of rows that purges have counted."""

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.core import ids


class Erasure(models.Model):
    """The request, the progress and then the receipt of one user's erasure.

    It holds counts and a keyed digest, never content.
    """

    class Status(models.TextChoices):
        PREVIEW = "preview"
        REQUESTED = "requested", "Awaiting approval"
        DECLINED = "declined"
        RUNNING = "running"
        COMPLETE = "complete"

    public_id = models.CharField(max_length=40, unique=True, default=ids.erasure_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="erasures")
    subject = models.CharField(max_length=32, db_index=True)
    # The user's row first, then those of their sandbox copies.
    user_pks = models.JSONField(default=list)
    status = models.CharField(max_length=10, choices=Status, db_index=True)
    counts = models.JSONField(default=dict)
    # The share of the rows that have gone, while it runs.
    percent_done = models.PositiveSmallIntegerField(default=0, db_default=0)
    backends = models.JSONField(default=list)
    waiting_for = models.JSONField(default=list)
    # What the final check found left in each store.
    checks = models.JSONField(default=dict)
    requested_by = models.CharField(max_length=200)
    decided_by = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    completed_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.public_id

    @property
    def percent_to_show(self) -> int:
        return 100 if self.status == self.Status.COMPLETE else self.percent_done

    @property
    def counts_to_show(self) -> dict[str, int]:
        """Sessions, messages and memories, and then every other kind that had any."""
        shown = {"sessions": 0, "messages": 0, "memories": 0}
        for kind, count in sorted(self.counts.items()):
            if count:
                shown[kind] = count
        return shown


class LedgerEntry(models.Model):
    """What it takes to repeat an erasure on an older backup: digests and a date.

    It has no foreign keys, since that backup may lack the user and even the project.
    """

    erasure_id = models.CharField(max_length=40, unique=True)
    project = models.CharField(max_length=32)
    subject = models.CharField(max_length=32)
    # A user with this subject who was created later is someone who came back.
    erased_at = models.DateTimeField()
    # The `ErasedMark`s of the user's id and of their sessions' ids.
    marks = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "ledger entries"

    def __str__(self) -> str:
        return self.erasure_id


class Tally(models.Model):
    """The rows that a confirmation counted, and how far the action on them has got."""

    class Action(models.TextChoices):
        DELETE_SESSIONS = "delete_sessions"
        DELETE_MESSAGES = "delete_messages"
        DELETE_MEMORIES = "delete_memories"
        MUTE_MEMORIES = "mute_memories"

    class Status(models.TextChoices):
        COUNTED = "counted"
        RUNNING = "running"
        DONE = "done"

    public_id = models.CharField(max_length=40, unique=True, default=ids.tally_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="tallies")
    action = models.CharField(max_length=20, choices=Action)
    status = models.CharField(
        max_length=10, choices=Status, default=Status.COUNTED, db_index=True
    )
    author = models.CharField(max_length=200)
    author_pk = models.BigIntegerField(null=True)
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    spared = models.PositiveIntegerField(default=0)
    gone = models.PositiveIntegerField(default=0)
    # Set while a process is working on it.
    worked_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # By primary key: each counted row, and each fact that would go with them.
    marks = models.JSONField(default=dict)
    fact_marks = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return self.public_id

    @property
    def handled(self) -> int:
        return self.done + self.spared + self.gone
