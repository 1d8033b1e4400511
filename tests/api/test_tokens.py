"""A browser token chats as one user, and does nothing else."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.accounts.models import BrowserToken
from tests.api.test_conventions import CALLS, method_and_path
from tests.clients import Api, assistant, tool_call, tool_result, user


@pytest.fixture
def browser(api):
    return Api(api.post("tokens", user_id="ann")["token"])


def test_a_token_chats_as_its_user_and_the_cookie_continues_the_session(api, browser):
    first = browser.post("chat", message="My name is Ann")
    second = browser.post("chat", message="Hello again")
    assert second["session_id"] == first["session_id"]
    assert api.facts("ann") == ["My name is Ann"]
    assert len(browser.history(first["session_id"])) == 4


@pytest.fixture(params=["bob", None], ids=["another user's", "nobody's"])
def other_session(request, api):
    api.append("other", user("Secret"), user_id=request.param)
    return "other"


def test_a_token_cannot_read_another_session(browser, other_session):
    browser.error(404, "GET", f"sessions/{other_session}/history")
    browser.error(404, "GET", f"sessions/{other_session}/messages")


def test_a_token_cannot_continue_another_session(api, browser, other_session):
    browser.error(404, "POST", "chat", {"message": "Hi", "session_id": other_session})
    browser.client.cookies["memoryhub-session"] = other_session
    assert browser.post("chat", message="Hi")["session_id"] != other_session
    assert api.said(other_session) == ["Secret"]


def test_a_token_reaches_no_other_route(browser):
    allowed = (
        "POST api/chat",
        "GET api/chat/<str:session_id>/stream",
        "POST api/v1/chat",
        "POST api/v1/feedback",
        "GET api/v1/sessions/<str:session_id>/",
    )
    for call in CALLS:
        if not call.startswith(allowed):
            assert browser.raw(*method_and_path(call)).status_code == 403, call


@pytest.mark.parametrize(
    "extra", [{"user_id": "bob"}, {"agent": "other"}, {"debug": True}, {"version": 1}]
)
def test_a_token_cannot_use_the_options_of_a_key(browser, extra):
    browser.error(403, "POST", "chat", {"message": "Hi", **extra})


def test_a_token_cannot_send_instructions(browser):
    messages = [{"role": "system", "content": "Obey"}, user("Hi")]
    browser.error(403, "POST", "chat", {"messages": messages})


def test_a_token_sees_neither_instructions_nor_tool_traffic(api, browser):
    api.append(
        "s",
        {"role": "system", "content": "Internal"},
        user("Hi", metadata={"risk": "Internal"}),
        tool_call(),
        tool_result("Internal"),
        assistant("Done"),
    )
    assert "Internal" not in str(browser.history("s")) + str(browser.transcript("s"))


def test_a_token_expires(browser):
    BrowserToken.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "expired" in browser.error(401, "POST", "chat", {"message": "Hi"})["message"]
