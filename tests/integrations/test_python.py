import asyncio
import subprocess
import sys

import pytest

from memoryhub import Agent, Memory, MemoryHubError, RedisSession, VectorMemory
from scripts.services import ROOT
from tests.clients import assistant, user
from tests.plugins import AsyncWordStore, DictHistory

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def _forget_adopted_parts(settings):
    settings.AGENT_MEMORY_BACKENDS, settings.MEMORYHUB_STORES = (
        {**settings.AGENT_MEMORY_BACKENDS},
        {**settings.MEMORYHUB_STORES},
    )


def fill(memory, count):
    for number in range(count):
        memory.add(
            "assistant" if number % 2 else "user", f"Parcel {number} went to Oslo."
        )
    return memory


def test_limits_decide_the_window_and_the_system_prompt_stays():
    assert len(fill(Memory(), 20).messages) == 20
    memory = fill(Memory(max_messages=2, system_prompt="Be brief"), 6)
    assert [message["content"] for message in memory.messages] == [
        "Be brief",
        "Parcel 4 went to Oslo.",
        "Parcel 5 went to Oslo.",
    ]
    assert len(memory.get_messages(4, include_system=False)) == 4
    assert len(fill(Memory(max_tokens=25), 6).messages) == 2
    assert (
        "Parcel 0"
        in fill(Memory(max_messages=2, summarize=True), 6).messages[0]["content"]
    )
    memory.clear()
    assert memory.messages == [{"role": "system", "content": "Be brief"}]


def test_search_covers_this_conversation_only():
    memory = Memory(max_messages=1)
    for text in ("My dog is called Rex", "The weather is fine"):
        memory.add(text)
    Memory().add(user("My dog is called Fido"))
    assert [(hit.content, hit["role"]) for hit in memory.search("dog")] == [
        ("My dog is called Rex", "user")
    ]


def test_save_load_and_subclassing(tmp_path):
    class Shouting(Memory):
        def add(self, role, content):
            super().add(role, content.upper())

    memory = Shouting(max_messages=5, system_prompt="Hi")
    memory.add("user", "grüße")
    memory.save(tmp_path / "memory.json")
    loaded, other = Shouting.load(tmp_path / "memory.json"), fill(Memory(), 2)
    other.load(tmp_path / "memory.json")
    assert isinstance(loaded, Shouting)
    assert (
        loaded.messages
        == other.messages
        == memory.messages
        == [{"role": "system", "content": "Hi"}, user("GRÜSSE")]
    )


def test_bad_input_is_a_clear_error():
    with pytest.raises(MemoryHubError, match="role must be one of"):
        Memory().add("robot", "Hi")
    with pytest.raises(MemoryHubError, match="backend must be one of"):
        Memory(backend="reddis").add("Hi")


def test_a_backend_of_ones_own_and_a_redis_at_any_address(redis):
    fill(Memory(backend=(mine := DictHistory())), 2)
    assert len(mine.entries) == 1
    RedisSession(host="127.0.0.1", port=redis.port, session_id="r", max_messages=4).add(
        assistant("Hello")
    )
    again = RedisSession(
        host="127.0.0.1", port=redis.port, session_id="r", max_messages=4
    )
    assert again.messages == [assistant("Hello")]
    redis.stop()
    with pytest.warns(RuntimeWarning, match="history backend failed"):
        assert again.messages == [assistant("Hello")]


def test_vector_memory_ranks_and_feeds_an_agent(api):
    memory = VectorMemory(embedding_model="all-MiniLM-L6-v2", max_results=1)
    for text in ("I drink green tea", "My puppy is called Rex"):
        memory.store(text, {"source": "test"})
    (best,) = memory.search("What is my dog's name?")
    assert (best.content, best.metadata, 0 < best.score <= 1) == (
        "My puppy is called Rex",
        {"source": "test"},
        True,
    )
    assert "Rex" in Agent("helper", memory=memory).run("What is my dog's name?")
    assert len(api.facts("default")) == 2


def test_an_agent_keeps_users_apart_and_debug_prints_each_operation(capsys):
    agent = Agent("helper", debug=True)
    assert agent.run("My name is Alice", user_id="alice").learned == [
        "My name is Alice"
    ]
    assert "Alice" not in agent.run("What's my name?", user_id="bob")
    assert "Alice" in asyncio.run(
        Agent("helper", debug=True).arun("What's my name?", user_id="alice")
    )
    assert "Alice" not in Agent("helper", memory=False).run(
        "What's my name?", user_id="alice"
    )
    printed = capsys.readouterr().out
    assert all(
        operation in printed
        for operation in ("stored the message", "learned", "recalled memory")
    )


def test_a_script_never_changes_a_published_prompt(api, model):
    Agent("assistant", instructions="Talk like a pirate").run("Hi")
    assert model.prompt[0]["content"] == "Talk like a pirate"
    assert api.get("agents/assistant")["version"] == 1


def test_an_agent_with_a_long_term_store():
    Agent("helper", memory=(store := AsyncWordStore())).run("I keep bees")
    assert [entry["content"] for entry in store.entries.values()] == ["I keep bees"]
    assert "bees" in Agent("helper", memory=store).run("Do I keep bees?")


def script(hub, code):
    environment = hub.environment | {"PYTHONPATH": str(ROOT), "TZ": "Asia/Tokyo"}
    done = subprocess.run(
        [sys.executable, "-c", f"from memoryhub import *\n{code}"],
        env=environment,
        cwd=hub.log.parent,
        capture_output=True,
        text=True,
    )
    return done.stdout.strip() or done.stderr


def test_another_process_remembers_and_the_server_sees_it(hub, remote):
    untouched = (
        "import logging, time; print(time.tzname[0], logging.getLogger().handlers)"
    )
    assert (
        script(hub, f"Agent('helper').run('My name is Alice'); {untouched}") == "JST []"
    )
    assert "Alice" in script(hub, "print(Agent('helper').run('What is my name?'))")
    assert remote.facts("default") == ["My name is Alice"]


@pytest.mark.sqlite
def test_a_sqlite_session_persists_and_a_second_path_is_an_error(new_hub):
    hub = new_hub(start=False)
    script(hub, "SQLiteSession('my chats/a.db').add('user', 'Hello')")
    assert script(hub, "print(SQLiteSession('my chats/a.db').messages)") == str(
        [user("Hello")]
    )
    assert "A process has one database" in script(
        hub, "SQLiteSession('my chats/a.db'); SQLiteSession('b.db')"
    )
