"""Counts of replies by memory. They hold no words, and are rebuilt from the records.

They have no foreign keys, so counting never waits for a user or stops a deletion.
"""

from django.db import models


class SessionUse(models.Model):
    """What one conversation has added to one memory's total."""

    session_pk = models.BigIntegerField(db_index=True)
    memory_pk = models.BigIntegerField()
    replies = models.PositiveIntegerField()
    bad_replies = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Session use {self.pk}"


class MemoryUse(models.Model):
    """A memory's total. One that no reply has used has no row."""

    memory_pk = models.BigIntegerField(primary_key=True)
    project_pk = models.BigIntegerField()
    replies = models.PositiveIntegerField(default=0)
    bad_replies = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["project_pk", "-replies", "-memory_pk"], name="most_used"
            ),
            models.Index(
                fields=["project_pk", "-bad_replies", "-memory_pk"], name="worst_used"
            ),
        ]

    def __str__(self) -> str:
        return f"Use of memory {self.pk}"
