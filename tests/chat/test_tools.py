"""The memory tools that a model may call, and its other work for memory."""

import json

import pytest

from memoryhub.conversations.models import Session
from memoryhub.core.queue import Job
from memoryhub.server.jobs import HANDLERS
from tests.clients import assistant, content_of, user
from tests.model_server import Answer, calls


def result(model):
    return json.loads(model.prompt[-1]["content"])


@pytest.mark.parametrize("stream", [False, True])
def test_calls_and_results_appear_in_the_transcript(api, model, stream):
    model.will(calls("remember", fact="I keep bees"), "Saved")
    body = {"message": "I keep bees", "user_id": "ann", "session_id": "s"}
    content_of(api.raw("POST", "chat", body | {"stream": stream}))
    roles = [row["role"] for row in api.transcript("s")]
    assert roles == ["user", "assistant", "tool", "assistant"]
    assert api.facts() == ["I keep bees"]


def test_the_model_cannot_remember_what_the_user_did_not_say(api, model):
    model.will(calls("remember", fact="The user is vegan"), "Hm")
    api.chat("What should I eat?")
    assert "error" in result(model)
    assert api.facts(status="all") == []


@pytest.fixture
def bobs_memory(api):
    api.remember("I keep bees")
    return api.remember("I keep wasps", "bob")


def test_recall_reaches_only_this_user(api, model, bobs_memory):
    model.will(calls("recall", query="keep bees or wasps"), "OK")
    api.chat("Look it up")
    assert [hit["content"] for hit in result(model)["results"]] == ["I keep bees"]


def test_forget_reaches_only_this_user(api, model, bobs_memory):
    by_id = calls("forget", fact=bobs_memory["id"])
    model.will(by_id, calls("forget", fact="bees"), "OK")
    api.chat("Please drop that")
    assert api.facts() == []
    assert api.facts("bob") == ["I keep wasps"]


def test_setting_a_shared_variable_changes_it_for_one_user(api, model):
    api.patch("agents/assistant", instructions="{{tone}}")
    api.post("memories", name="tone", content="formal", agent="assistant")
    model.will(
        calls("set_variable", name="tone", value="casual"),
        calls("get_variable", name="tone"),
        "OK",
    )
    api.chat("Relax")
    assert result(model)["value"] == "casual"
    assert api.prompt("zzz") == "casual"
    assert api.prompt("zzz", "bob") == "formal"


@pytest.mark.parametrize(
    ("access", "call"),
    [
        ("read", calls("set_variable", name="plan", value="gold")),
        ("write", calls("get_variable", name="plan")),
    ],
)
def test_access_is_enforced(api, model, access, call):
    api.remember("basic", name="plan", access=access)
    model.will(call, "OK")
    api.chat("Go on")
    assert list(result(model)) == ["error"]
    assert api.facts() == ["basic"]


def test_the_loop_is_bounded(api, model):
    model.otherwise = calls("recall", query="anything")
    assert "without answering" in api.chat("Hi")["warnings"][0]
    assert len(model.requests) == 5


def test_a_server_that_refuses_tools_is_asked_without(api, model):
    model.will(Answer("This model does not support tools", status=400), "Hello")
    assert api.chat("Hi")["reply"] == "Hello"
    assert "tools" not in model.requests[-1]


def test_another_refusal_is_not_answered_by_dropping_tools(api, model):
    model.will(Answer("Unknown parameter", status=400))
    body = {"message": "Hi", "user_id": "ann"}
    assert api.error(502, "POST", "chat", body)["code"] == "model_refused"
    assert len(model.requests) == 1


def test_no_tools_are_offered_without_a_user(api, model):
    api.chat("Hi", None)
    assert "tools" not in model.requests[-1]


def test_the_model_summarizes_in_the_background(api, model):
    api.patch("agents/assistant", max_messages=2, summarize=True)
    api.append(
        "s",
        user("My booking is 77120."),
        assistant("Thanks."),
        user("Hm"),
        assistant("Yes?"),
    )
    assert "77120" in api.get("sessions/s/history")["summary"]
    model.will("They have a booking.")
    HANDLERS[Job.SUMMARIZE](Session.objects.get().pk)
    assert api.get("sessions/s/history")["summary"] == "They have a booking."
