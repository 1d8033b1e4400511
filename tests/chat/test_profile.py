"""The standing facts that are in every prompt."""

from datetime import timedelta
from urllib.parse import quote

import pytest
from django.utils import timezone

from tests.clients import Api, assistant, user

ALLERGY = "I have a severe nut allergy"
AGENT = "agents/assistant"


def texts(items):
    return [item["content"] for item in items]


def profile(api, query=""):
    return texts(api.get(f"users/ann?{query}")["profile"])


def test_a_need_is_in_the_prompt_of_an_indirect_request(api):
    api.append("s", user(ALLERGY))
    context = api.post("context", user_id="ann", query="Plan my days in Thailand")
    assert context["messages"][0]["content"].count("nut allergy") == 1
    assert texts(context["profile"]) == [ALLERGY]
    assert context["recalled"] == []
    (line,) = api.get("users/ann")["profile"]
    assert line["sources"][0]["session_id"] == "s"


def test_a_line_that_passes_the_cut_is_recalled_too(api):
    api.remember(ALLERGY)
    reply = api.chat("What am I allergic to?")
    assert texts(reply["recalled"]) == texts(reply["profile"]) == [ALLERGY]


def test_it_has_standing_facts_in_any_person_or_language_and_no_others(api):
    standing = ["Prefers window seats", "The user has diabetes", "Ich bin Vegetarierin"]
    for text in [*standing, "Order 4471 was shipped on Monday"]:
        api.remember(text)
    api.remember("I am allergic to everything", None)
    api.remember("I am vegan", name="diet")
    assert sorted(profile(api)) == sorted(standing)


def test_it_obeys_each_change_at_once(api):
    path = f"memories/{api.remember(ALLERGY)['id']}"
    past = timezone.now() - timedelta(days=3)
    for change, undo in [
        ({"status": "muted"}, {"status": "active"}),
        ({"status": "pending"}, {"status": "active"}),
        ({"access": "write"}, {"access": "read"}),
        ({"until": str(past.date())}, {"until": None}),
        ({"in_profile": False}, {"in_profile": None}),
        ({"content": "I am vegan"}, {"content": ALLERGY}),
    ]:
        api.patch(path, **change)
        assert ALLERGY not in profile(api), change
        assert "nut" not in api.prompt("Thanks!"), change
        api.patch(path, **undo)
        assert ALLERGY in api.prompt("Thanks!"), undo
    api.patch(path, expires_at=past.isoformat())
    assert "nut" not in api.prompt("Thanks!")


def test_a_private_agents_facts_are_in_its_profile_alone(api):
    api.post("agents", name="doctor", private_memory=True)
    api.chat(ALLERGY, agent="doctor", wait=True)
    assert profile(api, "agent=doctor") == [ALLERGY]
    assert profile(api) == profile(api, "agent=assistant") == []
    assert "nut" not in api.prompt("Plan my days in Thailand")


def test_a_fact_that_is_kept_out_is_shown_only_if_it_is_relevant(api):
    api.append("s", user(ALLERGY), assistant("I have made a note of the nuts."))
    api.patch(f"memories/{api.memories()[0]['id']}", in_profile=False)
    context = api.post("context", user_id="ann", query="Explain compound interest")
    assert "nut" not in str(context["messages"])
    assert {item["reason"] for item in context["dropped"]} == {"kept_out"}
    assert ALLERGY in api.prompt("What am I allergic to?")


def test_a_successor_is_kept_out_too(api):
    api.append("s", user("I live in Leeds"))
    api.patch(f"memories/{api.memories()[0]['id']}", in_profile=False)
    api.append("s", user("I have moved to York"))
    assert [memory["in_profile"] for memory in api.memories()] == [False]


def test_an_overflow_keeps_the_pinned_then_needs_then_the_relevant(api):
    api.patch(AGENT, memory_tokens=150)
    api.remember("Order 4471 was shipped", in_profile=True)
    api.remember(ALLERGY)
    for liking in ["jazz music", "the colour green", "long novels", "cold weather"]:
        api.remember(f"I like {liking}")
    context = api.post("context", user_id="ann", query="Which music shall I play?")
    assert set(texts(context["profile"])) == {
        "Order 4471 was shipped",
        ALLERGY,
        "I like jazz music",
    }
    thanked = api.post("context", user_id="ann", query="Thanks!")
    assert set(texts(thanked["profile"])) == set(profile(api, "agent=assistant"))
    assert {item["reason"] for item in thanked["dropped"]} == {"profile_full"}


def test_a_recall_limit_of_zero_means_no_profile(api):
    api.remember(ALLERGY)
    api.patch(AGENT, recall_limit=0)
    assert "nut" not in api.prompt("What am I allergic to?")
    assert profile(api, "agent=assistant") == []


def test_deleting_a_line_withholds_only_the_replies_that_repeat_it(api, model):
    memory = api.remember(ALLERGY)
    model.will("Mind the satay, given your allergy.", "Paris lies on the Seine.")
    api.chat("Plan my days in Thailand", wait=True)
    api.chat("Which river runs through Paris?", wait=True)
    api.delete(f"memories/{memory['id']}")
    prompt = api.prompt("Tell me about satay and the Seine")
    assert "Seine" in prompt
    assert "allergy" not in prompt


@pytest.mark.parametrize("user_id", ["org/7", "a/", "a b%"])
def test_a_user_is_found_by_any_id(api, user_id):
    api.post("users", user_id=user_id, time_zone="Asia/Tokyo")
    for path in (quote(user_id, safe=""), quote(user_id), f"{quote(user_id)}/"):
        found = api.get(f"users/{path}")
        assert (found["user_id"], found["time_zone"]) == (user_id, "Asia/Tokyo")
    api.error(404, "GET", "users/nobody")


def test_a_browser_token_gets_only_its_own_facts_and_only_in_replies(api):
    api.remember(ALLERGY)
    api.remember("The till's key is under the mat", None, in_profile=True)
    browser = Api(api.post("tokens", user_id="ann")["token"])
    browser.error(403, "GET", "users/ann")
    assert texts(browser.chat("Where is Thailand?")["profile"]) == [ALLERGY]
