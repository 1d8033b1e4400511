"""Records an event for the webhooks that want it, in the event's own transaction."""

import json
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from memoryhub.accounts.models import EndUser
from memoryhub.core.querying.prepared import Prepared
from memoryhub.core.queue import Job, enqueue
from memoryhub.webhooks.models import Delivery, Event, Webhook

# The name of a dashboard route, and the id in its address, if it has one.
Screen = tuple[str] | tuple[str, int | str]

_webhooks_of = Prepared(
    lambda project: Webhook.objects.select_related("project").filter(project=project)
)


def draft(webhook: Webhook, event: str, screen: Screen, **data: Any) -> Delivery:
    """An unsaved delivery."""
    now = timezone.now()
    project = webhook.project.name
    screen_name, *row_id = screen
    link = settings.MEMORYHUB_URL + reverse(screen_name, args=[project, *row_id])
    payload = {
        "type": event,
        "timestamp": now.isoformat().replace("+00:00", "Z"),
        "data": {**data, "project": project, "link": link},
    }
    body = json.dumps(payload, separators=(",", ":"))
    return Delivery(webhook=webhook, event=event, body=body, created_at=now, due_at=now)


def emit(
    event: Event,
    project_pk: int,
    screen: Screen,
    *,
    user: EndUser | None = None,
    **data: Any,
) -> None:
    """Owes the event to each subscriber. It is sent only if the transaction commits.

    `screen` shows the record. `data` takes our own ids, numbers and fixed words: never
    text, nor an id that a client chose. `user` is whom it concerns, and is not sent.
    """
    # A sandbox's copy of someone only replays what happened to the original.
    if user and (user.copy_of_id or user.is_stand_in):
        return
    if user and user.is_test:
        data["test_user"] = True
    for webhook in _webhooks_of(project_pk):
        if webhook.enabled and event in webhook.events:
            draft(webhook, event.value, screen, **data).save()
            enqueue(Job.DELIVER, webhook.pk)
