"""Daily totals, what keeps them up to date, and prices. None holds anyone's words."""

from django.db import models

from memoryhub.accounts.models import Project


class Change(models.Model):
    """A note, written by a trigger, that something must be counted.

    Notes are only added and removed, so no writer waits for another.
    """

    session_pk = models.BigIntegerField(null=True, db_index=True)
    # A call to a model that belongs to no session.
    usage_pk = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"Change {self.pk}"


class Calendar(models.Model):
    """One row: the time zone whose days the totals are kept by."""

    zone = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.zone


class Share(models.Model):
    """What one conversation has added to the totals, so that it is counted once."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False
    )
    # No foreign key: the share outlives the session, and never waits for its lock.
    session_pk = models.BigIntegerField(null=True, unique=True)
    # A keyed digest of the session's id and start, by which a deleted conversation is
    # known when an import brings it back. Empty during an erasure, which then deletes
    # the share.
    digest = models.CharField(max_length=32, db_index=True)
    day = models.DateField()
    agent = models.CharField(max_length=100)
    version = models.PositiveIntegerField()
    # Each is a `Marks`: what the conversation has, and what went with its messages.
    marks = models.PositiveIntegerField(default=0)
    lost_marks = models.PositiveIntegerField(default=0)
    # The session's `last_seq` when its deletion began. Null until then.
    deleted_at_seq = models.PositiveIntegerField(null=True)
    # The newest of its calls to a model that is in the totals.
    last_usage_pk = models.BigIntegerField(default=0)
    last_usage_at = models.DateTimeField(null=True)
    # True once an import has brought it back, with new rows for its old calls.
    has_returned = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Share {self.pk}"


class DailyTotal(models.Model):
    """One day of one agent version. It names both, so that it outlives their rows."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False
    )
    day = models.DateField()
    # The day's Monday.
    week = models.DateField()
    agent = models.CharField(max_length=100)
    version = models.PositiveIntegerField()

    class Meta:
        abstract = True


class DailyCounts(DailyTotal):
    """Numbers of conversations. `marks.FIGURES` says what each one counts."""

    # What can still be opened is kept apart from what has been deleted.
    is_deleted = models.BooleanField()
    conversations = models.IntegerField(default=0)
    rated = models.IntegerField(default=0)
    rated_good = models.IntegerField(default=0)
    rated_bad = models.IntegerField(default=0)
    graded = models.IntegerField(default=0)
    passed = models.IntegerField(default=0)
    with_signals = models.IntegerField(default=0)
    no_reply = models.IntegerField(default=0)
    wants_person = models.IntegerField(default=0)
    frustrated = models.IntegerField(default=0)
    repeated = models.IntegerField(default=0)
    refused = models.IntegerField(default=0)
    forgot = models.IntegerField(default=0)
    ungraded_bad = models.IntegerField(default=0)
    ungraded_no_reply = models.IntegerField(default=0)
    ungraded_signals = models.IntegerField(default=0)

    class Meta:
        verbose_name_plural = "daily counts"
        constraints = [
            models.UniqueConstraint(
                fields=["project", "day", "agent", "version", "is_deleted"],
                name="one_count_a_day",
            )
        ]

    def __str__(self) -> str:
        return f"Counts of {self.day}"


class DailyTokens(DailyTotal):
    """The tokens that one model used for one purpose."""

    purpose = models.CharField(max_length=20)
    connection = models.CharField(max_length=100, blank=True)
    model = models.CharField(max_length=200)
    prompt_tokens = models.BigIntegerField(default=0)
    # Those of the prompt's that the provider read from its cache.
    cached_tokens = models.BigIntegerField(default=0)
    completion_tokens = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "daily tokens"
        constraints = [
            models.UniqueConstraint(
                fields=[
                    "project",
                    "day",
                    "agent",
                    "version",
                    "purpose",
                    "connection",
                    "model",
                ],
                name="one_token_total_a_day",
            )
        ]

    def __str__(self) -> str:
        return f"Tokens of {self.day}"


class Price(models.Model):
    """What a million tokens cost. It stays when its connection goes, for past weeks."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="prices", db_index=False
    )
    # The connection's name. Empty for a model at OPENAI_BASE_URL.
    connection = models.CharField(max_length=100, blank=True)
    model = models.CharField(max_length=200)
    prompt = models.DecimalField(max_digits=14, decimal_places=6)
    # Null if cached tokens cost what other prompt tokens do.
    cached = models.DecimalField(max_digits=14, decimal_places=6, null=True)
    completion = models.DecimalField(max_digits=14, decimal_places=6)
    # The same for all of a project's prices.
    currency = models.CharField(max_length=3)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "connection", "model"], name="one_price_per_model"
            )
        ]

    def __str__(self) -> str:
        return f"Price {self.pk}"
