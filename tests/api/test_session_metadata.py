"""A session's metadata: setting it, filtering by it, and whose it is."""

import pytest

from memoryhub.privacy.masking_rules import set_rules
from tests.clients import Api, user


def metadata_of(api):
    return api.get("sessions/s")["metadata"]


def test_chat_sets_it_and_a_turn_without_any_leaves_it(api):
    api.chat("Hi", session_id="s", metadata={"plan": "pro"})
    api.chat("Hi again", session_id="s")
    assert metadata_of(api) == {"plan": "pro"}


def test_a_patch_replaces_what_an_append_set(api):
    api.append("s", user("Hi"), metadata={"plan": "pro"})
    assert metadata_of(api) == {"plan": "pro"}
    assert api.patch("sessions/s", metadata={"seats": 2})["metadata"] == {"seats": 2}


def test_the_filter_is_exact(api):
    for session_id, value in (("number", 1), ("text", "1"), ("flag", True)):
        api.append(session_id, user("Hi"), metadata={"a": value}, wait=False)
    (found,) = api.all('sessions?metadata={"a":1}')
    assert found["session_id"] == "number"


@pytest.mark.parametrize("wanted", ["{}", "[1]", "plan", ""])
def test_what_is_no_filter_deletes_nothing(api, wanted):
    assert (
        api.error(400, "DELETE", f"sessions?metadata={wanted}")["field"] == "metadata"
    )


def test_what_is_no_object_is_refused_and_nothing_is_stored(api):
    api.error(400, "POST", "chat", {"message": "Hi", "metadata": ["a"]})
    assert api.all("sessions") == []


def test_a_token_cannot_set_it(api):
    token = Api(api.post("tokens", user_id="ann")["token"])
    token.error(403, "POST", "chat", {"message": "Hi", "metadata": {}})


def test_it_is_masked_redacted_and_exported(api, actor):
    set_rules(actor, ["emails"])
    given = {"from": "a@b.org", "about": "Zebedee"}
    (message,) = api.append("s", user("Ask Zebedee"), metadata=given)
    api.post(f"messages/{message['id']}/redact", text="Zebedee")
    (exported,) = api.get("export?user_id=ann")["sessions"]
    assert exported["metadata"] == {"from": "[e-mail address]", "about": "[redacted]"}
