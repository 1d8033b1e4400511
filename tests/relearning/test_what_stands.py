import pytest

from memoryhub.conversations.models import Message
from memoryhub.memories.models import Memory
from tests.clients import user

HOME = "I live in Oslo"


@pytest.fixture
def reworded(past):
    """The path of a fact that today's extractor would word otherwise."""
    memory = past.learned(HOME, worded="Home town: the capital of Norway")
    return f"memories/{memory.public_id}"


def test_a_deletion_stands_in_any_wording(api, reworded, relearn):
    api.delete(reworded)
    relearn()
    assert api.facts(status="all") == []


def test_a_correction_stands_in_any_wording(api, reworded, relearn):
    api.patch(reworded, content="Home town: Bergen")
    relearn()
    assert api.facts(status="all") == api.facts() == ["Home town: Bergen"]


def test_a_mute_stands_in_any_wording(api, reworded, relearn):
    api.patch(reworded, status="muted")
    relearn()
    assert [memory["status"] for memory in api.memories(status="all")] == ["muted"]


def test_a_deletion_covers_a_repeat_that_was_missed(api, past, reworded, relearn):
    past.said("i live in oslo")
    api.delete(reworded)
    relearn()
    assert api.facts(status="all") == []


def test_a_deletion_spares_the_messages_other_sentences(api, relearn):
    api.append("s", user(f"{HOME}. I am allergic to sesame."))
    home, allergy = api.memories()
    api.delete(f"memories/{home['id']}")
    # As if it had never been learned.
    Memory.objects.filter(public_id=allergy["id"]).delete()
    relearn()
    assert api.facts(status="all") == [allergy["content"]]


def test_an_order_to_forget_covers_what_was_missed(api, past, relearn):
    past.said(HOME)
    past.said("Forget where I live", session_id="later")
    relearn()
    assert api.facts(status="all") == []


def test_a_message_sent_without_learning_is_not_read(api, relearn):
    api.append("s", user(HOME), learn=False)
    relearn()
    assert api.facts(status="all") == []


def test_nothing_is_learned_from_redacted_words(api, past, relearn):
    past.said("I live in [redacted]")
    relearn()
    assert api.facts(status="all") == []


def test_an_added_memory_is_paired_and_not_superseded(api, past, relearn):
    added = api.remember(HOME)
    Memory.objects.update(stated_at="2023-01-01T00:00:00Z")
    past.said("I live in Faro")
    relearn()
    assert api.facts() == [HOME, "I live in Faro"]
    assert Memory.objects.last().conflicts_with.public_id == added["id"]


def test_an_added_memory_that_was_wrongly_superseded_is_restored(api, past, relearn):
    api.remember(HOME)
    past.learned("Thanks, that is all", replacing=Memory.objects.get())
    relearn()
    assert api.facts() == [HOME]


def test_a_fact_that_staff_superseded_stays_so(api, past, relearn):
    api.patch(f"memories/{past.learned(HOME).public_id}", status="superseded")
    relearn()
    assert api.facts() == []


def test_a_fact_that_staff_accepted_is_not_doubted_again(api, past, relearn):
    memory = past.learned("Thanks, that is all")
    relearn()
    api.patch(f"memories/{memory.public_id}", status="active")
    relearn()
    assert api.facts() == [memory.content]


def test_a_fact_whose_message_is_gone_stays(api, past, relearn):
    past.learned("Thanks, that is all")
    Message.objects.all().delete()
    past.said("Hello")
    relearn()
    assert api.facts() == ["Thanks, that is all"]


def test_an_agent_that_no_longer_learns_keeps_its_facts(api, past, relearn):
    past.learned("Thanks, that is all")
    past.said(HOME)
    api.patch("agents/assistant", extractor="off")
    relearn()
    assert api.facts() == ["Thanks, that is all"]


def test_what_was_said_in_private_stays_private(api, past, relearn):
    api.patch("agents/assistant", private_memory=True)
    past.said(HOME)
    api.patch("agents/assistant", private_memory=False)
    relearn()
    assert Memory.objects.get().agent.name == "assistant"
