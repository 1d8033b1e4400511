"""The Python classes, in the test's own process."""

import asyncio
from itertools import cycle

import pytest

from memoryhub import Agent, Memory, MemoryHubError, RedisSession, VectorMemory
from tests.clients import assistant, user
from tests.plugins import AsyncWordStore, DictHistory

pytestmark = pytest.mark.usefixtures("project")

SAVED_MESSAGES = [{"role": "system", "content": "Hi"}, user("GRÜSSE")]


@pytest.fixture(autouse=True)
def _forget_adopted_parts(settings):
    settings.AGENT_MEMORY_BACKENDS = dict(settings.AGENT_MEMORY_BACKENDS)
    settings.MEMORYHUB_STORES = dict(settings.MEMORYHUB_STORES)


class Shouting(Memory):
    def add(self, role, content):
        super().add(role, content.upper())


def fill(memory, count):
    for role, number in zip(cycle(["user", "assistant"]), range(count)):
        memory.add(role, f"Parcel {number} went to Oslo.")
    return memory


def test_without_limits_every_message_comes_back(settings):
    count = settings.AGENT_MEMORY_WINDOW + 2
    assert len(fill(Memory(), count).messages) == count


def test_max_messages_decides_the_window_and_the_system_prompt_stays():
    memory = fill(Memory(max_messages=2, system_prompt="Be brief"), 4)
    assert [message["content"] for message in memory.messages] == [
        "Be brief",
        "Parcel 2 went to Oslo.",
        "Parcel 3 went to Oslo.",
    ]


def test_a_call_may_ask_for_another_window_and_no_system_prompt():
    memory = fill(Memory(max_messages=2, system_prompt="Be brief"), 6)
    assert len(memory.get_messages(4, include_system=False)) == 4


def test_max_tokens_decides_the_window():
    assert len(fill(Memory(max_tokens=25), 4).messages) == 2


def test_a_summary_holds_what_left_the_window():
    memory = fill(Memory(max_messages=2, summarize=True), 6)
    assert "Parcel 0" in memory.messages[0]["content"]


def test_clearing_leaves_the_system_prompt():
    memory = fill(Memory(system_prompt="Be brief"), 2)
    memory.clear()
    assert memory.messages == [{"role": "system", "content": "Be brief"}]


def test_search_covers_this_conversation_only():
    memory = Memory(max_messages=1)
    memory.add("My dog is called Rex")
    memory.add("The weather is fine")
    Memory().add(user("My dog is called Fido"))
    (hit,) = memory.search("dog")
    assert (hit.content, hit["role"]) == ("My dog is called Rex", "user")


@pytest.fixture
def saved(tmp_path):
    memory = Shouting(max_messages=5, system_prompt="Hi")
    memory.add("user", "grüße")
    memory.save(tmp_path / "memory.json")
    assert memory.messages == SAVED_MESSAGES
    return tmp_path / "memory.json"


def test_loading_on_a_subclass_makes_one_of_it(saved):
    loaded = Shouting.load(saved)
    assert isinstance(loaded, Shouting)
    assert loaded.messages == SAVED_MESSAGES


def test_loading_on_a_memory_replaces_its_history(saved):
    memory = fill(Memory(), 2)
    memory.load(saved)
    assert memory.messages == SAVED_MESSAGES


def test_an_unknown_role_is_a_clear_error():
    with pytest.raises(MemoryHubError, match="role must be one of"):
        Memory().add("robot", "Hi")


def test_an_unknown_backend_is_a_clear_error():
    with pytest.raises(MemoryHubError, match="backend must be one of"):
        Memory(backend="reddis").add("Hi")


def test_a_memory_works_inside_an_event_loop():
    async def add_and_read():
        return fill(Memory(), 1).messages

    assert asyncio.run(add_and_read()) == [user("Parcel 0 went to Oslo.")]


def test_a_backend_of_ones_own_holds_the_window():
    backend = DictHistory()
    fill(Memory(backend=backend), 2)
    assert len(backend.entries) == 1


def test_a_redis_at_any_address_is_used_and_its_failure_only_warns(redis):
    def session():
        return RedisSession("127.0.0.1", redis.port, session_id="r", max_messages=4)

    session().add(assistant("Hello"))
    assert session().messages == [assistant("Hello")]
    redis.stop()
    with pytest.warns(RuntimeWarning, match="history backend failed"):
        assert session().messages == [assistant("Hello")]


@pytest.fixture
def facts():
    memory = VectorMemory(embedding_model="all-MiniLM-L6-v2", max_results=1)
    memory.store("I drink green tea", {"source": "test"})
    memory.store("My puppy is called Rex", {"source": "test"})
    return memory


def test_vector_memory_finds_the_best_fact(facts):
    (best,) = facts.search("What is my dog's name?")
    assert best.content == "My puppy is called Rex"
    assert best.metadata == {"source": "test"}
    assert 0 < best.score <= 1


def test_vector_memory_feeds_an_agent(api, facts):
    assert "Rex" in Agent("helper", memory=facts).run("What is my dog's name?")
    assert len(api.facts("default")) == 2


def test_vector_memory_deletes_a_fact(api):
    memory = VectorMemory()
    memory.delete(memory.store("I keep bees"))
    assert api.facts("default") == []


def test_an_agent_keeps_users_apart():
    agent = Agent("helper")
    reply = agent.run("My name is Alice", user_id="alice")
    assert reply.learned == ["My name is Alice"]
    assert "Alice" not in agent.run("What's my name?", user_id="bob")


def test_another_agent_object_recalls_and_debug_prints_each_operation(capsys):
    Agent("helper", debug=True).run("My name is Alice")
    assert "Alice" in asyncio.run(Agent("helper", debug=True).arun("What's my name?"))
    printed = capsys.readouterr().out
    for operation in ("stored the message", "learned", "recalled memory"):
        assert operation in printed


def test_an_agent_without_memory_recalls_nothing():
    Agent("helper").run("My name is Alice")
    assert "Alice" not in Agent("helper", memory=False).run("What's my name?")


def test_a_script_never_changes_a_published_prompt(api, model):
    Agent("assistant", instructions="Talk like a pirate").run("Hi")
    assert model.prompt[0]["content"] == "Talk like a pirate"
    assert api.get("agents/assistant")["version"] == 1


def test_an_agent_with_a_long_term_store():
    store = AsyncWordStore()
    Agent("helper", memory=store).run("I keep bees")
    assert [entry["content"] for entry in store.entries.values()] == ["I keep bees"]
    assert "bees" in Agent("helper", memory=store).run("Do I keep bees?")
