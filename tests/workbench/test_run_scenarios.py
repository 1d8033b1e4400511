"""The command that runs scenarios in CI."""

from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command

from memoryhub.accounts.models import EndUser
from memoryhub.agents.versions import find_agent
from memoryhub.workbench.models import Scenario, ScenarioRun
from memoryhub.workbench.scenarios import save_scenario
from memoryhub.workbench.script import Step


@pytest.fixture(autouse=True)
def _scenario_that_the_draft_fails(api, actor):
    question = Step(
        "What's my name?",
        new_session=True,
        must_recall=["alice"],
        must_not_recall=["Bob"],
        reply_contains=["Alice"],
    )
    scenario = Scenario(project=actor.project, agent=find_agent(actor.project))
    steps = [Step("My name is Alice"), question]
    save_scenario(actor, scenario, name="Name <&>", steps=steps)
    api.patch("agents/assistant", memory=False, publish=False)


def run_on_the_draft(*arguments):
    with pytest.raises(CommandError, match="1 of 1 scenarios failed"):
        call_command("run_scenarios", "--draft", *arguments)


def test_it_succeeds_when_every_scenario_passes():
    call_command("run_scenarios")

    assert ScenarioRun.objects.get().passed


def test_it_fails_when_a_scenario_does():
    run_on_the_draft()

    assert not ScenarioRun.objects.get().passed


def test_the_junit_file_names_the_scenario_and_its_failure(tmp_path):
    run_on_the_draft("--junit", tmp_path / "out.xml")

    case = ElementTree.parse(tmp_path / "out.xml").find(".//testcase")
    assert case.get("name") == "Name <&>"
    assert case.find("failure").get("message") == "Step 2: “alice” was not recalled."


def test_no_run_leaves_a_user_behind():
    call_command("run_scenarios")
    run_on_the_draft()

    assert not EndUser.objects.exists()
