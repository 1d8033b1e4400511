"""The calls that people know from other agent libraries."""

import asyncio

import pytest

from memoryhub import (
    Agent,
    Chroma,
    Memory,
    MemoryHubError,
    PersistentMemory,
    Runner,
    Store,
    VectorMemory,
)
from memoryhub.integrations.persistent_memory import HistoryFile
from memoryhub.memories.models import Memory as Fact
from tests.clients import user

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def _forget_adopted_parts(settings):
    settings.AGENT_MEMORY_BACKENDS = dict(settings.AGENT_MEMORY_BACKENDS)
    settings.MEMORYHUB_STORES = dict(settings.MEMORYHUB_STORES)


class Keeping(Store):
    """Returns all that it was ever given."""

    def __init__(self):
        self.entries = []

    async def save(self, content, metadata=None):
        self.entries.append({"content": content, "metadata": metadata, "score": 1})

    async def search(self, query, limit=5):
        return self.entries[:limit]


def test_a_runner_gives_a_reply_with_its_final_output():
    Runner.run_sync(Agent("a"), "My name is Alice", user_id="u1")
    reply = asyncio.run(Runner.run(Agent("a"), "What's my name?", user_id="u1"))
    assert "Alice" in reply.final_output
    assert reply.recalled


def test_a_runners_session_is_for_that_run_alone():
    agent, session = Agent("a"), Memory()
    Runner.run_sync(agent, "Hello", session=session)
    assert (len(session.messages), agent.session.messages) == (2, [])


def test_run_may_be_awaited_or_not_and_answers_once():
    agent = Agent("a")

    async def converse():
        return [await agent.run("Hi"), agent.run("Hi"), await agent.arun("Hi")]

    replies = [*asyncio.run(converse()), asyncio.run(agent.run("Hi"))]
    assert {reply.session_id for reply in replies} == {agent.session.session_id}
    assert len(agent.session.messages) == 8


def test_an_agent_has_both_kinds_of_memory():
    recent, facts = Memory(max_messages=2), VectorMemory(user_id="u1")
    facts.store("The spare key is under the gnome")
    assert "gnome" in Agent("a", memory=[recent, facts]).run("Where is the spare key?")
    assert recent.messages[0] == user("Where is the spare key?")


@pytest.mark.parametrize("memory", ["yes", [Memory(), Memory()], [True]])
def test_what_is_no_memory_is_refused(memory):
    with pytest.raises(TypeError):
        Agent("a", memory=memory)


def test_later_files_go_on_where_they_stopped_each_by_itself(tmp_path):
    Agent("a", memory=PersistentMemory(tmp_path / "m.db")).run("Hello")
    assert PersistentMemory(tmp_path / "m.db").messages[0] == user("Hello")
    assert HistoryFile(tmp_path / "m.db").list("")
    assert PersistentMemory(tmp_path / "other.db").messages == []


def test_a_redis_address_goes_on_where_it_stopped(redis):
    PersistentMemory(redis.url).add("Hello")
    assert PersistentMemory(redis.url).messages == [user("Hello")]


def test_what_is_no_place_for_a_memory_is_refused(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("Not a database")
    for location in (notes, "mysql://host", ""):
        with pytest.raises(MemoryHubError):
            PersistentMemory(location)
    assert notes.read_text() == "Not a database"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_chroma_gets_the_facts():
    Agent("a", memory=Chroma()).run("I keep bees")
    Chroma().store("I drink green tea")
    assert {fact.stored_in.split()[0] for fact in Fact.objects.all()} == {"chroma"}
    assert Chroma().search("Do I keep bees?")[0].content == "I keep bees"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_two_method_store_brings_back_nothing_deleted_or_corrected(api):
    store = Keeping()
    for said in ("I keep bees", "I live in Oslo"):
        Agent("a", memory=store).run(said, user_id="ann")
    bees, home = api.memories()
    api.delete(f"memories/{bees['id']}")
    api.patch(f"memories/{home['id']}", content="I live in Bergen")
    reply = Agent("a", memory=store).run("Where do I live?", user_id="ann")
    assert reply.recalled == ["I live in Bergen"]
    assert len(store.entries) == 3


def test_its_users_erasure_completes_and_names_it(api):
    Agent("a", memory=Keeping()).run("I keep bees", user_id="ann")
    api.delete(f"memories/{api.memories()[0]['id']}")
    api.remember("I keep wasps", "bob")
    anns = api.post("erasures", user_id="ann", wait=True)
    assert anns["status"] == "complete"
    assert "python-Keeping" in anns["beyond_reach"][-1]
    assert "Keeping" not in str(api.post("erasures", user_id="bob", wait=True))


def test_so_it_is_for_one_that_the_settings_name(api, settings):
    settings.MEMORYHUB_STORES["mine"] = f"{__name__}.Keeping"
    settings.MEMORYHUB_STORE = "mine"
    assert api.remember("I keep bees")["warnings"] == []
    receipt = api.post("erasures", user_id="ann", wait=True)
    assert receipt["status"] == "complete"
    assert "mine long-term store" not in receipt["checks"]
    assert "mine long-term store" in receipt["beyond_reach"][-1]


def test_a_runner_takes_a_list_of_messages():
    agent = Agent("a")
    reply = Runner.run_sync(agent, [user("My name is Alice")])
    assert reply.learned == ["My name is Alice"]
    assert agent.session.messages[0] == user("My name is Alice")


def test_a_stores_class_is_not_taken_for_a_store():
    with pytest.raises(TypeError, match=r"write Keeping\(\)"):
        Agent("a", memory=Keeping)
