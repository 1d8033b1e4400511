"""Webhooks and their last deliveries, under Settings."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from memoryhub.accounts.actors import Permission
from memoryhub.core.warnings import collected
from memoryhub.dashboard.shared.dialogs import bound, dialog, notify, submit
from memoryhub.dashboard.shared.screen import PageRequest, action, form_screen, go, link
from memoryhub.webhooks import managing
from memoryhub.webhooks.addresses import LONGEST_URL, check_receiver
from memoryhub.webhooks.models import Delivery, Event, Webhook

DELIVERIES_SHOWN = 10


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=LONGEST_URL,
        widget=forms.URLInput({"placeholder": "https://example.com/hook"}),
    )
    events = forms.MultipleChoiceField(
        choices=Event.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one event."},
    )


@dataclass(frozen=True)
class Card:
    webhook: Webhook
    deliveries: list[Delivery]
    waiting: int
    given_up: int


def _waiting(webhook: Webhook) -> int:
    return webhook.deliveries.filter(status=Delivery.Status.PENDING).count()


def _card(webhook: Webhook) -> Card:
    latest = webhook.deliveries.order_by("-pk")[:DELIVERIES_SHOWN]
    given_up = managing.given_up(webhook).count()
    return Card(webhook, list(latest), _waiting(webhook), given_up)


@form_screen(Permission.ADMINISTER)
def webhook_list(request: PageRequest) -> HttpResponse:
    def create(data: dict[str, Any]) -> Webhook:
        receiver = check_receiver(data["url"])
        return managing.create_webhook(request.actor, receiver, data["events"])

    form = bound(request, WebhookForm)
    created = submit(form, create)
    webhooks = managing.webhooks_for(request.actor).order_by("-pk")
    shown = {
        "secret": created.secret if created else "",
        "warnings": collected(),
        "form": WebhookForm() if created else form,
        "cards": [_card(webhook) for webhook in webhooks],
    }
    return render(request, "settings/webhooks.html", shown)


@action(Permission.ADMINISTER)
def test(request: PageRequest, ref: str) -> HttpResponse:
    webhook = managing.find_webhook(request.actor, ref)
    delivery = managing.send_test(request.actor, webhook)
    if delivery.status == Delivery.Status.DELIVERED:
        notify(request, f"The test arrived. {delivery.result}")
    else:
        messages.warning(request, f"The test failed. {delivery.result}")
    return go(request, link(request, "webhooks"))


@action(Permission.ADMINISTER)
def send_again(request: PageRequest, ref: str) -> HttpResponse:
    webhook = managing.find_webhook(request.actor, ref)
    count = managing.send_again(request.actor, webhook)
    notify(request, f"{count:,} deliver{pluralize(count, 'y,ies')} will be sent again.")
    return go(request, link(request, "webhooks"))


@form_screen(Permission.ADMINISTER)
def delete(request: PageRequest, ref: str) -> HttpResponse:
    webhook = managing.find_webhook(request.actor, ref)
    return dialog(
        request,
        "Delete this webhook?",
        lambda _: managing.delete_webhook(request.actor, webhook),
        lead=f"Nothing more is sent to {webhook.url}, not even what is still waiting.",
        button="Delete",
        done="The webhook is deleted.",
        then=link(request, "webhooks"),
        danger=True,
    )
