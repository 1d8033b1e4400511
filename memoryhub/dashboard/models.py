"""The dashboard's only table, which keeps a form from taking effect twice."""

from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was sent. Holds nothing that was typed or shown."""

    digest = models.CharField(max_length=32, primary_key=True)
    # Where the answer led, as `repeats` describes it. Null while the work goes on.
    outcome = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Submission {self.pk}"
