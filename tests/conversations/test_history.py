"""The conformance suite: every backend passes all of it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memoryhub.conversations import history
from memoryhub.conversations.models import Session
from memoryhub.stores.backends import NamedBackend
from tests.clients import Api, assistant, tool_call, tool_result, user
from tests.plugins import DictHistory

ODD_IDS = ["a*", "a:b", "a%", "a b", "a%41", "ab", "ä?#"]


@pytest.fixture(params=["database", "redis", "memory", "mine", "mine-async"])
def backend(request, settings, project):
    if request.param == "redis":
        request.getfixturevalue("redis")
    settings.AGENT_MEMORY_BACKEND = request.param
    return NamedBackend(request.param)


def contents(messages):
    return [message["content"] for message in messages]


def test_a_backend_returns_what_was_set(backend):
    messages = [user("héllo 🎉", extra={"nested": [1, None]})]
    backend.set("a:*", messages)
    assert backend.get("a:*") == messages
    assert backend.get("missing") is None


def test_a_backend_lists_keys_by_a_literal_prefix(backend):
    for key in ("a:*", "a:%", "a:b c", "a:[x]", "A:b", "ab"):
        backend.set(key, [user("Hi")])
    assert backend.list("a:") == ["a:%", "a:*", "a:[x]", "a:b c"]
    assert backend.list("a:*") == ["a:*"]
    assert backend.list("a:%") == ["a:%"]
    assert backend.list("a:[") == ["a:[x]"]


def test_a_backend_deletes_a_key_and_ignores_a_missing_one(backend):
    backend.set("a:*", [user("Hi")])
    backend.delete("a:*")
    backend.delete("a:*")
    assert backend.get("a:*") is None


def test_the_window_is_the_last_eight(api, backend):
    api.append("s", *(user(str(number)) for number in range(12)), wait=False)
    answer = api.get("sessions/s/history")
    assert contents(answer["messages"]) == [str(number) for number in range(4, 12)]
    assert answer["backend"] == backend.name


def test_the_window_is_served_by_the_backend(api, backend):
    api.append("s", user("One"), user("Two"), wait=False)
    (key,) = backend.list("memoryhub:history:default:")
    changed = [stored | {"content": "from the backend"} for stored in backend.get(key)]
    backend.set(key, changed)
    assert set(contents(api.history("s"))) == {"from the backend"}


def test_a_stale_or_lost_entry_is_rebuilt(api, backend):
    first = api.append("s", user("One"))[0]
    key = "memoryhub:history:default:s"
    stale = backend.get(key)
    api.append("s", assistant("Two"))
    api.patch(f"messages/{first['id']}", content="Edited")
    for entry in (stale, [{"garbage": 1}], []):
        backend.set(key, entry)
        assert contents(api.history("s")) == ["Edited", "Two"]


def test_clearing_keeps_the_transcript(api, backend):
    api.append("s", user("One"))
    api.delete("sessions/s/history")
    assert api.history("s") == backend.list("") == []
    api.append("s", user("Two"))
    assert contents(api.history("s")) == ["Two"]
    assert api.said("s") == ["One", "Two"]


def test_idleness_ends_a_history(api, backend):
    api.patch("agents/assistant", history_ttl=60)
    for name in ("swept", "read"):
        api.append(name, user("One"))
    Session.objects.update(history_expires_at=timezone.now() - timedelta(seconds=1))
    assert api.history("read") == []
    history.expire_idle()
    assert backend.list("") == []
    assert api.said("swept") == ["One"]


def test_odd_ids_under_a_key_prefix_keep_their_own_histories(api, backend, settings):
    settings.AGENT_MEMORY_KEY_PREFIX = "chat:test:"
    for session_id in ODD_IDS:
        api.append(session_id, user(session_id), wait=False)
    for session_id in ODD_IDS:
        assert contents(api.history(session_id)) == [session_id]
    assert len(backend.list("chat:test:default:")) == len(ODD_IDS)


def test_sessions_are_listed_by_a_literal_prefix(api):
    def listed(prefix):
        return [row["session_id"] for row in api.all(f"sessions?prefix={prefix}")]

    for session_id in ODD_IDS:
        api.append(session_id, user(session_id), wait=False)
    assert listed("a*") == ["a*"]
    assert listed("a%25") == ["a%41", "a%"]


def test_a_result_never_appears_without_its_call(api, backend):
    api.patch("agents/assistant", max_messages=2)
    api.append("s", user("Q"), tool_call(), tool_result(), assistant("A"))
    assert api.history("s") == [user("Q"), assistant("A")]


def test_deleting_a_session_removes_its_entry(api, backend):
    api.append("s", user("One"))
    api.delete("sessions/s")
    assert backend.list("") == []


def test_twenty_clients_append_at_once(api, backend):
    def append(number):
        try:
            return Api(api.key).append(
                "s", user(f"{number}a"), assistant(f"{number}b"), wait=False
            )
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as pool:
        pairs = list(pool.map(append, range(20)))
    assert all(second["seq"] == first["seq"] + 1 for first, second in pairs)
    assert [message["seq"] for message in api.transcript("s")] == list(range(1, 41))
    assert contents(api.history("s")) == api.said("s")[-8:]


def test_an_agent_chooses_its_own_backend(api):
    api.post("agents", name="volatile", backend="memory")
    api.append("s", user("Hi"), agent="volatile")
    assert api.get("sessions/s/history")["backend"] == "memory"
    assert NamedBackend("database").list("") == []


def test_with_redis_stopped_chat_goes_on_and_loses_nothing(api, redis, settings):
    settings.AGENT_MEMORY_BACKEND = "redis"
    api.chat("My name is Alice", session_id="s")
    redis.stop()
    answer = api.chat("What's my name?", session_id="s")
    assert "Alice" in answer["reply"]
    assert "redis history backend failed" in answer["warnings"][0]
    redis.start()
    restored = api.get("sessions/s/history")
    assert len(restored["messages"]) == 4
    assert restored["warnings"] == []


def test_a_backend_that_cannot_be_written_is_not_named_as_the_source(
    api, settings, monkeypatch
):
    settings.AGENT_MEMORY_BACKEND = "mine"
    monkeypatch.setattr(DictHistory, "set", lambda *args: 1 / 0)
    api.append("s", user("One"), wait=False)
    answer = api.get("sessions/s/history")
    assert contents(answer["messages"]) == ["One"]
    assert answer["backend"] == "transcript"
    assert "history backend failed" in answer["warnings"][0]
