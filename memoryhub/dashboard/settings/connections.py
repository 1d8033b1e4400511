"""Chat models, under Settings."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from memoryhub.accounts.actors import Permission
from memoryhub.agents import abilities, connections, model_names
from memoryhub.agents.destinations import describe, destinations, without_a_default
from memoryhub.agents.models import ModelConnection
from memoryhub.agents.presets import PRESETS
from memoryhub.core.errors import ModelFailure, NotFound, Refusal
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

MODEL_LIST = "settings/model_list.html"


class ModelInput(forms.TextInput):
    """A text field, with a button that has the view offer the server's models in it."""

    address = ""

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        button = render_to_string(MODEL_LIST, {"address": self.address})
        return super().render(*args, **kwargs) + button


class ConnectionForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What agents call it.")
    base_url = forms.CharField(label="Address", max_length=500)
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again.",
    )
    model = forms.CharField(max_length=200, widget=ModelInput({"list": "model-names"}))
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
    installed = connections.installation_model()
    shown = {
        "page": page_of(request, project.connections.all(), ["id"]),
        "presets": PRESETS,
        "installation_model": describe(installed) if installed else "",
        "destinations": ways_out,
        "text_leaves": any(destination.leaves for destination in ways_out),
    }
    return render(request, "settings/models.html", shown)


def _list_models(request: PageRequest, found: ModelConnection | None) -> HttpResponse:
    shown: dict[str, Any] = {}
    try:
        shown["names"] = connections.listed_models(
            request.actor,
            found,
            base_url=request.POST.get("base_url", "").strip(),
            api_key=request.POST.get("api_key", "").strip(),
        )
    except Refusal as refusal:
        shown["failure"] = refusal.message
    return render(request, f"{MODEL_LIST}#names", shown)


@form_screen(Permission.ADMINISTER)
def edit(request: PageRequest, pk: int | None = None) -> HttpResponse:
    found = _find(request, pk) if pk else None
    if "list_models" in request.POST:
        return _list_models(request, found)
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
    form.fields["model"].widget.address = request.get_full_path()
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
def test(request: PageRequest, pk: int | None = None) -> HttpResponse:
    """Tries a connection, or else MEMORYHUB_MODEL."""
    model = connections.installation_model()
    if pk is not None:
        model = connections.chat_model(_find(request, pk))
    if model is None:
        raise NotFound("MEMORYHUB_MODEL is not set.")
    shown: dict[str, Any] = {}
    try:
        shown["report"] = abilities.try_model(request.actor, model)
    except ModelFailure as failure:
        shown["failure"] = failure.message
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
