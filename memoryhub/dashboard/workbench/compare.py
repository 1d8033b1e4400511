"""The Compare screen: runs the same turns on two sets of settings."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.agents import versions
from memoryhub.agents.connections import choose_model
from memoryhub.agents.models import AgentVersion
from memoryhub.dashboard.shared.dialogs import bound
from memoryhub.dashboard.shared.screen import PageRequest, form_screen
from memoryhub.dashboard.workbench.bench import Bench
from memoryhub.workbench.comparison import compare, steps_to_compare
from memoryhub.workbench.script import Setup


class Column(forms.Form):
    version = forms.TypedChoiceField(coerce=int)
    model = forms.ChoiceField(required=False)
    backend = forms.ChoiceField(required=False)
    memory = forms.BooleanField(
        label="Memory on",
        required=False,
        initial=True,
        help_text="With memory off, each turn is sent alone.",
    )


def _column(
    request: PageRequest, bench: Bench, side: str, version: AgentVersion
) -> Column:
    # Both sides begin on the playground's model, so no other gets the text unasked.
    initial = {"version": version.number, "model": bench.model}
    form = bound(request, Column, prefix=side, initial=initial)
    choices = bench.choices()
    form.fields["version"].choices = choices["versions"]
    form.fields["model"].choices = choices["models"]
    form.fields["backend"].choices = choices["backends"]
    return form


def _setup(bench: Bench, column: Column) -> Setup:
    data = column.cleaned_data
    version = versions.running_version(bench.version.agent, data["version"])
    return Setup(version, data["model"], data["backend"], data["memory"])


def _has_model(setup: Setup) -> bool:
    name = setup.model or setup.version.model
    return choose_model(setup.version.agent.project_id, name) is not None


@form_screen(Permission.PLAY)
def comparison(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)
    live = versions.current_version(bench.version.agent)
    other = bench.version
    if other == live:
        other = versions.draft_or_published(bench.version.agent)
    columns = [
        _column(request, bench, "left", live),
        _column(request, bench, "right", other),
    ]
    steps = steps_to_compare(bench.session) if bench.session else []
    shown: dict[str, Any] = {
        "bench": bench,
        "columns": columns,
        "steps": steps,
        "lacks_model": not bench.has_model,
    }
    if bench.session and all(column.is_valid() for column in columns):
        setups = [_setup(bench, column) for column in columns]
        lefts, rights = compare(request.actor, bench.session, setups)
        # Each side comes with its opposite, against which differences are marked.
        shown["turns"] = [
            (step, [(left, right), (right, left)])
            for step, left, right in zip(steps, lefts, rights, strict=False)
        ]
        shown["lacks_model"] = not any(_has_model(setup) for setup in setups)
    return render(request, "workbench/playground/compare.html", shown)
