"""Saved scripts with expectations. Each run has a throwaway user of its own."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import normalize_newlines

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.agents.versions import current_version, draft_or_published
from memoryhub.audit import log as audit
from memoryhub.conversations.contexts import recalled_facts
from memoryhub.conversations.models import Message, Session
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.language.words import fold
from memoryhub.memories.editing import add_memory
from memoryhub.memories.models import Memory
from memoryhub.workbench import sandbox
from memoryhub.workbench.comparison import first_question
from memoryhub.workbench.copying import memories_at
from memoryhub.workbench.models import Fork, Scenario, ScenarioRun
from memoryhub.workbench.script import MOST_STEPS, Played, Setup, Step, play, steps_in

KEPT_RUNS = 50


def scenarios_for(actor: Actor) -> QuerySet[Scenario]:
    actor.require(Permission.PLAY)
    return actor.project.scenarios.select_related("agent__published")


def from_playground(actor: Actor, session: Session) -> Scenario:
    """An unsaved scenario of all that a test user said, expecting the last recall."""
    actor.require(Permission.READ, session.user)
    assert session.user is not None
    fork = Fork.objects.filter(session__user=session.user).first()
    said = Message.objects.filter(session__user=session.user).order_by("pk")
    start = first_question(fork.session) if fork else said.filter(role="user").first()
    if start is None:
        raise Conflict("This test user has said nothing yet.")
    steps = steps_in(said.filter(pk__gte=start.pk)[:2000])
    last_reply = said.filter(role="assistant").exclude(context=None).last()
    if steps and last_reply and last_reply.context:
        steps[-1].must_recall = recalled_facts(last_reply.context)[:1]
    known = [
        memory for memory in memories_at(start) if memory.status == Memory.Status.ACTIVE
    ]
    return Scenario(
        project=actor.project,
        agent=session.agent,
        user=session.user.copy_of or session.user,
        memories=[
            {"name": m.name, "content": m.content}
            for m in known
            if m.origin != Memory.Origin.DEFAULT
        ],
        steps=[asdict(step) for step in steps],
    )


def _check(name: str, steps: list[Step]) -> None:
    if not name.strip() or len(name) > 200:
        raise Invalid("Give the scenario a name of up to 200 characters.", field="name")
    if not 0 < len(steps) <= MOST_STEPS or not all(step.say.strip() for step in steps):
        raise Invalid(
            f"A scenario has 1 to {MOST_STEPS} steps, and the user says something in "
            "each."
        )
    if not any(
        step.must_recall or step.must_not_recall or step.reply_contains
        for step in steps
    ):
        raise Invalid(
            "Add an expectation to at least one step. Without one, the scenario could "
            "never fail."
        )
    script = [asdict(step) for step in steps]
    limits.check_size(script, limits.MESSAGE_BYTES, field="steps")


def _locked(scenario: Scenario) -> Scenario:
    """The scenario as it is stored now. Its user's lock comes first, as everywhere."""
    if scenario.user_id:
        lock_user(scenario.user_id)
    if scenario.pk is None:
        return scenario
    stored = Scenario.objects.select_for_update().filter(pk=scenario.pk).first()
    if stored is None:
        raise NotFound("This scenario was deleted in the meantime.")
    return stored


def _script(steps: list[Step]) -> list[Step]:
    """The steps without the line endings that tell one browser from another."""
    return [replace(step, say=normalize_newlines(step.say)) for step in steps]


def steps_of(scenario: Scenario) -> list[Step]:
    return [Step(**step) for step in scenario.steps]


@transaction.atomic
def save_scenario(
    actor: Actor,
    scenario: Scenario,
    *,
    name: str,
    steps: list[Step],
    agent: Agent | None = None,
    expected_version: int | None = None,
) -> Scenario:
    """Saves a new or an edited scenario. Other steps or another agent outdate its runs.

    An `expected_version` that is no longer the stored one is a conflict.
    """
    actor.require(Permission.PLAY)
    _check(name, steps)
    name = name.strip()
    agent = agent or scenario.agent
    stored = _locked(scenario)
    if stored.pk is not None:
        if expected_version not in (None, stored.version):
            raise Conflict(
                "Someone changed this scenario while you were editing.", field="version"
            )
        has_same_script = _script(steps) == _script(steps_of(stored))
        tests_the_same = has_same_script and agent.pk == stored.agent_id
        if tests_the_same and name == stored.name:
            return stored
        if not tests_the_same:
            stored.runs.update(outdated=True)
        stored.version += 1
    stored.name = name
    stored.agent = agent
    stored.steps = [asdict(step) for step in steps]
    stored.save()
    scenario.refresh_from_db()
    audit.record(actor, "scenario.save", f"scenario:{scenario.pk}")
    return scenario


@transaction.atomic
def delete_scenario(actor: Actor, scenario: Scenario) -> None:
    scenarios_for(actor).filter(pk=scenario.pk).delete()
    audit.record(actor, "scenario.delete", f"scenario:{scenario.pk}")


def _holds(text: str, wanted: str) -> bool:
    return " ".join(fold(wanted).split()) in " ".join(fold(text).split())


def _failures(step: Step, played: Played) -> Iterator[str]:
    if played.error:
        yield played.error
        return
    recalled = "\n".join(played.recalled)
    for text in step.must_recall:
        if not _holds(recalled, text):
            yield f"“{text}” was not recalled."
    for text in step.must_not_recall:
        if _holds(recalled, text):
            yield f"“{text}” was recalled, and must not be."
    for text in step.reply_contains:
        if not _holds(played.reply, text):
            yield f"The reply doesn't contain “{text}”."


@transaction.atomic
def _record_run(
    scenario: Scenario,
    version: AgentVersion,
    results: list[dict[str, Any]],
    seconds: float,
) -> ScenarioRun:
    stored = _locked(scenario)
    if (stored.steps, stored.agent_id) != (scenario.steps, scenario.agent_id):
        raise Conflict("The scenario was changed while it ran. Run it again.")
    newest_first = scenario.runs.order_by("-pk").values_list("pk", flat=True)
    scenario.runs.filter(pk__in=list(newest_first[KEPT_RUNS:])).delete()
    passed = not any(result["failures"] for result in results)
    return scenario.runs.create(
        agent_version=version, passed=passed, results=results, seconds=seconds
    )


def run_scenario(
    actor: Actor, scenario: Scenario, version: AgentVersion
) -> ScenarioRun:
    actor.require(Permission.PLAY)
    steps = steps_of(scenario)
    started = time.perf_counter()
    test_user = sandbox.new_test_user(actor, "scenario", scenario.user)
    with sandbox.temporary(actor, test_user) as user:
        for memory in scenario.memories:
            add_memory(actor, user_id=user.external_id, **memory)
        turns = play(actor, user, Setup(version), steps)
    results = [
        {
            "say": step.say,
            "reply": played.reply,
            "recalled": played.recalled,
            "failures": list(_failures(step, played)),
        }
        for step, played in zip(steps, turns, strict=True)
    ]
    return _record_run(scenario, version, results, time.perf_counter() - started)


def run_all(
    actor: Actor, scenarios: Iterable[Scenario], *, on_drafts: bool
) -> Iterator[ScenarioRun]:
    """Runs each on its agent's published version, or on its newest draft if any."""
    choose_version = draft_or_published if on_drafts else current_version
    for scenario in scenarios:
        yield run_scenario(actor, scenario, choose_version(scenario.agent))
