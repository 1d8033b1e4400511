"""The record behind each `Idempotency-Key`."""

from django.db import models
from django.utils import timezone


class IdempotencyRecord(models.Model):
    """What a POST did, as internal ids. A repeat is answered from those rows."""

    key_digest = models.CharField(max_length=32, unique=True)
    request_digest = models.CharField(max_length=32)
    refs = models.JSONField(default=dict)
    finished = models.BooleanField(default=False)
    # A random name for the request that is working on it, and its last sign of life.
    holder = models.CharField(max_length=40, blank=True, db_index=True)
    seen_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Idempotency record {self.pk}"
