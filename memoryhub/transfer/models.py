"""Uploads that wait to be imported, and the progress of restores."""

from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import Project


class Upload(models.Model):
    """A file on its way in. All that quotes it goes, with the file, at the end."""

    class Status(models.TextChoices):
        CHECKING = "checking"
        READY = "ready", "Ready to import"
        BLOCKED = "blocked", "Needs an answer"
        IMPORTING = "importing"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    status = models.CharField(max_length=10, choices=Status, default=Status.CHECKING)
    size = models.BigIntegerField()
    has_file = models.BooleanField(default=True, db_index=True)
    options = models.JSONField(default=dict)
    # The choices that the file offers, what must be answered, and a sample of it.
    question = models.JSONField(default=dict)
    sample = models.JSONField(default=list)
    percent = models.PositiveSmallIntegerField(default=0)
    report = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    holder = models.CharField(max_length=40, blank=True)
    author = models.CharField(max_length=200)
    author_pk = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Upload {self.pk}"

    @property
    def path(self) -> Path:
        return settings.MEMORYHUB_HOME / "uploads" / str(self.pk)


class Restore(models.Model):
    """An export that is being restored. It goes when the restore is whole."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="restores")
    # A keyed digest of the export's header.
    export = models.CharField(max_length=32)
    # Whether the project had conversations or memories before it began.
    held_data = models.BooleanField()
    # Its batches are noted by number, so it goes on with the size that it began with.
    batch_size = models.PositiveIntegerField(default=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "export"], name="one_restore_per_export"
            )
        ]

    def __str__(self) -> str:
        return f"Restore {self.pk}"


class RestoredBatch(models.Model):
    """Commits with a batch of records, so that a second run doesn't store it again."""

    restore = models.ForeignKey(Restore, models.CASCADE, related_name="batches")
    section = models.CharField(max_length=60)
    number = models.PositiveIntegerField()
    # The primary keys of the new rows that later sections are restored with.
    made = models.JSONField(default=list)
    # [primary key, field, public id] for each link to a row that may come later.
    links = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["restore", "section", "number"], name="one_note_per_batch"
            )
        ]

    def __str__(self) -> str:
        return f"Restored batch {self.pk}"
