import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.relearning.runs import relearn
from tests.clients import assistant, user


@pytest.fixture
def corrected(api, actor):
    """The path of a fact that was recalled and corrected, and its session reread."""
    [memory] = api.chat("My frame size is 58", session_id="s")["learned"]
    api.chat("What is my frame size?", session_id="s")
    path = f"memories/{memory['id']}"
    api.patch(path, content="My frame size is 52", reason="Typo")
    relearn(actor, EndUser.objects.get())
    return path


@pytest.fixture
def deleted(api, actor):
    """A fact that was deleted, and whose session was then read again."""
    api.append("s", user("I keep bees"), assistant("You keep bees, how nice"))
    assert api.search("bees")
    api.delete(f"memories/{api.memories()[0]['id']}")
    relearn(actor, EndUser.objects.get())


@pytest.fixture
def muted(api):
    """The path of a fact that was muted, and then said again."""
    [memory] = api.chat("I keep bees")["learned"]
    path = f"memories/{memory['id']}"
    api.patch(path, status="muted")
    api.chat("I keep bees")
    return path


@pytest.fixture
def tea_and_coffee(api):
    api.remember("tea", tags=["a", "b"], metadata={"plan": "pro", "seats": 3})
    api.remember("coffee", tags=["a"], metadata={"plan": "free"})


def test_a_correction_stands_after_reprocessing(api, corrected):
    assert api.facts(status="all") == ["My frame size is 52"]


@pytest.mark.parametrize("session_id", ["s", "new"])
def test_a_reply_follows_the_correction(api, corrected, session_id):
    reply = api.chat("What is my frame size?", session_id=session_id)["reply"]

    assert "52" in reply
    assert "58" not in reply


def test_the_prompt_corrects_a_claim_that_is_still_in_the_history(api, corrected):
    prompt = api.post("context", session_id="s")["messages"][0]["content"]

    assert 'What holds now: "My frame size is 52"' in prompt


def test_search_does_not_find_what_was_corrected(api, corrected):
    for session_id in ("s", "new"):
        api.chat("What is my frame size?", session_id=session_id)

    assert "58" not in str(api.search("frame size", min_score=0))


def test_a_correction_is_a_revision_with_its_reason(api, corrected):
    revisions = api.all(f"{corrected}/revisions")

    assert [(row["content"], row["reason"]) for row in revisions] == [
        ("My frame size is 58", ""),
        ("My frame size is 52", "Typo"),
    ]


def test_a_deleted_fact_is_neither_found_nor_learned_again(api, deleted):
    assert api.search("bees") == []
    assert api.facts(status="all") == []


def test_a_fresh_statement_brings_a_deleted_fact_back(api, deleted):
    api.chat("I keep bees")

    assert api.facts() == ["I keep bees"]


def test_a_muted_fact_stays_muted_when_said_again(api, muted):
    assert api.facts() == []
    assert api.search("bees") == []


def test_an_unmuted_fact_is_recalled_again(api, muted):
    api.patch(muted, status="active")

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

    patched = api.patch(f"memories/{memory['id']}", content="coffee")

    assert {name: patched[name] for name in fields} == fields


def test_a_stale_edit_is_a_conflict(api):
    path = f"memories/{api.remember('tea')['id']}"
    api.patch(path, content="coffee", version=1)
    api.error(409, "PATCH", path, {"content": "cocoa", "version": 1})
    assert api.facts() == ["coffee"]


def test_the_same_name_is_the_same_memory(api):
    first = api.remember("tea", name="drink")
    second = api.remember("coffee", name="drink")

    assert first["id"] == second["id"]
    assert api.facts() == ["coffee"]


@pytest.mark.parametrize(
    "query",
    ["tags=a,b", "tags=a&tags=b", "content=TEA", 'metadata={"plan":"pro","seats":3}'],
)
def test_a_filter_narrows_the_list(api, tea_and_coffee, query):
    assert [memory["content"] for memory in api.all(f"memories?{query}")] == ["tea"]


def test_bulk_deletion_takes_only_what_the_filter_matches(api, tea_and_coffee):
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
