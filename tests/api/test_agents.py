from tests.clients import user


def test_each_change_is_a_version_and_a_draft_runs_only_when_named(api):
    assert api.post("agents", name="helper", instructions="One")["version"] == 1
    draft = api.patch("agents/helper", instructions="Two", publish=False)
    assert (draft["version"], draft["published"]) == (2, False)
    assert api.get("agents/helper")["instructions"] == "One"
    assert (
        api.chat("Hi", agent="helper", debug=True)["debug"]["prompt"][0]["content"]
        == "One"
    )
    assert (
        api.chat("Hi", "bob", agent="helper", version=2, debug=True)["debug"]["prompt"][
            0
        ]["content"]
        == "Two"
    )
    assert api.patch("agents/helper", publish=True)["published_version"] == 2


def test_a_change_does_not_publish_someone_elses_draft(api):
    api.patch("agents/assistant", instructions="Draft", publish=False)
    assert api.patch("agents/assistant", max_messages=4)["instructions"] != "Draft"


def test_a_stale_version_is_a_conflict(api):
    api.patch("agents/assistant", instructions="Two", version=1)
    assert (
        api.error(
            409, "PATCH", "agents/assistant", {"instructions": "Three", "version": 1}
        )["field"]
        == "version"
    )


def test_a_ttl_that_looks_like_milliseconds_warns(api):
    assert (
        "milliseconds"
        in api.post("agents", name="a", history_ttl=3_600_000)["warnings"][0]
    )
    assert api.post("agents", name="b", history_ttl=3600)["warnings"] == []


def test_an_agent_without_memory_stores_nothing(api):
    api.remember("My name is Alice")
    api.post("agents", name="goldfish", memory=False)
    answer = api.chat("I live in Oslo. What's my name?", agent="goldfish")
    assert "Alice" not in answer["reply"]
    assert (answer["message_id"], answer["context_id"], answer["learned"]) == (
        None,
        None,
        [],
    )
    api.error(
        409,
        "POST",
        "sessions/s/messages",
        {"messages": [user("Hi")], "agent": "goldfish"},
    )
    assert api.all("sessions") == []
    assert api.facts() == ["My name is Alice"]


def test_other_line_endings_and_empty_defaults_are_no_change(api):
    api.patch("agents/assistant", instructions="One\nTwo")
    same = api.patch("agents/assistant", instructions="One\r\nTwo", variables={"a": ""})
    assert same["version"] == 2
