"""The audit log's table, whose rows can be added and can expire, but never change."""

from typing import Any, NoReturn

from django.db import models
from django.utils import timezone


class AppendOnly(Exception):
    def __init__(self) -> None:
        super().__init__(
            "Audit entries can't be changed, and only retention deletes them."
        )


class AuditEntries(models.QuerySet["AuditEntry"]):
    def update(self, **values: Any) -> NoReturn:
        raise AppendOnly

    def delete(self) -> NoReturn:
        raise AppendOnly

    def expire(self) -> int:
        """Deletes these entries and returns their number. For retention only."""
        deleted, _ = super().delete()
        return deleted


class AuditEntry(models.Model):
    """One thing that someone did.

    It has no foreign keys, because it outlives everything that it mentions.
    """

    project_pk = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    actor_kind = models.CharField(max_length=10)
    actor_pk = models.BigIntegerField(null=True)
    actor_name = models.CharField(max_length=200)
    action = models.CharField(max_length=40)
    target = models.CharField(max_length=60, blank=True)
    # Keyed digests of users' ids: the one concerned, and those whom a list showed.
    subject = models.CharField(max_length=32, blank=True)
    also_shown = models.JSONField(default=list, blank=True)
    details = models.JSONField(default=dict, blank=True)
    request_id = models.CharField(max_length=32, blank=True)

    objects = AuditEntries.as_manager()

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [
            models.Index(fields=["project_pk", "-id"]),
            models.Index(fields=["subject"]),
        ]

    def __str__(self) -> str:
        return f"Audit entry {self.pk}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise AppendOnly
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly
