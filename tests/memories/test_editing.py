from memoryhub.conversations.models import Session
from memoryhub.learning.learner import reprocess
from tests.clients import assistant, user


def test_a_correction_stands_in_the_same_session_and_after_reprocessing(api, actor):
    memory = api.chat("My frame size is 58", session_id="s")["learned"][0]
    api.chat("What is my frame size?", session_id="s")
    api.patch(f"memories/{memory['id']}", content="My frame size is 52", reason="Typo")
    reprocess(actor, Session.objects.get())
    assert api.facts(status="all") == ["My frame size is 52"]
    for session_id in ("s", "new"):
        reply = api.chat("What is my frame size?", session_id=session_id)["reply"]
        assert ("52" in reply, "58" in reply) == (True, False)
    assert (
        'What holds now: "My frame size is 52"'
        in api.post("context", session_id="s")["messages"][0]["content"]
    )
    assert "58" not in str(api.search("frame size", min_score=0))
    revisions = api.all(f"memories/{memory['id']}/revisions")
    assert [(row["content"], row["reason"]) for row in revisions] == [
        ("My frame size is 58", ""),
        ("My frame size is 52", "Typo"),
    ]


def test_a_deleted_fact_is_gone_at_once_and_only_a_fresh_statement_brings_it_back(
    api, actor
):
    api.append("s", user("I keep bees"), assistant("You keep bees, how nice"))
    assert api.search("bees")
    api.delete(f"memories/{api.memories()[0]['id']}")
    reprocess(actor, Session.objects.get())
    assert api.search("bees") == api.facts(status="all") == []
    api.chat("I keep bees")
    assert api.facts() == ["I keep bees"]


def test_a_muted_fact_stays_muted_when_said_again(api):
    memory = api.chat("I keep bees")["learned"][0]
    api.patch(f"memories/{memory['id']}", status="muted")
    api.chat("I keep bees")
    assert (api.facts(), api.search("bees")) == ([], [])
    api.patch(f"memories/{memory['id']}", status="active")
    assert "bees" in api.prompt("Do I keep bees?")


def test_patching_the_text_leaves_the_rest(api):
    fields = {
        "name": "drink",
        "description": "Usual order",
        "tags": ["food"],
        "metadata": {"a": 1},
        "read_mode": "system_prompt",
        "access": "read",
    }
    memory = api.remember("tea", **fields)
    assert (
        api.patch(f"memories/{memory['id']}", content="coffee").items()
        >= fields.items()
    )


def test_a_stale_edit_is_a_conflict(api):
    path = f"memories/{api.remember('tea')['id']}"
    api.patch(path, content="coffee", version=1)
    api.error(409, "PATCH", path, {"content": "cocoa", "version": 1})
    assert api.facts() == ["coffee"]


def test_the_same_name_is_the_same_memory(api):
    assert (
        api.remember("tea", name="drink")["id"]
        == api.remember("coffee", name="drink")["id"]
    )
    assert api.facts() == ["coffee"]


def test_filters_and_bulk_deletion(api):
    api.remember("tea", tags=["a", "b"], metadata={"plan": "pro", "seats": 3})
    api.remember("coffee", tags=["a"], metadata={"plan": "free"})
    for query in (
        "tags=a,b",
        "tags=a&tags=b",
        "content=TEA",
        'metadata={"plan":"pro","seats":3}',
    ):
        assert [memory["content"] for memory in api.all(f"memories?{query}")] == ["tea"]
    assert api.delete("memories?tags=b")["deleted"] == 1
    assert api.facts() == ["coffee"]


def test_deleting_a_session_removes_only_the_facts_with_no_other_source(api):
    api.append("one", user("I keep bees. I like tea."))
    api.append("two", user("I like tea."))
    api.delete("sessions/one")
    assert api.facts() == ["I like tea"]


def test_editing_a_message_relearns_it(api):
    (message,) = api.append("s", user("I keep bees"))
    api.patch(f"messages/{message['id']}", content="I keep goats")
    assert api.facts() == ["I keep goats"]
    assert api.search("bees", kinds=["message"]) == []
