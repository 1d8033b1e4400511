from django.db import models
from django.utils import timezone


class IdempotencyRecord(models.Model):
    """What a POST did, as internal ids. A repeat is answered from the rows that they point to."""

    key_digest = models.CharField(max_length=32, unique=True)
    request_digest = models.CharField(max_length=32)
    refs = models.JSONField(default=dict)
    finished = models.BooleanField(default=False)
    # The process that is working on it.
    holder = models.CharField(max_length=40, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Idempotency record {self.pk}"
