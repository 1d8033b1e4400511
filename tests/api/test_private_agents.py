"""A browser token for one agent, and the sessions of an agent with private memory."""

import pytest

from tests.clients import Api


@pytest.fixture(autouse=True)
def sessions(api):
    api.post("agents", name="doctor", private_memory=True)
    api.post("agents", name="shop")
    api.chat("I have asthma", agent="doctor", session_id="private")
    api.chat("I want a bike", agent="shop", session_id="open")


@pytest.fixture
def token_for(api):
    return lambda agent: Api(api.post("tokens", user_id="ann", agent=agent)["token"])


@pytest.mark.parametrize("route", ["messages", "history"])
def test_another_agents_private_session_is_not_found(token_for, route):
    error = token_for("shop").error(404, "GET", f"sessions/private/{route}")
    assert error["code"] == "not_found"


@pytest.mark.parametrize(
    ("agent", "session", "owner"),
    [("shop", "private", "doctor"), ("doctor", "open", "shop")],
)
def test_chat_moves_no_session_to_or_from_a_private_agent(
    api, token_for, agent, session, owner
):
    browser = token_for(agent)
    browser.error(404, "POST", "chat", {"message": "Hi", "session_id": session})
    browser.error(404, "POST", "chat", {"message": "Hi"}, X_Session_Id=session)
    browser.client.cookies["memoryhub-session"] = session
    assert browser.post("chat", message="Hi")["session_id"] != session
    assert api.get(f"sessions/{session}")["agent"] == owner


def test_private_turns_stay_hidden_after_a_key_moves_the_session(api, token_for):
    api.chat("Hello", agent="shop", session_id="private")
    assert token_for("shop").error(404, "GET", "sessions/private/messages")


def test_private_turns_stay_hidden_after_the_agent_opens_up(api, token_for):
    api.patch("agents/doctor", private_memory=False)
    assert token_for("shop").error(404, "GET", "sessions/private/messages")


def test_a_private_agents_token_continues_its_own_session(token_for):
    browser = token_for("doctor")
    browser.post("chat", message="Hi", session_id="private")
    assert len(browser.said("private")) == 4


def test_agents_without_private_memory_share_a_session(token_for):
    browser = token_for("assistant")
    browser.post("chat", message="Hi", session_id="open")
    assert len(browser.said("open")) == 4
