"""Agents: their settings, versions, differences and rollback."""

from typing import Any

from django import forms
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import Project
from memoryhub.agents import versions
from memoryhub.agents.connections import model_choices
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.dashboard.dialogs import bound, dialog, notify, submit, text_area
from memoryhub.dashboard.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
    page_of,
    screen,
    whole_number,
)
from memoryhub.stores.backends import backend_choices


def _count(
    label: str, help_text: str = "", *, required: bool = False
) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=required, help_text=help_text)


def _switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


class AgentForm(forms.Form):
    instructions = text_area(
        "Prompt",
        rows=9,
        required=False,
        strip=False,
        help_text="{{name}} is replaced by the memory of that name.",
    )
    model = forms.ChoiceField(required=False)
    temperature = forms.FloatField(
        required=False, help_text="Empty leaves it to the model."
    )
    tools = _switch(
        "Offer the memory tools",
        "Remember, recall, forget, and get and set for variables.",
    )
    memory = _switch("Memory", "Off stores nothing, not even a transcript.")
    private_memory = _switch("Keep what it learns to itself")
    extractor = forms.ChoiceField(
        label="Learn with", choices=AgentVersion.Extractor.choices
    )
    recall_limit = _count(
        "Recall limit",
        "Facts, and as many past messages, for each reply.",
        required=True,
    )
    context_tokens = _count("Token budget", "For the whole prompt.", required=True)
    backend = forms.ChoiceField(label="History backend", required=False)
    max_messages = _count("Window, in messages", "Empty is the installation's.")
    max_tokens = _count("Window, in tokens")
    summarize = _switch("Summarize what leaves the window")
    history_ttl = _count(
        "Forget history after idle seconds",
        "The transcript stays until retention deletes it.",
    )
    latest = forms.IntegerField(widget=forms.HiddenInput)

    GROUPS = {
        "Model": ("model", "temperature", "tools"),
        "Long-term memory": (
            "memory",
            "private_memory",
            "extractor",
            "recall_limit",
            "context_tokens",
        ),
        "History": (
            "backend",
            "max_messages",
            "max_tokens",
            "summarize",
            "history_ttl",
        ),
    }

    def __init__(
        self, data: Any, *, project: Project, version: AgentVersion, latest: int
    ) -> None:
        super().__init__(
            data, initial=versions.settings_of(version) | {"latest": latest}
        )
        self.fields["model"].choices = model_choices(project, version.model)  # type: ignore[attr-defined]
        self.fields["backend"].choices = backend_choices()  # type: ignore[attr-defined]
        self.names = list(
            dict.fromkeys(
                versions.PLACEHOLDER.findall(version.instructions)
                + list(version.variables)
            )
        )
        for name in self.names:
            self.fields[f"default.{name}"] = forms.CharField(
                label=name, required=False, initial=version.variables.get(name)
            )

    def groups(self) -> list[tuple[str, list[Any]]]:
        return [
            (title, [self[name] for name in names])
            for title, names in self.GROUPS.items()
        ]

    def defaults(self) -> list[Any]:
        return [self[f"default.{name}"] for name in self.names]

    def settings(self) -> dict[str, Any]:
        data = self.cleaned_data
        variables = {
            name: data[f"default.{name}"]
            for name in self.names
            if data[f"default.{name}"]
        }
        return {name: data[name] for name in versions.SETTINGS if name in data} | {
            "variables": variables
        }


def _find(request: PageRequest, pk: int) -> Agent:
    return one(versions.agents_in(request.actor.project), "agent", pk=pk)


@screen(Permission.EDIT_AGENTS)
def agents(request: PageRequest) -> HttpResponse:
    rows = versions.agents_in(request.actor.project).annotate(
        latest=Max("versions__number")
    )
    return render(request, "agents/list.html", {"page": page_of(request, rows, ["id"])})


class NewAgent(forms.Form):
    name = forms.CharField(
        help_text="Clients call it by this name, so it can't be changed."
    )


@form_screen(Permission.EDIT_AGENTS)
def create(request: PageRequest) -> HttpResponse:
    return dialog(
        request,
        "New agent",
        lambda data: versions.create_agent(request.actor, **data),
        form=bound(request, NewAgent),
        button="Create",
        done="The agent is created.",
        then=lambda version: link(request, "agent", version.agent_id),
    )


def _differences(
    older: AgentVersion | None, newer: AgentVersion
) -> list[tuple[str, ...]]:
    before, after = versions.settings_of(older or newer), versions.settings_of(newer)
    labels = {
        name: field.label or name.title()
        for name, field in AgentForm.base_fields.items()
    }
    shown = {
        name: [
            "default" if side[name] in (None, "") else str(side[name])
            for side in (before, after)
        ]
        for name in after
    }
    return [
        (str(labels.get(name, name.title())), *shown[name])
        for name in after
        if before[name] != after[name]
    ]


@form_screen(Permission.EDIT_AGENTS)
def agent(request: PageRequest, pk: int) -> HttpResponse:
    found = _find(request, pk)
    latest, number = (
        versions.latest_version(found),
        whole_number(request.GET, "version"),
    )
    version = latest if number is None else versions.running_version(found, number)
    form = bound(
        request,
        AgentForm,
        project=request.actor.project,
        version=version,
        latest=latest.number,
    )
    publish = "publish" in request.POST

    def save(data: dict[str, Any]) -> AgentVersion:
        return versions.change_agent(
            request.actor,
            found,
            publish=publish,
            expected_version=data["latest"],
            **form.settings(),
        )

    if saved := submit(form, save):
        state = (
            "is published"
            if publish
            else "is saved"
            if saved == found.published
            else "is saved as a draft"
        )
        notify(
            request,
            f"Version {saved.number} {state}.",
            versions.version_warnings(saved),
        )
        return redirect(link(request, "agent", pk))
    base = (
        found.published
        if found.published != version
        else found.versions.filter(number=version.number - 1).first()
    )
    shown = {
        "agent": found,
        "version": version,
        "form": form,
        "base": base,
        "differences": _differences(base, version),
    }
    return render(
        request,
        "agents/agent.html",
        shown | {"page": page_of(request, found.versions.all(), ["-number"], 15)},
    )


@action(Permission.EDIT_AGENTS)
def publish(request: PageRequest, pk: int, number: int) -> HttpResponse:
    found = _find(request, pk)
    is_rollback = found.published is not None and number < found.published.number
    versions.publish_version(request.actor, versions.running_version(found, number))
    notify(
        request,
        f"Rolled back to version {number}."
        if is_rollback
        else f"Version {number} is published.",
    )
    return redirect(link(request, "agent", pk, version=number))
