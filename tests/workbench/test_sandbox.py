from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command

from memoryhub.accounts.models import EndUser
from memoryhub.agents.versions import adjusted, current_version, find_agent
from memoryhub.conversations.models import Message
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.comparison import compare
from memoryhub.workbench.diagnosis import diagnose, trial_prompt
from memoryhub.workbench.models import Fork, Scenario
from memoryhub.workbench.script import Setup, Step
from tests.clients import assistant, tool_call, tool_result, user
from tests.model_server import calls


@pytest.fixture
def version(project):
    return current_version(find_agent(project))


def stored(api):
    return {
        key: rows
        for key, rows in api.get("export?user_id=ann").items()
        if key not in ("exported_at", "audit")
    }


def test_a_fork_has_the_memory_as_it_was_and_goes_with_its_user(api, actor, version):
    size = api.chat("My frame size is 58. I live in Leeds.")["learned"][0]
    reply = api.chat("What is my frame size?", session_id="s")
    api.chat("I've moved to Bristol. I keep bees.", session_id="s")
    api.patch(f"memories/{size['id']}", content="My frame size is 52")
    before = stored(api)
    fork = sandbox.hand_over(actor, Message.objects.get(public_id=reply["message_id"]))
    copy = fork.session.user.external_id
    assert (
        api.facts(copy, "all")
        == api.facts(copy)
        == ["My frame size is 58", "I live in Leeds"]
    )
    assert api.said(fork.session.external_id) == [
        "What is my frame size?",
        reply["reply"],
    ]
    with_memory, without = compare(
        actor,
        fork.session,
        [Setup(version, backend="memory"), Setup(version, memory=False)],
    )
    assert (with_memory[0].reply, with_memory[0].backend, without[0].recalled) == (
        reply["reply"],
        "memory",
        [],
    )
    api.chat("I keep goats", copy)
    assert stored(api) == before
    scenario = scenarios.from_playground(actor, fork.session)
    scenarios.save_scenario(
        actor,
        scenario,
        name="Size",
        steps=[Step("What is my frame size?", must_recall=["58"])],
    )
    assert scenarios.run_scenario(actor, scenario, version).passed
    assert (
        api.post("erasures", user_id="ann", wait=True)["counts"]["sandbox_copies"] == 1
    )
    assert not (
        EndUser.objects.exists() or Fork.objects.exists() or Scenario.objects.exists()
    )


def test_recorded_tool_results_are_replayed(api, actor, model, version):
    api.append(
        "s",
        user("Where is my parcel?"),
        tool_call(name="track"),
        tool_result("In Leeds"),
        assistant("Leeds"),
    )
    fork = sandbox.hand_over(actor, Message.objects.last())
    model.will(calls("track", number=1), "It is in Leeds")
    ((played,),) = compare(actor, fork.session, [Setup(version)])
    assert (played.reply, played.replayed_tools) == ("It is in Leeds", ["track"])
    assert model.prompt[-1]["content"] == "In Leeds"


def test_the_tester_tells_the_reasons_apart(api, actor, version):
    for said in (
        "I work at Initech",
        "I work at Hooli",
        "If I had a yacht I'd sail",
        "I keep bees",
    ):
        api.chat(said, wait=True)
    ann = EndUser.objects.get()

    def verdict(expected, version=version, budget=None):
        (finding, *_) = diagnose(
            actor,
            ann,
            trial_prompt(actor, ann, version, "Where do I work?", budget),
            expected,
        )
        return f"{finding.verdict}. {finding.explanation}"

    assert verdict("Hooli").startswith("Used")
    assert verdict("Initech").startswith("Superseded")
    assert verdict("yacht").startswith("Never learned. It is hypothetical")
    assert verdict("bees").startswith("Ranked low")
    assert verdict("zeppelin").startswith("Never said")
    assert verdict("Hooli", budget=60).startswith("Cut by the budget")
    api.remember("I work on Sundays")
    assert "recall limit" in "".join(
        verdict(word, adjusted(version, {"recall_limit": 1}))
        for word in ("Hooli", "Sundays")
    )


def test_the_command_fails_when_a_scenario_does_and_writes_junit(
    api, actor, version, tmp_path
):
    steps = [
        Step("My name is Alice"),
        Step("What's my name?", True, ["alice"], ["Bob"], ["Alice"]),
    ]
    scenarios.save_scenario(
        actor,
        Scenario(project=actor.project, agent=version.agent),
        name="Name <&>",
        steps=steps,
    )
    call_command("run_scenarios")
    api.patch("agents/assistant", memory=False, publish=False)
    with pytest.raises(CommandError, match="1 of 1 scenarios failed"):
        call_command("run_scenarios", "--draft", "--junit", tmp_path / "out.xml")
    case = ElementTree.parse(tmp_path / "out.xml").find(".//testcase")
    assert (case.get("name"), case.find("failure").get("message")) == (
        "Name <&>",
        "Step 2: “alice” was not recalled.",
    )
    assert not EndUser.objects.exists()
