"""Sends what the outbox holds, tries again after growing waits, and prunes it.

Waits are columns, so no thread sleeps and a restart loses none.
"""

import random
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memoryhub.core import pacing
from memoryhub.core.database import release_connection
from memoryhub.core.queue import Job, enqueue
from memoryhub.webhooks import signing, transport
from memoryhub.webhooks.models import Delivery, Webhook
from memoryhub.webhooks.transport import Answer

Status = Delivery.Status
MINUTE = 60
HOUR = 3600
# The seconds after each failure: three days in all. After the last, it is given up.
WAITS = (
    *(2, 5, 15, MINUTE, 5 * MINUTE, 30 * MINUTE),
    *(2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR),
)
JITTER = 0.1
# No answer, and those that say that the receiver has too much to do.
OVERLOADED = (None, 429, 502, 503, 504)
PAUSE_SECONDS = 2
GONE = 410
# An attempt that has no result after this long died with its process.
CLAIM_SECONDS = transport.DEADLINE_SECONDS + 5
KEPT_FOR = {
    Status.DELIVERED: timedelta(days=7),
    Status.FAILED: timedelta(days=30),
    Status.PENDING: timedelta(days=30),
}
ROWS_PER_STEP = 500


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def _listening() -> QuerySet[Webhook]:
    return Webhook.objects.filter(enabled=True, paused_until__lte=timezone.now())


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Status.PENDING, due_at__lte=timezone.now())


def send(webhook: Webhook, delivery: Delivery) -> Answer:
    """Makes one attempt, and stores nothing."""
    headers = signing.signed_headers(webhook.secret, delivery.public_id, delivery.body)
    release_connection()
    return transport.post(webhook.url, headers, delivery.body)


def _claim(delivery: Delivery) -> bool:
    """Keeps other processes off a delivery. False if one of them was first."""
    with pacing.step():
        return bool(_due().filter(pk=delivery.pk).update(due_at=_after(CLAIM_SECONDS)))


def _record(delivery: Delivery, answer: Answer) -> None:
    status = Status.PENDING
    wait = 0.0
    if answer.is_success:
        status = Status.DELIVERED
    elif delivery.attempts >= len(WAITS):
        status = Status.FAILED
    else:
        wait = WAITS[delivery.attempts] * random.uniform(1, 1 + JITTER)
    Delivery.objects.filter(pk=delivery.pk, status=Status.PENDING).update(
        status=status,
        attempts=delivery.attempts + 1,
        result=answer.description,
        due_at=_after(max(wait, answer.retry_after or 0)),
    )


def _heed(webhook: Webhook, answer: Answer) -> None:
    """Spares a receiver that is gone or overloaded the rest of its backlog."""
    stored = Webhook.objects.filter(pk=webhook.pk)
    if answer.status == GONE:
        stored.update(enabled=False)
    elif answer.status in OVERLOADED:
        stored.update(paused_until=_after(answer.retry_after or PAUSE_SECONDS))


def deliver_due(webhook_pk: int) -> None:
    """Sends one webhook all that is due, one request at a time."""
    while webhook := _listening().filter(pk=webhook_pk).first():
        delivery = _due().filter(webhook=webhook).order_by("due_at").first()
        if delivery is None:
            return
        if not _claim(delivery):
            continue
        answer = send(webhook, delivery)
        with pacing.step():
            _record(delivery, answer)
            _heed(webhook, answer)


def enqueue_due() -> None:
    """Queues the webhooks whose waits are over, or whose jobs were lost."""
    owed = _listening().filter(Exists(_due().filter(webhook=OuterRef("pk"))))
    for pk in owed.values_list("pk", flat=True):
        enqueue(Job.DELIVER, pk)


def delete_in_steps(deliveries: QuerySet[Delivery]) -> None:
    while pks := list(deliveries.values_list("pk", flat=True)[:ROWS_PER_STEP]):
        with pacing.step():
            Delivery.objects.filter(pk__in=pks).delete()


def drop_old() -> None:
    for status, lifetime in KEPT_FOR.items():
        oldest = timezone.now() - lifetime
        delete_in_steps(Delivery.objects.filter(status=status, created_at__lt=oldest))
