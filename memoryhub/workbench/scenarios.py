"""Saved scripts with expectations. Each run has a user of its own, who is discarded afterwards."""

import time
from collections.abc import Iterator
from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.users import lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.audit import log as audit
from memoryhub.conversations.contexts import recalled_facts
from memoryhub.conversations.models import Message, Session
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.memories.editing import add_memory
from memoryhub.memories.models import Memory
from memoryhub.text.terms import fold
from memoryhub.workbench import sandbox
from memoryhub.workbench.comparison import first_question
from memoryhub.workbench.models import Fork, Scenario, ScenarioRun
from memoryhub.workbench.script import MOST_STEPS, Played, Setup, Step, play, steps_in

KEPT_RUNS = 50


def scenarios_for(actor: Actor) -> QuerySet[Scenario]:
    actor.require(Permission.PLAY)
    return actor.project.scenarios.select_related("agent__published")


def from_playground(actor: Actor, session: Session) -> Scenario:
    """Unsaved. It holds all that the test user has said, and expects the last reply's facts again."""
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
        memory
        for memory in sandbox.memories_at(start)
        if memory.status == Memory.Status.ACTIVE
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


@transaction.atomic
def save_scenario(
    actor: Actor, scenario: Scenario, *, name: str, steps: list[Step]
) -> Scenario:
    actor.require(Permission.PLAY)
    if not name.strip() or len(name) > 200:
        raise Invalid("Give the scenario a name of up to 200 characters.", field="name")
    if not 0 < len(steps) <= MOST_STEPS or not all(step.say.strip() for step in steps):
        raise Invalid(
            f"A scenario has 1 to {MOST_STEPS} steps, and the user says something in each."
        )
    if not any(
        step.must_recall or step.must_not_recall or step.reply_contains
        for step in steps
    ):
        raise Invalid(
            "Add an expectation to at least one step. Without one, the scenario could never fail."
        )
    scenario.name, scenario.steps = name.strip(), [asdict(step) for step in steps]
    limits.check_size(scenario.steps, limits.MESSAGE_BYTES, field="steps")
    if scenario.user_id:
        lock_user(scenario.user_id)
    scenario.save()
    audit.record(actor, "scenario.save", f"scenario:{scenario.pk}")
    return scenario


@transaction.atomic
def delete_scenario(actor: Actor, scenario: Scenario) -> None:
    scenarios_for(actor).filter(pk=scenario.pk).delete()
    audit.record(actor, "scenario.delete", f"scenario:{scenario.pk}")


def _failures(step: Step, played: Played) -> Iterator[str]:
    def holds(text: str, wanted: str) -> bool:
        return " ".join(fold(wanted).split()) in " ".join(fold(text).split())

    if played.error:
        yield played.error
        return
    recalled = "\n".join(played.recalled)
    yield from (
        f"“{text}” was not recalled."
        for text in step.must_recall
        if not holds(recalled, text)
    )
    yield from (
        f"“{text}” was recalled, and must not be."
        for text in step.must_not_recall
        if holds(recalled, text)
    )
    yield from (
        f"The reply doesn't contain “{text}”."
        for text in step.reply_contains
        if not holds(played.reply, text)
    )


def run_scenario(
    actor: Actor, scenario: Scenario, version: AgentVersion
) -> ScenarioRun:
    actor.require(Permission.PLAY)
    steps, started = [Step(**step) for step in scenario.steps], time.perf_counter()
    with sandbox.temporary(
        actor, sandbox.new_test_user(actor, "scenario", scenario.user)
    ) as user:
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
    with transaction.atomic():
        if scenario.user_id:
            lock_user(scenario.user_id)
        if not Scenario.objects.filter(pk=scenario.pk, steps=scenario.steps).exists():
            raise Conflict("The scenario was changed while it ran. Run it again.")
        scenario.runs.filter(
            pk__in=list(
                scenario.runs.order_by("-pk").values_list("pk", flat=True)[KEPT_RUNS:]
            )
        ).delete()
        passed = not any(result["failures"] for result in results)
        seconds = time.perf_counter() - started
        return scenario.runs.create(
            agent_version=version, passed=passed, results=results, seconds=seconds
        )
