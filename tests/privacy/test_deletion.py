import pytest

from memoryhub.conversations.models import Message, Session
from memoryhub.privacy import deletion
from tests.clients import assistant, user


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(deletion, "ROWS_PER_STEP", 2)


def test_a_fact_from_an_edited_message_goes_with_its_session(api):
    (message,) = api.append("s", user("I live in Leeds"))
    api.patch(f"messages/{message['id']}", content="Hello")
    api.delete("sessions/s")
    assert api.facts(status="all") == []


def test_a_fact_that_another_session_states_stays(api):
    for session_id in ("one", "two"):
        api.append(session_id, user("I keep bees"))
    api.delete("sessions/one")
    assert api.facts() == ["I keep bees"]


@pytest.mark.usefixtures("small_steps")
def test_a_long_session_goes_whole_in_several_steps(api):
    for said in ("I keep bees", "I live in Leeds", "I keep bees"):
        api.chat(said, session_id="s")
    api.delete("sessions/s")
    assert (api.all("sessions"), api.facts(status="all")) == ([], [])


@pytest.mark.usefixtures("small_steps")
def test_a_message_that_arrives_between_two_steps_stays(api, actor, monkeypatch):
    api.append("s", *[user("One"), assistant("Two")] * 2)
    arrivals = [lambda: api.append("s", user("Late"))]
    monkeypatch.setattr(
        "memoryhub.core.pacing._Pace.owe_rest",
        lambda *_: arrivals and arrivals.pop()(),
    )
    deletion.delete_session(actor, Session.objects.get())
    assert api.said("s") == ["Late"]


def test_changing_metadata_alone_is_no_edit(api):
    (message,) = api.append("s", assistant("Hi"))
    changed = api.patch(f"messages/{message['id']}", metadata={"rating": 5})
    assert (changed["metadata"], "edited_at" in changed) == ({"rating": 5}, False)


def test_deleting_a_message_twice_counts_it_once(api, actor):
    api.append("s", user("One"), user("Two"))
    message = Message.objects.first()
    deletion.delete_message(actor, message)
    with pytest.raises(deletion.NotFound):
        deletion.delete_message(actor, message)
    assert api.get("sessions/s")["message_count"] == 1
