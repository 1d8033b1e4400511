"""A chat turn that is retried with its key is stored once, for its own caller alone."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import OperationalError, connection

from memoryhub.api import idempotency
from memoryhub.api.models import IdempotencyRecord
from memoryhub.conversations.models import Context, Message
from memoryhub.core import heartbeat
from memoryhub.core.crypto import keyed_digest
from scripts.services import wait_for
from tests.clients import Api, content_of, user
from tests.model_server import Answer, calls

COMPLETIONS = "/v1/chat/completions"
QUESTION = {"model": "assistant", "messages": [user("What is my name?")]}
HI = {"message": "Hi", "user_id": "ann"}


def post(api, path, body, **headers):
    return api.raw("POST", path, body, Idempotency_Key="k", **headers)


def stored():
    return [message.text for message in Message.objects.order_by("pk")]


@pytest.fixture
def short_silence(monkeypatch):
    monkeypatch.setattr(heartbeat, "SILENCE", timedelta(seconds=0.2))


@contextmanager
def outage(*, after):
    """Fails every statement of this thread once `after(sql)` has been true."""
    state = {"is_down": False}

    def fail_when_due(execute, *arguments):
        state["is_down"] = state["is_down"] or after(arguments[0])
        if state["is_down"]:
            raise OperationalError("database or disk is full")
        return execute(*arguments)

    with connection.execute_wrapper(fail_when_due):
        yield


def as_if_stored_before_the_upgrade(path, body):
    request = json.dumps([path, None, body], sort_keys=True)
    record = IdempotencyRecord.objects.get()
    record.request_digest = keyed_digest("request", request)
    del record.refs["by_cookie"]
    record.save()


OTHER_CALLERS = [{"X_User_Id": "bob"}, {}]


@pytest.mark.parametrize(
    "headers", [*OTHER_CALLERS, {"X_User_Id": "ann", "X_Session_Id": "s"}]
)
def test_another_user_or_session_header_is_another_request(api, headers):
    post(api, COMPLETIONS, QUESTION, X_User_Id="ann")
    assert post(api, COMPLETIONS, QUESTION, **headers).status_code == 422


def test_a_record_from_before_the_upgrade_replays_for_its_user(api):
    first = post(api, COMPLETIONS, QUESTION, X_User_Id="ann").json()
    as_if_stored_before_the_upgrade(COMPLETIONS, QUESTION)
    again = post(api, COMPLETIONS, QUESTION, X_User_Id="ann").json()
    assert again["memoryhub"] == first["memoryhub"]


@pytest.mark.parametrize("headers", OTHER_CALLERS)
def test_a_record_from_before_the_upgrade_replays_for_nobody_else(api, headers):
    post(api, COMPLETIONS, QUESTION, X_User_Id="ann")
    as_if_stored_before_the_upgrade(COMPLETIONS, QUESTION)
    assert post(api, COMPLETIONS, QUESTION, **headers).status_code == 422


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("memoryhub-session=a", "memoryhub-session=b"),
        ("personakit-session=a", "personakit-session=b"),
        ("memoryhub-session=a", ""),
        ("", "memoryhub-session=b"),
    ],
)
def test_another_session_cookie_is_another_request(api, first, second):
    post(api, "chat", {"message": "Hi"}, Cookie=first)
    assert post(api, "chat", {"message": "Hi"}, Cookie=second).status_code == 422


def test_the_cookie_that_the_first_response_set_does_not_count(api):
    browser = Api(api.post("tokens", user_id="ann")["token"])
    first = post(browser, "chat", {"message": "Hi"}).json()
    assert browser.client.cookies
    again = post(browser, "chat", {"message": "Hi"}).json()
    assert again["message_id"] == first["message_id"]


def test_a_cookie_that_picks_nothing_does_not_count(api):
    body = HI | {"session_id": "a"}
    post(api, "chat", body, Cookie="memoryhub-session=a")
    assert post(api, "chat", body, Cookie="memoryhub-session=b").status_code == 200


@pytest.mark.parametrize("messages", [1, 2], ids=["question", "reply"])
def test_a_crash_just_after_a_commit_stores_the_turn_once(
    api, model, short_silence, messages
):
    state = {"has_committed": False}

    def has_committed(sql):
        if not connection.in_atomic_block and not state.get("is_asking"):
            state["is_asking"] = True
            state["has_committed"] = Message.objects.count() >= messages
            state["is_asking"] = False
        return state["has_committed"]

    with outage(after=has_committed):
        assert post(api, "chat", HI).status_code == 503
    assert len(stored()) == messages
    assert post(api, "chat", HI).json()["reply"] == "Fine."
    assert stored() == ["Hi", "Fine."]


def test_an_outage_while_the_model_answers_is_followed_by_the_reply(
    api, model, short_silence
):
    with outage(after=lambda sql: bool(model.requests)):
        assert post(api, "chat", HI).status_code == 503
    assert post(api, "chat", HI).json()["reply"] == "Fine."
    assert stored() == ["Hi", "Fine."]


def test_an_outage_while_a_prompt_is_built_is_followed_by_the_prompt(
    api, short_silence
):
    body = {"user_id": "ann", "query": "bees"}
    with outage(after=lambda sql: "conversations_context" in sql):
        assert post(api, "context", body).status_code == 503
    assert post(api, "context", body).json()["id"] == Context.objects.get().public_id


def test_an_outage_during_a_redaction_is_followed_by_the_redaction(api, short_silence):
    (message,) = api.append("s", user("My code word is mango"))
    path, body = f"messages/{message['id']}/redact", {"text": "mango"}
    with outage(after=lambda sql: sql.startswith('UPDATE "conversations_message"')):
        assert post(api, path, body).status_code == 503
    assert post(api, path, body).json()["content"] == "My code word is [redacted]"


def test_a_stream_that_is_never_read_gives_way_to_a_retry(api, model, short_silence):
    body = HI | {"stream": True}
    post(api, "chat", body)
    assert "event: done" in content_of(post(api, "chat", body))
    assert stored() == ["Hi", "Fine."]


@pytest.mark.parametrize("late", [Answer("Late"), calls("recall", query="bees")])
def test_a_request_that_lost_its_key_stores_nothing(api, model, short_silence, late):
    body = HI | {"stream": True}
    model.will("Fine.", late)
    slow = post(api, "chat", body)
    content_of(post(api, "chat", body))
    assert "in_progress" in content_of(slow)
    assert stored() == ["Hi", "Fine."]


@pytest.mark.parametrize("is_another_process", [False, True])
def test_a_running_request_keeps_its_key(api, model, monkeypatch, is_another_process):
    if is_another_process:
        monkeypatch.setattr(idempotency._heartbeat, "is_running", lambda key: False)
    gate = threading.Event()
    model.will(Answer("Slow", gate=gate))

    def first_try():
        try:
            return post(Api(api.key), "chat", HI).json()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(first_try)
        wait_for(lambda: model.requests, "the model")
        second = post(api, "chat", HI)
        gate.set()
    assert second.json()["error"]["code"] == "in_progress"
    assert first.result()["reply"] == "Slow"


def test_a_refused_request_leaves_its_key_free(api):
    assert post(api, "chat", HI | {"agent": "nobody"}).status_code == 404
    assert post(api, "chat", HI).status_code == 200


def test_a_replayed_tool_call_still_ends_as_one(api, model):
    model.will(calls("track", number=1))
    body = QUESTION | {"tools": [{"type": "function", "function": {"name": "track"}}]}
    first, again = (post(api, COMPLETIONS, body).json() for _ in range(2))
    assert again["choices"] == first["choices"]


def test_with_memory_off_a_repeat_is_answered_again(api):
    api.patch("agents/assistant", memory=False)
    assert [post(api, "chat", HI).status_code for _ in range(2)] == [200, 200]
