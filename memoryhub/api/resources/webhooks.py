"""Routes that add, list and delete webhooks."""

from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.records import Json
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.webhooks import managing
from memoryhub.webhooks.addresses import check_receiver
from memoryhub.webhooks.models import Event, Webhook


class NewWebhook(Shape):
    example = {"url": "https://example.com/hook", "events": ["feedback.bad"]}

    url = fields.Text(
        required=True,
        allow_blank=False,
        help_text="Public, unless MEMORYHUB_WEBHOOK_HOSTS allows its host",
    )
    events = fields.Items(
        child=fields.Choice(Event.values), help_text="All of them unless given"
    )


class WebhookOut(TypedDict):
    id: str
    url: str
    events: list[str]
    enabled: bool
    created_at: datetime


class NewWebhookOut(WebhookOut):
    secret: str


def _webhook_out(webhook: Webhook) -> WebhookOut:
    return {
        "id": webhook.public_id,
        "url": webhook.url,
        "events": webhook.events,
        "enabled": webhook.enabled,
        "created_at": webhook.created_at,
    }


class Webhooks(Endpoint):
    @operation(
        "List webhooks",
        needs=Permission.ADMINISTER,
        query=fields.Paged,
        returns=list_of(WebhookOut),
    )
    def get(self, call: Call) -> Json:
        return call.page(managing.webhooks_for(call.actor), ["-id"], _webhook_out)

    @operation(
        "Add a webhook",
        needs=Permission.ADMINISTER,
        body=NewWebhook,
        returns=NewWebhookOut,
        statuses=[201],
    )
    def post(self, call: Call) -> NewWebhookOut:
        """Only this answer has the `secret`, with which deliveries are signed."""
        receiver = check_receiver(call.data["url"])
        events = call.data.get("events", Event.values)

        def create() -> Refs:
            created = managing.create_webhook(call.actor, receiver, events)
            return {"webhook": created.public_id}

        webhook = managing.find_webhook(call.actor, once(call, create)["webhook"])
        return {**_webhook_out(webhook), "secret": webhook.secret}


class OneWebhook(Endpoint):
    @operation("Delete a webhook", needs=Permission.ADMINISTER, statuses=[204])
    def delete(self, call: Call, webhook_id: str) -> None:
        webhook = managing.find_webhook(call.actor, webhook_id)
        managing.delete_webhook(call.actor, webhook)
