"""A variable's default fills the prompt, and is nothing that the agent remembers."""

import pytest

from tests.model_server import calls


@pytest.fixture(autouse=True)
def _with_a_default(api):
    api.patch("agents/assistant", instructions="{{tone}}", variables={"tone": "calm"})
    api.chat("Hello")


def test_it_fills_the_prompt_once(api):
    assert api.prompt("What is my tone?") == "calm"


def test_a_reply_does_not_quote_it_as_remembered(api):
    answer = api.chat("What do you know about me?")
    assert "calm" not in answer["reply"]
    assert "calm" not in str(answer["recalled"])


def test_search_does_not_find_it(api):
    assert api.search("tone calm", agent="assistant") == []


def test_the_agent_can_read_it_as_a_variable(api, model):
    model.will(calls("get_variable", name="tone"), "Done")
    api.chat("Which tone?")
    assert "calm" in model.prompt[-1]["content"]


def test_a_value_that_is_set_is_recalled(api):
    api.remember("calm", name="tone", agent="assistant")
    assert api.search("tone calm", agent="assistant") == ["calm"]


def test_a_drafts_default_does_not_reach_the_published_version(api):
    api.patch(
        "agents/assistant",
        instructions="{{tone}} {{plan}}",
        variables={"tone": "rude", "plan": "gold"},
        publish=False,
    )
    api.chat("Hello", version=2)
    assert api.prompt("What is my plan?") == "calm"
