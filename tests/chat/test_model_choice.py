"""Text goes only to the model that its turn was given to, then and afterwards."""

import pytest

from memoryhub.agents.connections import delete_connection, save_connection
from memoryhub.agents.versions import change_agent, find_agent
from memoryhub.conversations.models import Session
from memoryhub.core.queue import Job
from memoryhub.server.jobs import HANDLERS, RECOVERY
from tests.clients import content_of, user
from tests.model_server import ModelServer


@pytest.fixture
def developer(signed_in):
    return signed_in("developer")


@pytest.fixture
def other_model(actor):
    server = ModelServer()
    save_connection(actor, name="other", base_url=server.url, model="other-large")
    yield server
    server.shutdown()
    server.server_close()


def say(client, text, **chosen):
    response = client.post(
        "/p/default/playground/send",
        {"message": text},
        query_params={"session": "s", **chosen},
    )
    assert '"done": true' in content_of(response)


def run_background_work():
    for pk in Session.objects.values_list("pk", flat=True):
        for job in (Job.EMBED, Job.LEARN, Job.SUMMARIZE):
            HANDLERS[job](pk)
    for chore in RECOVERY[Job.LEARN]:
        chore()


def talk_past_the_window(api, client, **chosen):
    api.patch("agents/assistant", max_messages=2, summarize=True)
    for text in ("I live in Oslo", "I keep bees", "Any advice?"):
        say(client, text, **chosen)
    run_background_work()


def test_the_built_in_responder_calls_no_model(api, developer, model):
    talk_past_the_window(api, developer, model="builtin")
    assert model.received == []


def test_the_built_in_responder_learns_by_rule_at_once(developer, model):
    say(developer, "I live in Oslo", model="builtin")
    assert Session.objects.get().user.memories.get().content == "I live in Oslo"


def test_the_chosen_model_extracts_and_summarizes(api, developer, model, other_model):
    talk_past_the_window(api, developer, model="other")
    prompts = [request["messages"][0]["content"] for request in other_model.received]
    assert any(prompt.startswith("Extract") for prompt in prompts)
    assert any("running summary" in prompt for prompt in prompts)
    assert model.received == []


def test_a_draft_is_not_summarized_by_the_published_model(api, actor, developer, model):
    api.patch("agents/assistant", max_messages=2, summarize=True)
    agent = find_agent(actor.project)
    draft = change_agent(actor, agent, publish=False, model="builtin")
    talk_past_the_window(api, developer, version=draft.number)
    assert model.received == []


def test_a_removed_connection_is_replaced_by_no_other_model(
    actor, developer, model, other_model
):
    say(developer, "I live in Oslo", model="other")
    delete_connection(actor, actor.project.connections.get())
    run_background_work()
    assert len(other_model.received) == 1
    assert model.received == []
    assert Session.objects.get().user.memories.get().content == "I live in Oslo"


def test_a_model_named_by_an_openai_client_is_the_only_reader(api, model, other_model):
    for name in ("other", "scripted-mini"):
        said = [user(f"I like {name}")]
        api.post("/v1/chat/completions", model=name, messages=said, user="ann")
    run_background_work()
    assert [request["model"] for request in other_model.received] == ["other-large"] * 2
    assert [request["model"] for request in model.received] == ["scripted-mini"] * 2


def test_a_comparison_of_built_in_responders_calls_no_model(developer, model):
    say(developer, "I live in Oslo", model="builtin")
    columns = {
        f"{side}-{name}": value
        for side in ("left", "right")
        for name, value in {"version": 1, "model": "builtin", "memory": "on"}.items()
    }
    page = developer.post("/p/default/compare?session=s", columns)
    assert "same reply" in content_of(page)
    assert model.received == []
