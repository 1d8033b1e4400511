"""A handed-over reply, and what developers do with it."""

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.conversations.models import Message
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.comparison import compare
from memoryhub.workbench.models import Fork, Scenario
from memoryhub.workbench.script import Setup, Step
from tests.clients import assistant, tool_call, tool_result, user
from tests.model_server import calls

QUESTION = "What is my frame size?"


@pytest.fixture
def version(project):
    return current_version(find_agent(project))


@pytest.fixture
def reply(api):
    """A reply to Ann, whose memories have changed since."""
    size = api.chat("My frame size is 58. I live in Leeds.")["learned"][0]
    answer = api.chat(QUESTION, session_id="s")
    api.chat("I've moved to Bristol. I keep bees.", session_id="s")
    api.patch(f"memories/{size['id']}", content="My frame size is 52")
    return Message.objects.get(public_id=answer["message_id"])


@pytest.fixture
def fork(actor, reply):
    return sandbox.hand_over(actor, reply)


@pytest.fixture
def scenario(actor, fork):
    draft = scenarios.from_playground(actor, fork.session)
    steps = [Step(QUESTION, must_recall=["58"])]
    return scenarios.save_scenario(actor, draft, name="Size", steps=steps)


def anns_data(api):
    export = api.get("export?user_id=ann")
    export.pop("exported_at")
    export.pop("audit", None)
    return export


def test_a_fork_has_the_memory_as_it_was(api, fork):
    copy = fork.session.user.external_id

    assert api.facts(copy) == ["My frame size is 58", "I live in Leeds"]
    assert api.facts(copy, "all") == api.facts(copy)


def test_a_fork_ends_with_the_reply(api, reply, fork):
    assert api.said(fork.session.external_id) == [QUESTION, reply.text]


def test_a_comparison_runs_each_setup(actor, reply, fork, version):
    setups = [Setup(version, backend="memory"), Setup(version, memory=False)]

    [with_memory], [without_memory] = compare(actor, fork.session, setups)

    assert with_memory.reply == reply.text
    assert with_memory.backend == "memory"
    assert without_memory.recalled == []


def test_work_on_a_fork_leaves_the_real_user_as_they_were(api, actor, reply, version):
    before = anns_data(api)

    fork = sandbox.hand_over(actor, reply)
    setups = [Setup(version, backend="memory"), Setup(version, memory=False)]
    compare(actor, fork.session, setups)
    api.chat("I keep goats", fork.session.user.external_id)

    assert anns_data(api) == before


def test_a_scenario_from_a_fork_has_the_memory_as_it_was(actor, scenario, version):
    assert scenarios.run_scenario(actor, scenario, version).passed


def test_a_fork_and_its_scenario_are_erased_with_the_user(
    api, actor, fork, scenario, version
):
    compare(actor, fork.session, [Setup(version)])
    scenarios.run_scenario(actor, scenario, version)

    receipt = api.post("erasures", user_id="ann", wait=True)

    assert receipt["counts"]["sandbox_copies"] == 1
    assert not EndUser.objects.exists()
    assert not Fork.objects.exists()
    assert not Scenario.objects.exists()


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

    [[played]] = compare(actor, fork.session, [Setup(version)])

    assert played.reply == "It is in Leeds"
    assert played.replayed_tools == ["track"]
    assert model.prompt[-1]["content"] == "In Leeds"
