"""What model servers have taught us, kept for every process and over a restart.

A model is known here by a keyed digest of its address, name and key.
"""

from django.db import models


class Quirk(models.Model):
    """Something that a model was seen to do, such as refusing tools."""

    # The primary key of its connection. 0 is the installation's own address.
    connection_pk = models.BigIntegerField()
    model = models.CharField(max_length=32)
    name = models.CharField(max_length=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connection_pk", "model", "name"], name="one_quirk_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Pause(models.Model):
    """The time until which a model's server asked to be left alone."""

    model = models.CharField(max_length=32, primary_key=True)
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"Pause until {self.until}"


class Retry(models.Model):
    """A background job that is to run again, since its model failed."""

    job = models.CharField(max_length=20)
    # What the job carries. No foreign key: a job copes with a row that has gone.
    row_pk = models.BigIntegerField()
    model = models.CharField(max_length=32)
    failures = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField()
    # When it was last put on the queue, which may lose it.
    queued_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "row_pk"], name="one_retry_per_job")
        ]

    def __str__(self) -> str:
        return f"Retry of {self.job} {self.row_pk}"
