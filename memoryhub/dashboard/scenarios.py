"""Writing and running scenarios."""

from dataclasses import replace
from typing import Any

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.agents import versions
from memoryhub.core.errors import Invalid
from memoryhub.dashboard.bench import Bench, version_choices
from memoryhub.dashboard.dialogs import dialog, notify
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
from memoryhub.workbench import scenarios
from memoryhub.workbench.models import Scenario, ScenarioRun
from memoryhub.workbench.script import MOST_STEPS, Step

EXPECTATIONS = ("must_recall", "must_not_recall", "reply_contains")


def _find(request: PageRequest, pk: int) -> Scenario:
    return one(scenarios.scenarios_for(request.actor), "scenario", pk=pk)


@screen(Permission.PLAY)
def scenario_list(request: PageRequest) -> HttpResponse:
    runs = (
        ScenarioRun.objects.select_related("agent_version")
        .defer("results")
        .order_by("-pk")[:5]
    )
    rows = scenarios.scenarios_for(request.actor).prefetch_related(
        Prefetch("runs", runs, to_attr="recent")
    )
    return render(request, "scenarios/list.html", {"page": page_of(request, rows)})


def _posted_steps(request: PageRequest, stored: list[Step]) -> list[Step]:
    steps = []
    for position in range(MOST_STEPS + 1):
        if (say := request.POST.get(f"say-{position}")) is None or request.POST.get(
            "remove"
        ) == str(position):
            continue
        lines = {
            name: request.POST.get(f"{name}-{position}", "").splitlines()
            for name in EXPECTATIONS
        }
        expected: dict[str, Any] = {
            name: [line.strip() for line in found if line.strip()]
            for name, found in lines.items()
        }
        # Recorded tool results belong to the words that called for them.
        base = next((step for step in stored if step.say == say), Step(say))
        steps.append(
            replace(
                base, new_session=f"new_session-{position}" in request.POST, **expected
            )
        )
    return steps + [Step("")] * ("add" in request.POST)


@form_screen(Permission.PLAY)
def edit(request: PageRequest, pk: int | None = None) -> HttpResponse:
    if pk:
        scenario = _find(request, pk)
    elif "session" in request.GET and (session := Bench.of(request).session):
        scenario = scenarios.from_playground(request.actor, session)
    else:
        scenario = Scenario(
            project=request.actor.project,
            agent=versions.find_agent(request.actor.project),
        )
    steps = [Step(**step) for step in scenario.steps] or [
        Step(""),
        Step("", new_session=True),
    ]
    shown = {
        "scenario": scenario,
        "agents": versions.agents_in(request.actor.project).order_by("name"),
    }
    if request.method == "POST":
        steps, scenario.name = (
            _posted_steps(request, steps),
            request.POST.get("name", ""),
        )
        scenario.agent = versions.find_agent(
            request.actor.project, request.POST.get("agent")
        )
        if not {"add", "remove"} & set(request.POST):
            try:
                scenarios.save_scenario(
                    request.actor, scenario, name=scenario.name, steps=steps
                )
            except Invalid as refusal:
                return render(
                    request,
                    "scenarios/edit.html",
                    shown | {"steps": steps, "error": refusal.message},
                )
            notify(request, "The scenario is saved.")
            return redirect(link(request, "scenario", scenario.pk))
    return render(request, "scenarios/edit.html", shown | {"steps": steps})


@screen(Permission.PLAY)
def scenario_page(request: PageRequest, pk: int) -> HttpResponse:
    scenario = _find(request, pk)
    runs = list(scenario.runs.select_related("agent_version").order_by("-pk"))
    chosen = next(
        (run for run in runs if str(run.pk) == request.GET.get("run")),
        runs[0] if runs else None,
    )
    choices = version_choices(versions.current_version(scenario.agent))
    return render(
        request,
        "scenarios/scenario.html",
        {"scenario": scenario, "runs": runs, "run": chosen, "versions": choices},
    )


@action(Permission.PLAY)
def run(request: PageRequest, pk: int) -> HttpResponse:
    scenario = _find(request, pk)
    version = versions.running_version(
        scenario.agent, whole_number(request.POST, "version")
    )
    scenarios.run_scenario(request.actor, scenario, version)
    return redirect(link(request, "scenario", pk))


@action(Permission.PLAY)
def run_all(request: PageRequest) -> HttpResponse:
    choose = (
        versions.latest_version if "draft" in request.POST else versions.current_version
    )
    runs = [
        scenarios.run_scenario(request.actor, s, choose(s.agent))
        for s in scenarios.scenarios_for(request.actor)
    ]
    summary = f"{sum(run.passed for run in runs)} of {len(runs)} passed."
    notify(
        request,
        *((summary, []) if all(run.passed for run in runs) else ("", [summary])),
    )
    return redirect(link(request, "scenarios"))


@form_screen(Permission.PLAY)
def delete(request: PageRequest, pk: int) -> HttpResponse:
    scenario = _find(request, pk)
    return dialog(
        request,
        "Delete this scenario?",
        lambda _: scenarios.delete_scenario(request.actor, scenario),
        lead="It also removes:",
        counts={"recorded runs": scenario.runs.count()},
        button="Delete",
        done="The scenario is deleted.",
        then=link(request, "scenarios"),
        danger=True,
    )
