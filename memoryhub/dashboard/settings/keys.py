"""API keys, under Settings."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts import keys
from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import ApiKey
from memoryhub.dashboard.shared import snippets
from memoryhub.dashboard.shared.dialogs import bound, dialog, submit
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    page_of,
)

SCOPES = {
    "write": "Write: chat, store and delete",
    "read": "Read only",
    "admin": "Admin: also agents, erasure, export",
}


class KeyForm(forms.Form):
    name = forms.CharField(
        max_length=100,
        help_text="Who or what will use it. The audit log shows this name.",
    )
    scope = forms.ChoiceField(choices=list(SCOPES.items()))
    rate_limit = forms.IntegerField(
        label="Requests a minute", required=False, help_text="Empty is the default."
    )


@form_screen(Permission.ADMINISTER)
def key_list(request: PageRequest) -> HttpResponse:
    form = bound(request, KeyForm)
    token = submit(form, lambda data: keys.create_key(request.actor, **data))
    if token and form.cleaned_data["scope"] == ApiKey.Scope.READ:
        route = "search"
        body = {"user_id": "alice", "query": "name"}
        chatting_key = None
    else:
        route = "chat"
        body = {"user_id": "alice", "message": "My name is Alice"}
        chatting_key = token
    shown = {
        "token": token,
        "curl": snippets.curl(request, route, body, token),
        "clients": snippets.for_clients(request, chatting_key),
        "form": KeyForm() if token else form,
        "page": page_of(request, request.actor.project.keys.all()),
    }
    return render(request, "settings/keys.html", shown)


@form_screen(Permission.ADMINISTER)
def revoke_key(request: PageRequest, pk: int) -> HttpResponse:
    key = one(request.actor.project.keys.all(), "key", pk=pk)
    return dialog(
        request,
        f"Revoke {key.name}?",
        lambda _: keys.revoke_key(request.actor, key),
        lead=(
            "Requests with this key, and with the browser tokens that it issued, are "
            "refused from now on."
        ),
        button="Revoke",
        done="The key is revoked.",
        then=link(request, "keys"),
        danger=True,
    )
