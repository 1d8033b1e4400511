"""Chat models, under Settings."""

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.agents import connections
from memoryhub.agents.models import ModelConnection
from memoryhub.agents.presets import PRESETS
from memoryhub.core.errors import ModelFailure
from memoryhub.dashboard.dialogs import bound, dialog
from memoryhub.dashboard.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
    page_of,
    screen,
)


class ConnectionForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What agents call it.")
    base_url = forms.CharField(label="Address", max_length=500)
    model = forms.CharField(max_length=200)
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again.",
    )
    is_default = forms.BooleanField(
        label="Use it for every agent that names no model", required=False
    )


def _find(request: PageRequest, pk: int) -> ModelConnection:
    return one(request.actor.project.connections.all(), "model", pk=pk)


@screen(Permission.ADMINISTER)
def models(request: PageRequest) -> HttpResponse:
    saved = request.actor.project.connections.all()
    shown = {
        "page": page_of(request, saved, ["id"]),
        "presets": PRESETS,
        "has_default": saved.filter(is_default=True).exists(),
        "fallback": settings.MEMORYHUB_MODEL,
    }
    return render(request, "settings/models.html", shown)


@form_screen(Permission.ADMINISTER)
def edit(request: PageRequest, pk: int | None = None) -> HttpResponse:
    found = _find(request, pk) if pk else None
    name = request.GET.get("preset", "")
    preset = PRESETS.get(name, PRESETS["other"])
    initial = {"name": name.replace("other", ""), "base_url": preset.base_url}
    if found:
        initial = {
            field: getattr(found, field)
            for field in ("name", "base_url", "model", "is_default")
        }
    return dialog(
        request,
        f"Edit {found.name}" if found else f"Connect: {preset.label}",
        lambda data: connections.save_connection(request.actor, found, **data),
        form=bound(request, ConnectionForm, initial=initial),
        lead="Leave the key empty to keep the saved one."
        if found
        else f"{preset.hint} Agents that use it send their prompts there.",
        button="Save",
        done="The model is saved. Press Test to try it.",
        then=link(request, "models"),
    )


@action(Permission.ADMINISTER)
def test(request: PageRequest, pk: int) -> HttpResponse:
    try:
        shown = {
            "answer": connections.try_connection(request.actor, _find(request, pk))
        }
    except ModelFailure as failure:
        shown = {"failure": failure.message}
    return render(request, "settings/models.html#result", shown)


@form_screen(Permission.ADMINISTER)
def delete(request: PageRequest, pk: int) -> HttpResponse:
    found = _find(request, pk)
    return dialog(
        request,
        f"Remove {found.name}?",
        lambda _: connections.delete_connection(request.actor, found),
        lead="Its key is deleted too.",
        button="Remove",
        done="The model is removed.",
        then=link(request, "models"),
        danger=True,
    )
