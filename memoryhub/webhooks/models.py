"""Webhooks, and the outbox of what each is owed."""

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.core import ids
from memoryhub.core.crypto import decrypt

# What the test button sends. Nobody subscribes to it.
TEST_EVENT = "webhook.test"


class Event(models.TextChoices):
    REPLY_FAILED = "reply.failed", "A model failed to reply"
    FEEDBACK_BAD = "feedback.bad", "A customer gave a bad rating"
    FLAG_OPENED = "flag.opened", "Staff flagged a conversation"
    MEMORY_CHANGED = "memory.changed", "A memory was added, changed or deleted"
    ERASURE_REQUESTED = "erasure.requested", "An erasure was requested"
    ERASURE_COMPLETED = "erasure.completed", "An erasure is complete"


def webhook_id() -> str:
    return ids.new_id("whk")


def delivery_id() -> str:
    return ids.new_id("evt")


class Webhook(models.Model):
    """An address that is told of some of a project's events."""

    public_id = models.CharField(max_length=40, unique=True, default=webhook_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    url = models.TextField()
    events = models.JSONField(default=list)
    encrypted_secret = models.TextField()
    # False once the receiver has answered 410, until a test succeeds.
    enabled = models.BooleanField(default=True)
    # Nothing is sent before this, since the receiver is down or asked for a pause.
    paused_until = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.public_id

    @property
    def secret(self) -> str:
        return decrypt(self.encrypted_secret)


class Delivery(models.Model):
    """One event for one webhook. It holds ids, and nothing that names a user."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    public_id = models.CharField(max_length=40, default=delivery_id)
    # With a constraint, deleting a webhook would fail a chat turn that is just writing
    # to its outbox. A row that outlives its webhook is never sent, and is pruned.
    webhook = models.ForeignKey(
        Webhook, models.DO_NOTHING, related_name="deliveries", db_constraint=False
    )
    event = models.CharField(max_length=40)
    # The bytes that are signed and sent, the same at every attempt.
    body = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    # How the last attempt went, in our own words.
    result = models.CharField(max_length=300, blank=True)
    due_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["webhook", "status", "due_at"], name="deliveries_by_status"
            ),
            models.Index(fields=["status", "created_at"], name="deliveries_by_age"),
        ]

    def __str__(self) -> str:
        return self.public_id
