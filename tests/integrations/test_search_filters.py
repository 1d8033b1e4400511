from datetime import date

from memoryhub import Memory, VectorMemory


def test_vector_memory_filters_by_metadata(api):
    facts = VectorMemory()
    facts.store("I keep bees", {"plan": "pro"})
    facts.store("I fear bees", {"plan": "free"})
    found = facts.search("bees", metadata={"plan": "pro"}, since=date(2020, 1, 1))
    assert [result.content for result in found] == ["I keep bees"]


def test_a_conversation_is_filtered_by_time(api):
    memory = Memory()
    memory.add("user", "I keep bees")
    assert memory.search("bees", since="2020-01-01")
    assert memory.search("bees", until="2020-01-01") == []
