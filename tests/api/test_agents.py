"""Agents and their versions, through the API."""

import pytest

from tests.clients import user


@pytest.fixture
def draft(api):
    api.post("agents", name="helper", instructions="One")
    return api.patch("agents/helper", instructions="Two", publish=False)


def instructions_in_chat(api, **fields):
    answer = api.chat("Hi", agent="helper", debug=True, **fields)
    return answer["debug"]["prompt"][0]["content"]


def test_a_new_agent_is_version_one(api):
    assert api.post("agents", name="helper", instructions="One")["version"] == 1


def test_a_draft_is_a_new_version_that_is_not_published(api, draft):
    assert (draft["version"], draft["published"]) == (2, False)
    assert api.get("agents/helper")["instructions"] == "One"


def test_a_draft_runs_only_when_named(api, draft):
    assert instructions_in_chat(api) == "One"
    assert instructions_in_chat(api, user_id="bob", version=2) == "Two"


def test_a_draft_can_be_published(api, draft):
    assert api.patch("agents/helper", publish=True)["published_version"] == 2


def test_a_change_does_not_publish_someone_elses_draft(api):
    api.patch("agents/assistant", instructions="Draft", publish=False)
    assert api.patch("agents/assistant", max_messages=4)["instructions"] != "Draft"


def test_a_stale_version_is_a_conflict(api):
    api.patch("agents/assistant", instructions="Two", version=1)
    change = {"instructions": "Three", "version": 1}
    assert api.error(409, "PATCH", "agents/assistant", change)["field"] == "version"


def test_a_ttl_that_looks_like_milliseconds_warns(api):
    agent = api.post("agents", name="a", history_ttl=3_600_000)
    assert "milliseconds" in agent["warnings"][0]
    assert api.post("agents", name="b", history_ttl=3600)["warnings"] == []


def test_an_agent_without_memory_recalls_and_stores_nothing(api):
    api.remember("My name is Alice")
    api.post("agents", name="goldfish", memory=False)
    answer = api.chat("I live in Oslo. What's my name?", agent="goldfish")
    assert "Alice" not in answer["reply"]
    assert answer["message_id"] is None
    assert answer["context_id"] is None
    assert answer["learned"] == []
    assert api.all("sessions") == []
    assert api.facts() == ["My name is Alice"]


def test_an_agent_without_memory_takes_no_appended_messages(api):
    api.post("agents", name="goldfish", memory=False)
    body = {"messages": [user("Hi")], "agent": "goldfish"}
    api.error(409, "POST", "sessions/s/messages", body)
    assert api.all("sessions") == []


def test_other_line_endings_and_empty_defaults_are_no_change(api):
    api.patch("agents/assistant", instructions="One\nTwo")
    same = api.patch("agents/assistant", instructions="One\r\nTwo", variables={"a": ""})
    assert same["version"] == 2
