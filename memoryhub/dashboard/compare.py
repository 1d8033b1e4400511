"""The same turns, in two columns."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.agents import versions
from memoryhub.agents.connections import choose_model
from memoryhub.dashboard.bench import Bench
from memoryhub.dashboard.screen import PageRequest, form_screen
from memoryhub.workbench.comparison import compare, steps_to_compare
from memoryhub.workbench.script import Setup


class Column(forms.Form):
    version = forms.TypedChoiceField(coerce=int)
    model = forms.ChoiceField(required=False)
    backend = forms.ChoiceField(required=False)
    memory = forms.BooleanField(label="Memory on", required=False, initial=True)


def _column(
    request: PageRequest, prefix: str, number: int, choices: dict[str, Any]
) -> Column:
    form = Column(
        request.POST if request.method == "POST" else None,
        prefix=prefix,
        initial={"version": number},
    )
    for name in ("version", "model", "backend"):
        form.fields[name].choices = choices[f"{name}s"]  # type: ignore[attr-defined]
    return form


@form_screen(Permission.PLAY)
def comparison(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)
    agent, choices = bench.version.agent, bench.choices()
    live = versions.current_version(agent)
    other = bench.version if bench.version != live else versions.latest_version(agent)
    columns = [
        _column(request, "left", live.number, choices),
        _column(request, "right", other.number, choices),
    ]
    steps = steps_to_compare(bench.session) if bench.session else []
    shown: dict[str, Any] = {
        "bench": bench,
        "columns": columns,
        "steps": steps,
        "lacks_model": not bench.has_model,
    }
    if bench.session and all(column.is_valid() for column in columns):
        given = [column.cleaned_data for column in columns]
        setups = [
            Setup(
                versions.running_version(agent, data["version"]),
                data["model"],
                data["backend"],
                data["memory"],
            )
            for data in given
        ]
        left, right = compare(request.actor, bench.session, setups)
        shown["turns"] = [
            (step, [(a, b), (b, a)])
            for step, a, b in zip(steps, left, right, strict=False)
        ]
        shown["lacks_model"] = not any(
            choose_model(agent.project_id, s.model or s.version.model) for s in setups
        )
    return render(request, "playground/compare.html", shown)
