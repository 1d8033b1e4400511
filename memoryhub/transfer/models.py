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
