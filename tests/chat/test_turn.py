"""One turn: its session, its stream, and what a failure leaves behind."""

import pytest

from scripts.services import free_port
from tests.clients import content_of, events
from tests.model_server import Answer


def session_chosen(api, body=None, **headers):
    body = {"message": "Hi", **(body or {})}
    return api.send("POST", "/api/chat", body, **headers)["session_id"]


@pytest.fixture
def cookies(api):
    api.client.cookies["personakit-session"] = "older"
    api.client.cookies["memoryhub-session"] = "cookie"


def test_the_older_cookie_names_a_session(api):
    api.client.cookies["personakit-session"] = "older"
    assert session_chosen(api) == "older"


def test_our_cookie_comes_before_the_older_one(api, cookies):
    assert session_chosen(api) == "cookie"


def test_the_session_header_comes_before_a_cookie(api, cookies):
    assert session_chosen(api, X_Session_Id="h%C3%A9ader") == "héader"


def test_the_session_in_the_body_comes_before_the_header(api, cookies):
    assert session_chosen(api, {"sessionId": "body"}, X_Session_Id="header") == "body"


def test_an_empty_session_header_is_refused(api, cookies):
    error = api.error(400, "POST", "chat", {"message": "Hi"}, X_Session_Id="")
    assert error["field"] == "x-session-id"


def test_two_customers_through_one_client_get_two_sessions(api):
    assert api.chat("Hi", "ann")["session_id"] != api.chat("Hi", "bob")["session_id"]
    assert not api.client.cookies


@pytest.fixture
def without_user(api):
    """The first answer in a session that has no user."""
    return api.chat("My name is Alice", None, session_id="s")


def test_a_turn_without_a_user_warns(without_user):
    assert "user_id" in without_user["warnings"][0]


def test_without_a_user_only_the_session_remembers(api, without_user):
    assert "Alice" in api.chat("What's my name?", None, session_id="s")["reply"]
    assert "Alice" not in api.chat("What's my name?", None)["reply"]


def test_a_session_that_gets_a_user_is_learned_from(api, without_user):
    api.chat("Hello", "ann", session_id="s")
    assert api.facts("ann") == ["My name is Alice"]


def test_a_session_refuses_a_second_user(api, without_user):
    api.chat("Hello", "ann", session_id="s")
    body = {"message": "Hi", "session_id": "s", "user_id": "bob"}
    api.error(409, "POST", "chat", body)


def test_a_session_keeps_its_user(api, without_user):
    api.chat("Hello", "ann", session_id="s")
    assert api.chat("Hello?", None, session_id="s")["warnings"] == []


def test_a_stream_ends_with_the_plain_response(api, model):
    model.will("Hello there, Ann")
    response = api.raw(
        "POST", "chat", {"message": "Hi", "stream": True}, Accept="text/event-stream"
    )
    *deltas, (last, done) = events(content_of(response))
    assert [name for name, _ in deltas] == ["delta"] * 4
    assert last == "done"
    assert done["reply"] == "".join(data["text"] for _, data in deltas)
    assert api.get(f"contexts/{done['context_id']}")["messages"] == model.prompt


@pytest.mark.parametrize(
    ("answer", "code", "advice"),
    [
        (Answer("No", status=401), "model_key_refused", "valid key"),
        (Answer("Slow down", status=429), "model_rate_limited", "retry"),
        (
            Answer("This model's maximum context length is 8 tokens", status=400),
            "model_context_too_long",
            "token limits",
        ),
        (Answer("Half a rep", cut_short=True), "model_cut_short", "again"),
        (Answer("Late", delay=1.5), "model_timeout", "MEMORYHUB_MODEL_TIMEOUT"),
    ],
)
def test_a_failed_model_keeps_the_message_and_a_retry_does_not_repeat_it(
    api, model, settings, answer, code, advice
):
    settings.MEMORYHUB_MODEL_TIMEOUT = 1 if answer.delay else 60
    model.will(answer, "Hello")
    response = api.raw("POST", "chat", {"message": "Hi", "stream": True})
    name, failure = events(content_of(response))[-1]
    assert (name, failure["error"]["code"]) == ("error", code)
    assert advice in failure["error"]["message"]
    assert api.said(failure["session_id"]) == ["Hi"]
    api.chat("Hi", session_id=failure["session_id"])
    assert api.said(failure["session_id"]) == ["Hi", "Hello"]


def test_an_unreachable_model_is_named(api, model, settings):
    settings.OPENAI_BASE_URL = f"http://127.0.0.1:{free_port()}/v1"
    error = api.error(502, "POST", "chat", {"message": "Hi"})
    assert error["code"] == "model_unreachable"


def test_a_key_in_the_environment_sends_nothing_until_a_model_is_chosen(
    api, model, settings
):
    settings.MEMORYHUB_MODEL = ""
    settings.OPENAI_API_KEY = "sk-test"
    assert "no language model" in api.chat("My name is Alice", wait=True)["model"]
    assert model.requests == []


def test_a_failing_extractor_does_not_break_chat(api, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("memoryhub.learning.learner._first_reading", lambda *args: 1 / 0)
        answer = api.chat("My name is Alice", session_id="s")
    assert "extractor failed" in answer["warnings"][0]
    api.chat("Hello", session_id="s")
    assert api.facts() == ["My name is Alice"]
