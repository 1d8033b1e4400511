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
from memoryhub.workbench.models import Fork, Scenario, ScenarioRun
from memoryhub.workbench.past import memories_at
from memoryhub.workbench.script import MOST_STEPS, Played, Setup, Step, play, steps_in

KEPT_RUNS = 50
MOST_MESSAGES = 2000


def scenarios_for(actor: Actor) -> QuerySet[Scenario]:
    actor.require(Permission.PLAY)
    return actor.project.scenarios.select_related("agent__published")


def _known_at(question: Message) -> list[dict[str, str]]:
    """The memories that a scenario which starts at this question begins with."""
    known = []
    for memory in memories_at(question):
        is_active = memory.status == Memory.Status.ACTIVE
        if is_active and memory.origin != Memory.Origin.DEFAULT:
            known.append({"name": memory.name, "content": memory.content})
    return known


def from_playground(actor: Actor, session: Session) -> Scenario:
    """An unsaved scenario of all that the session's test user said.

    Its last step expects the first of the facts that the last reply recalled.
    """
    actor.require(Permission.READ, session.user)
    assert session.user is not None
    fork = Fork.objects.filter(session__user=session.user).first()
    said = Message.objects.filter(session__user=session.user).order_by("pk")
    if fork:
        start = first_question(fork.session)
    else:
        start = said.filter(role="user").first()
    if start is None:
        raise Conflict("This test user has said nothing yet.")
    steps = steps_in(said.filter(pk__gte=start.pk)[:MOST_MESSAGES])
    last_reply = said.filter(role="assistant").exclude(context=None).last()
    if steps and last_reply and last_reply.context:
        steps[-1].must_recall = recalled_facts(last_reply.context)[:1]
    return Scenario(
        project=actor.project,
        agent=session.agent,
        user=session.user.copy_of or session.user,
        memories=_known_at(start),
        steps=[asdict(step) for step in steps],
    )


def check(name: str, steps: list[Step]) -> None:
    if not name.strip() or len(name) > 200:
        raise Invalid("Give the scenario a name of up to 200 characters.", field="name")
    each_says_something = all(step.say.strip() for step in steps)
    if not 0 < len(steps) <= MOST_STEPS or not each_says_something:
        raise Invalid(
            f"A scenario has 1 to {MOST_STEPS} steps, and the user says something in "
            "each."
        )
    if not any(step.has_expectation for step in steps):
        raise Invalid(
            "Add an expectation to at least one step. Without one, the scenario could "
            "never fail."
        )
    script = [asdict(step) for step in steps]
    limits.check_size(script, limits.MESSAGE_BYTES, field="steps")


def _locked(scenario: Scenario) -> Scenario:
    """Locks the scenario, and reads it again. Its user is locked first, as always."""
    if scenario.user_id:
        lock_user(scenario.user_id)
    if scenario.pk is None:
        return scenario
    stored = Scenario.objects.select_for_update().filter(pk=scenario.pk).first()
    if stored is None:
        raise NotFound("This scenario was deleted in the meantime.")
    return stored


def _script(steps: list[Step]) -> list[Step]:
    """The steps with uniform line endings, since browsers send different ones."""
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
    check(name, steps)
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
    """Whether the text holds these words, whatever their case, accents and spacing."""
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
    for text in step.must_know:
        if not _holds("\n".join(played.known), text):
            yield f"No memory in the prompt holds “{text}”."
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
    seconds = time.perf_counter() - started
    return _record_run(scenario, version, results, seconds)


def run_all(
    actor: Actor, scenarios: Iterable[Scenario], *, on_drafts: bool
) -> Iterator[ScenarioRun]:
    """Runs each on its agent's published version, or `on_drafts` on its draft."""
    for scenario in scenarios:
        if on_drafts:
            version = draft_or_published(scenario.agent)
        else:
            version = current_version(scenario.agent)
        yield run_scenario(actor, scenario, version)
