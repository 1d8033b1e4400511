"""Chat models, under Settings."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.agents import connections, model_names
from memoryhub.agents.destinations import destinations, without_a_default
from memoryhub.agents.models import ModelConnection
from memoryhub.agents.presets import PRESETS
from memoryhub.core.errors import ModelFailure
from memoryhub.dashboard.shared.dialogs import bound, dialog, version_field
from memoryhub.dashboard.shared.screen import (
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
    version = version_field(required=False)


def _find(request: PageRequest, pk: int) -> ModelConnection:
    return one(request.actor.project.connections.all(), "model", pk=pk)


@screen(Permission.ADMINISTER)
def models(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    ways_out = destinations(project)
    shown = {
        "page": page_of(request, project.connections.all(), ["id"]),
        "presets": PRESETS,
        "destinations": ways_out,
        "text_leaves": any(destination.leaves for destination in ways_out),
    }
    return render(request, "settings/models.html", shown)


@form_screen(Permission.ADMINISTER)
def edit(request: PageRequest, pk: int | None = None) -> HttpResponse:
    found = _find(request, pk) if pk else None
    if found:
        title = f"Edit {found.name}"
        lead = "Leave the key empty to keep the saved one."
        stored = ("name", "base_url", "model", "is_default")
        initial = {field: getattr(found, field) for field in stored}
    else:
        name = request.GET.get("preset", "")
        preset = PRESETS.get(name, PRESETS["other"])
        title = f"Connect: {preset.label}"
        lead = f"{preset.hint} Agents that use it send their prompts there."
        initial = {"name": name.replace("other", ""), "base_url": preset.base_url}
    form = bound(request, ConnectionForm, initial=initial)
    if found is None:
        del form.fields["version"]

    def save(data: dict[str, Any]) -> ModelConnection:
        values = {name: value for name, value in data.items() if name != "version"}
        return connections.save_connection(request.actor, found, **values)

    return dialog(
        request,
        title,
        save,
        form=form,
        lead=lead,
        button="Save",
        done="The model is saved. Press Test to try it.",
        then=link(request, "models"),
    )


@action(Permission.ADMINISTER)
def test(request: PageRequest, pk: int) -> HttpResponse:
    found = _find(request, pk)
    try:
        shown = {"answer": connections.try_connection(request.actor, found)}
    except ModelFailure as failure:
        shown = {"failure": failure.message}
    return render(request, "settings/models.html#result", shown)


def _consequences_of_removing(connection: ModelConnection) -> str:
    sentences = ["Its key is deleted too."]
    naming_it = model_names.versions_naming(connection.project_id, connection.name)
    count = naming_it.count()
    if count:
        sentences.append(
            f"Agent versions that name it ({count}) can then neither run nor be "
            "published."
        )
    if connection.is_default:
        sentences.append(f"Agents that name no model will use: {without_a_default()}")
    return " ".join(sentences)


@form_screen(Permission.ADMINISTER)
def delete(request: PageRequest, pk: int) -> HttpResponse:
    found = _find(request, pk)
    return dialog(
        request,
        f"Remove {found.name}?",
        lambda _: connections.delete_connection(request.actor, found),
        lead=_consequences_of_removing(found),
        button="Remove",
        done="The model is removed.",
        then=link(request, "models"),
        danger=True,
    )
