"""Stored histories, and the bookkeeping for copies that lie outside the database."""

from django.db import models


class StoredHistory(models.Model):
    """An entry of the `database` history backend."""

    key = models.CharField(max_length=500, unique=True)
    messages = models.JSONField()

    def __str__(self) -> str:
        return f"Stored history {self.pk}"


class PendingRemoval(models.Model):
    """An entry that must still be deleted from a history backend or a store."""

    class Kind(models.TextChoices):
        HISTORY = "history"
        MEMORY = "memory"

    kind = models.CharField(max_length=10, choices=Kind)
    store = models.CharField(max_length=40)
    key = models.CharField(max_length=500)
    # Not a foreign key: the row outlives its user, so that an erasure can wait for it.
    user_pk = models.BigIntegerField(null=True, db_index=True)
    # For a volatile backend: the only process that can do it.
    holder = models.CharField(max_length=40, blank=True)

    def __str__(self) -> str:
        return f"Pending removal {self.pk}"


class HeldCopy(models.Model):
    """An entry that was given to a program's own backend or store object."""

    kind = models.CharField(max_length=10, choices=PendingRemoval.Kind)
    family = models.CharField(max_length=40)
    key = models.CharField(max_length=500, db_index=True)
    # Which object has it, and a digest of that object's setup. Blank where unknown.
    holder = models.CharField(max_length=40, blank=True)
    place = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return f"Held copy {self.pk}"


class LastingCopy(models.Model):
    """Says that a store which can't delete was given a memory of this user."""

    store = models.CharField(max_length=40)
    # Not a foreign key: the row outlives its user, for the receipt of their erasure.
    user_pk = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["user_pk", "store"], name="one_lasting_copy"
            )
        ]

    def __str__(self) -> str:
        return f"Lasting copy {self.pk}"


class LiveProcess(models.Model):
    """A server process, which may hold histories in its memory."""

    token = models.CharField(max_length=40, unique=True)
    host = models.CharField(max_length=255)
    pid = models.IntegerField()
    role = models.CharField(max_length=10)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Process {self.pid}"
