"""Writing and running scenarios."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import normalize_newlines

from memoryhub.accounts.actors import Permission
from memoryhub.agents import versions
from memoryhub.core.errors import Conflict, Invalid, TooLarge
from memoryhub.dashboard.shared import conflicts
from memoryhub.dashboard.shared.dialogs import dialog, notify
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
    page_of,
    screen,
    whole_number,
)
from memoryhub.dashboard.workbench.bench import Bench, version_choices
from memoryhub.workbench import scenarios
from memoryhub.workbench.models import Scenario, ScenarioRun
from memoryhub.workbench.script import EXPECTATIONS, MOST_STEPS, Step

RUNS_LISTED = 5


def _find(request: PageRequest, pk: int) -> Scenario:
    return one(scenarios.scenarios_for(request.actor), "scenario", pk=pk)


@screen(Permission.PLAY)
def scenario_list(request: PageRequest) -> HttpResponse:
    runs = ScenarioRun.objects.select_related("agent_version").defer("results")
    recent = Prefetch("runs", runs.order_by("-pk")[:RUNS_LISTED], to_attr="recent")
    rows = scenarios.scenarios_for(request.actor).prefetch_related(recent)
    page = page_of(request, rows)
    return render(request, "workbench/scenarios/list.html", {"page": page})


def _posted_lines(request: PageRequest, field: str) -> list[str]:
    lines = request.POST.get(field, "").splitlines()
    return [line.strip() for line in lines if line.strip()]


def _posted_step(request: PageRequest, position: int, stored: list[Step]) -> Step:
    say = normalize_newlines(request.POST[f"say-{position}"])
    expected: dict[str, Any] = {
        name: _posted_lines(request, f"{name}-{position}") for name in EXPECTATIONS
    }
    # Recorded tool results belong to the words that called for them. Where those were
    # said twice, the step in the same place comes first.
    candidates = list(stored)
    if position < len(stored):
        candidates.insert(0, stored[position])
    same = [step for step in candidates if normalize_newlines(step.say) == say]
    step = same[0] if same else Step(say)
    new_session = f"new_session-{position}" in request.POST
    return replace(step, new_session=new_session, **expected)


def _posted_steps(request: PageRequest, stored: list[Step]) -> list[Step]:
    steps = []
    for position in range(MOST_STEPS + 1):
        is_removed = request.POST.get("remove") == str(position)
        if f"say-{position}" in request.POST and not is_removed:
            steps.append(_posted_step(request, position, stored))
    if "add" in request.POST:
        steps.append(Step(""))
    return steps


def _scenario_to_edit(request: PageRequest, pk: int | None) -> Scenario:
    if pk:
        return _find(request, pk)
    if "session" in request.GET:
        session = Bench.of(request).session
        if session:
            return scenarios.from_playground(request.actor, session)
    project = request.actor.project
    return Scenario(project=project, agent=versions.find_agent(project))


def _editor(
    request: PageRequest, scenario: Scenario, entered: dict[str, Any], **notices: Any
) -> HttpResponse:
    agents = versions.agents_in(request.actor.project).order_by("name")
    shown = {"scenario": scenario, "agents": agents, **entered, **notices}
    return render(request, "workbench/scenarios/edit.html", shown)


@form_screen(Permission.PLAY)
def edit(request: PageRequest, pk: int | None = None) -> HttpResponse:
    scenario = _scenario_to_edit(request, pk)
    stored_steps = scenarios.steps_of(scenario)
    entered: dict[str, Any] = {
        "name": scenario.name,
        "agent": scenario.agent,
        "steps": stored_steps or [Step(""), Step("", new_session=True)],
        "expected_version": scenario.version,
    }
    if request.method != "POST":
        return _editor(request, scenario, entered)
    entered = {
        "name": request.POST.get("name", ""),
        "agent": versions.find_agent(request.actor.project, request.POST.get("agent")),
        "steps": _posted_steps(request, stored_steps),
        "expected_version": whole_number(request.POST, "version"),
    }
    if "add" in request.POST or "remove" in request.POST:
        return _editor(request, scenario, entered)
    try:
        scenarios.save_scenario(request.actor, scenario, **entered)
    except Conflict as refusal:
        # Steps have no ids to merge by, so the colleague's are shown beside these.
        scenario.refresh_from_db()
        entered["expected_version"] = scenario.version
        error = f"{refusal.message} {conflicts.ADVICE}"
        return _editor(request, scenario, entered, error=error, is_conflict=True)
    except (Invalid, TooLarge) as refusal:
        return _editor(request, scenario, entered, error=refusal.message)
    notify(request, "The scenario is saved.")
    return redirect(link(request, "scenario", scenario.pk))


def _run_to_show(request: PageRequest, runs: list[ScenarioRun]) -> ScenarioRun | None:
    """The one asked for, or else the newest, if it ran the present script."""
    asked_for = whole_number(request.GET, "run")
    for candidate in runs:
        if candidate.pk == asked_for:
            return candidate
    if runs and not runs[0].outdated:
        return runs[0]
    return None


@screen(Permission.PLAY)
def scenario_page(request: PageRequest, pk: int) -> HttpResponse:
    scenario = _find(request, pk)
    runs = list(scenario.runs.select_related("agent_version").order_by("-pk"))
    version = versions.working_version(scenario.agent)
    shown = {
        "scenario": scenario,
        "runs": runs,
        "run": _run_to_show(request, runs),
        "version": version,
        "versions": version_choices(version),
    }
    return render(request, "workbench/scenarios/scenario.html", shown)


@action(Permission.PLAY)
def run(request: PageRequest, pk: int) -> HttpResponse:
    scenario = _find(request, pk)
    number = whole_number(request.POST, "version")
    version = versions.running_version(scenario.agent, number)
    scenarios.run_scenario(request.actor, scenario, version)
    return redirect(link(request, "scenario", pk))


@action(Permission.PLAY)
def run_all(request: PageRequest) -> HttpResponse:
    every = scenarios.scenarios_for(request.actor)
    on_drafts = "draft" in request.POST
    runs = list(scenarios.run_all(request.actor, every, on_drafts=on_drafts))
    passed = sum(run.passed for run in runs)
    summary = f"{passed} of {len(runs)} passed."
    if passed == len(runs):
        notify(request, summary)
    else:
        messages.warning(request, summary)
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
