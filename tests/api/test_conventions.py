"""What holds for every route: keys, errors, paging, limits and retries."""

import json
import re

import pytest
from django.db import OperationalError

from memoryhub.api.models import IdempotencyRecord
from memoryhub.api.urls import ROUTES
from memoryhub.conversations import passages
from memoryhub.conversations.models import Message, Session
from tests.clients import Api, assistant, user
from tests.model_server import Answer

READS = {"POST api/v1/search"}
ADMIN_ONLY = (
    "erasures",
    "export",
    "audit",
    "webhooks",
    "POST api/v1/agents",
    "PATCH api/v1/agents",
)
CALLS = [
    f"{method.upper()} {route}"
    for route, view in ROUTES.items()
    for method in ("get", "post", "patch", "delete")
    if hasattr(view, method)
]


def method_and_path(call):
    """Splits one of CALLS, and fills in its ids."""
    method, route = call.split()
    return method, "/" + re.sub("<.*?>", "x", route)


@pytest.mark.parametrize("call", CALLS)
def test_each_route_wants_a_key_of_the_right_scope(api_for, call):
    method, path = method_and_path(call)
    needed = 1
    if any(part in call for part in ADMIN_ONLY):
        needed = 2
    elif method == "GET" or call in READS:
        needed = 0
    assert "create_key" in Api("").error(401, method, path)["message"]
    assert Api("mh_unknown").raw(method, path + "/").status_code == 401
    for level, scope in enumerate(("read", "write", "admin")):
        status = api_for(scope).raw(method, path).status_code
        assert (status == 403) == (level < needed), scope
        assert status < 500


def test_a_key_sees_only_its_own_project(api, api_for):
    turn = api.chat("My name is Alice", session_id="s")
    other = api_for(project="other")
    for path in (
        "sessions/s",
        f"messages/{turn['message_id']}",
        f"contexts/{turn['context_id']}",
        f"memories/{turn['learned'][0]['id']}",
    ):
        assert other.error(404, "GET", path)["code"] == "not_found"
    assert other.search("name") == other.all("users") == other.all("sessions") == []
    assert "Alice" not in other.chat("What's my name?", session_id="s")["reply"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "field"),
    [
        ("POST", "chat", {"message": "Hi", "userid": "a"}, 400, "userid"),
        ("GET", "memories?user=a", None, 400, "user"),
        ("GET", "memories?cursor=nonsense", None, 400, "cursor"),
        ("GET", "memories?status=active&status=muted", None, 400, "status"),
        ("DELETE", "memories?user_id=", None, 400, "user_id"),
        ("DELETE", "memories?userid=a", None, 400, "userid"),
        ("DELETE", "memories", None, 400, None),
        ("DELETE", "sessions?prefix=", None, 400, None),
        ("POST", "chat", {"message": "Hi", "session_id": ""}, 400, "session_id"),
        ("POST", "chat", {"message": "Hi", "session_id": "a/b"}, 400, "session_id"),
        ("POST", "chat", {"message": "Hi", "user_id": "x" * 201}, 400, "user_id"),
        ("POST", "chat", {"message": "Hi", "user_id": "a\x00"}, 400, "user_id"),
        ("POST", "chat", {"message": "Hi", "agent": "nobody"}, 404, "agent"),
        ("POST", "chat", {"message": " "}, 400, "message"),
        ("POST", "chat", {"message": "x" * (2**20 + 1)}, 413, "message"),
        ("POST", "chat", b"{not json", 400, None),
        ("POST", "chat", b"[1]", 400, None),
        ("POST", "chat", b'{"message": 1e999}', 400, None),
        ("POST", "chat", b"[" * 100_000, 400, None),
        ("POST", "chat", b" " * (10 * 2**20 + 1), 413, None),
        (
            "POST",
            "sessions/s/messages",
            {"messages": [user("Hi")] * 1001},
            413,
            "messages",
        ),
        (
            "POST",
            "sessions/s/messages",
            {"messages": [user("Hi"), {"role": "bot"}]},
            400,
            "messages[1].role",
        ),
        (
            "POST",
            "sessions/s/messages",
            {"messages": [user("Hi", created_at="soon")]},
            400,
            "messages[0].created_at",
        ),
        ("POST", "memories", {"content": "x" * (32 * 1024 + 1)}, 413, "content"),
        (
            "POST",
            "memories",
            {"content": "x", "metadata": {"a": "x" * 65536}},
            413,
            "metadata",
        ),
        (
            "POST",
            "memories",
            {"content": "x", "metadata": json.loads('{"a":' * 17 + "1" + "}" * 17)},
            400,
            "metadata",
        ),
        ("POST", "search", {"query": "x" * 8193}, 413, "query"),
        ("POST", "agents", {"name": "a", "backend": "os.system"}, 400, "backend"),
        ("PUT", "chat", None, 405, None),
        ("GET", "nothing", None, 404, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named_and_stores_nothing(api, method, path, body, status, field):
    kept = api.remember("I like tea")
    assert api.error(status, method, path, body)["field"] == field
    assert not Session.objects.exists()
    assert [memory["id"] for memory in api.all("memories")] == [kept["id"]]


def test_awkward_characters_are_repaired_with_a_warning(api, model):
    model.will("a\x00b \ud83d <|endoftext|>")
    answer = api.post(
        "chat",
        messages=[user("x\x00 \ud83d <|endoftext|>", metadata={"k\x00": "\udc00"})],
        user_id=7,
    )
    assert answer["reply"] == "a\ufffdb \ufffd <|endoftext|>"
    assert "U+FFFD" in answer["warnings"][0]
    assert api.transcript(answer["session_id"])[0]["metadata"] == {"k\ufffd": "\ufffd"}
    assert api.get(f"sessions/{answer['session_id']}")["user_id"] == "7"


def test_lists_page_without_gaps_or_repeats(api):
    api.append("s", *(user(str(number)) for number in range(25)), learn=False)
    messages = api.all("sessions/s/messages/?limit=7")
    assert [message["seq"] for message in messages] == list(range(1, 26))


def test_the_rate_limit_says_when_to_retry(api_for):
    limited = api_for(rate_limit=2)
    responses = [limited.raw("GET", "agents") for _ in range(6)]
    assert responses[0].status_code == 200
    refused = [response for response in responses if response.status_code == 429]
    assert 0 < int(refused[0]["Retry-After"]) <= 60


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("sessions/s/messages", {"messages": [user("quokka"), assistant("Hello")]}),
        ("chat", {"message": "I own a quokka farm", "user_id": "quokka"}),
        ("memories", {"content": "quokka"}),
        ("agents", {"name": "quokka"}),
        ("users", {"user_id": "quokka"}),
        ("context", {"user_id": "quokka", "query": "quokka"}),
    ],
)
def test_a_repeated_post_takes_effect_once(api, path, body):
    first = api.raw("POST", path, body, Idempotency_Key="quokka-1")
    again = api.raw("POST", path, body, Idempotency_Key="quokka-1")
    assert (again.status_code, again.json()) == (first.status_code, first.json())
    assert first.status_code < 300
    assert Message.objects.count() in (0, 2)
    assert "quokka" not in str(list(IdempotencyRecord.objects.values()))
    assert api.error(
        422, "POST", "users", {"user_id": "other"}, Idempotency_Key="quokka-1"
    )


def test_an_idempotent_retry_after_a_model_failure_finds_its_session(api, model):
    model.will(Answer("Down", status=500), "Hello")
    api.error(502, "POST", "chat", {"message": "Hi"}, Idempotency_Key="k")
    answer = api.send("POST", "chat", {"message": "Hi"}, Idempotency_Key="k")
    assert api.said(answer["session_id"]) == ["Hi", "Hello"]
    assert Session.objects.count() == 1


def test_a_database_failure_is_a_503_with_nothing_half_written(api, monkeypatch):
    def fail(*args):
        raise OperationalError("gone")

    monkeypatch.setattr(passages, "index", fail)
    error = api.error(503, "POST", "chat", {"message": "Hi", "user_id": "ann"})
    assert error["code"] == "unavailable"
    assert api.all("sessions") == api.all("users") == []
