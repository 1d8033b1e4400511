"""What an admin does with webhooks: adds, tests and deletes them."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_owner
from memoryhub.audit import log as audit
from memoryhub.core.crypto import encrypt
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.webhooks import delivering, outbox, signing
from memoryhub.webhooks.addresses import Receiver
from memoryhub.webhooks.models import TEST_EVENT, Delivery, Event, Webhook

Status = Delivery.Status
# Each may take a thread, and a row for every event.
MOST_PER_PROJECT = 20


def webhooks_for(actor: Actor) -> QuerySet[Webhook]:
    actor.require(Permission.ADMINISTER)
    return actor.project.webhooks.all()


def find_webhook(actor: Actor, webhook_id: str) -> Webhook:
    if webhook := webhooks_for(actor).filter(public_id=webhook_id).first():
        return webhook
    raise NotFound("There is no such webhook in this project.")


def _check_events(events: Iterable[str]) -> list[str]:
    chosen = set(events)
    if not chosen or not chosen <= set(Event.values):
        raise Invalid(
            f"events must be one or more of: {', '.join(Event.values)}.", field="events"
        )
    return [event for event in Event.values if event in chosen]


@transaction.atomic
def create_webhook(actor: Actor, receiver: Receiver, events: Iterable[str]) -> Webhook:
    """`receiver` comes from `check_receiver`. Show the secret now, and never again."""
    existing = webhooks_for(actor)
    checked = _check_events(events)
    lock_owner(actor.project.pk, user_pk=None)
    if existing.count() >= MOST_PER_PROJECT:
        raise Conflict(
            f"A project can have {MOST_PER_PROJECT} webhooks. Delete one first."
        )
    webhook = Webhook.objects.create(
        project=actor.project,
        url=receiver.url,
        events=checked,
        encrypted_secret=encrypt(signing.new_secret()),
    )
    # The rest of a URL may be a secret of the receiver's.
    audit.record(
        actor, "webhook.add", webhook.public_id, host=receiver.host, events=checked
    )
    return webhook


def delete_webhook(actor: Actor, webhook: Webhook) -> None:
    """Deletes it with its deliveries, also those that haven't been sent."""
    stored = webhooks_for(actor).filter(pk=webhook.pk)
    with transaction.atomic():
        _, deleted = stored.delete()
        if not deleted.get(Webhook._meta.label):
            raise NotFound("This webhook was deleted in the meantime.")
        audit.record(actor, "webhook.delete", webhook.public_id)
    delivering.delete_in_steps(Delivery.objects.filter(webhook=webhook.pk))


def send_test(actor: Actor, webhook: Webhook) -> Delivery:
    """Sends a test at once, and only once. If it arrives, the webhook resumes."""
    actor.require(Permission.ADMINISTER)
    audit.record(actor, "webhook.test", webhook.public_id)
    delivery = outbox.draft(
        webhook, TEST_EVENT, ("webhooks",), webhook_id=webhook.public_id
    )
    answer = delivering.send(webhook, delivery)
    delivery.status = Status.DELIVERED if answer.is_success else Status.FAILED
    delivery.attempts = 1
    delivery.result = answer.description
    delivery.save()
    if answer.is_success:
        stored = Webhook.objects.filter(pk=webhook.pk)
        stored.update(enabled=True, paused_until=timezone.now())
    return delivery


def given_up(webhook: Webhook) -> QuerySet[Delivery]:
    return webhook.deliveries.filter(status=Status.FAILED).exclude(event=TEST_EVENT)


@transaction.atomic
def send_again(actor: Actor, webhook: Webhook) -> int:
    """Starts the deliveries that were given up afresh, and returns their number."""
    actor.require(Permission.ADMINISTER)
    count = given_up(webhook).update(
        status=Status.PENDING, attempts=0, due_at=timezone.now()
    )
    audit.record(actor, "webhook.resend", webhook.public_id, deliveries=count)
    return count
