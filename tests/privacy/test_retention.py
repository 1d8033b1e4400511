from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.privacy import retention
from memoryhub.workbench import sandbox
from tests.clients import assistant, user

MONTH = retention.Policy({"transcript_days": 30})


def old(message):
    return message | {"created_at": (timezone.now() - timedelta(days=40)).isoformat()}


def session_ids(api):
    return {row["session_id"] for row in api.all("sessions")}


def enforce(actor, policy=MONTH):
    retention.set_policy(actor, policy)
    return retention.enforce(actor.project)


@pytest.fixture
def aged(api):
    api.append("old", old(user("I keep bees")), old(assistant("How nice")))
    return Session.objects.get()


def test_nothing_expires_until_a_limit_is_set(actor, aged):
    assert retention.enforce(actor.project) == {}


def test_only_the_old_messages_of_a_conversation_go(api, actor):
    api.append("mixed", old(user("Old")), user("New"))
    assert enforce(actor) == {"messages": 1}
    assert api.history("mixed") == [user("New")]


def test_an_agents_own_limit_overrides_the_projects(api, actor, aged):
    api.post("agents", name="archive")
    api.append("archived", old(user("Old")), agent="archive")
    archive = actor.project.agents.get(name="archive")
    enforce(
        actor, retention.Policy(MONTH.project, {archive.pk: {"transcript_days": 90}})
    )
    assert session_ids(api) == {"archived"}


def test_facts_outlive_their_transcripts(api, actor, aged):
    enforce(actor)
    assert (session_ids(api), api.facts()) == (set(), ["I keep bees"])


def test_facts_have_a_limit_of_their_own(actor, aged):
    assert enforce(actor, retention.Policy({"memory_days": 30})) == {"memories": 1}


def test_an_expired_memory_is_unused_at_once_and_then_deleted(api, actor):
    past = timezone.now() - timedelta(seconds=1)
    api.remember("I am in Rome", expires_at=past.isoformat())
    assert api.search("Rome") == api.facts() == []
    assert retention.enforce(actor.project) == {"memories": 1}


def test_the_preview_lists_all_that_goes(api, actor, aged):
    review.add_note(actor, aged, "Called back")
    review.decide_flag(actor, review.raise_flag(actor, aged), "fine")
    api.post("context", session_id="old")
    sandbox.hand_over(actor, Message.objects.get(role="assistant"))
    counted = retention.preview(actor, MONTH).counts
    going = {kind: count for kind, count in counted.items() if count}
    assert going == enforce(actor)
    assert going == {
        "conversations": 2,
        "messages": 4,
        "recorded prompts": 1,
        "notes": 1,
        "flags": 1,
        "handed-over replies": 1,
    }


def test_an_open_flag_holds_its_conversation_back(api, actor, aged):
    review.raise_flag(actor, aged)
    assert enforce(actor) == {}
    assert len(api.transcript("old")) == 2


def test_a_held_conversation_goes_once_its_flag_is_decided(api, actor, aged):
    review.decide_flag(actor, review.raise_flag(actor, aged), "fine")
    enforce(actor)
    assert session_ids(api) == set()


def test_the_page_says_what_is_held_back(actor, aged, signed_in):
    review.raise_flag(actor, aged)
    page = signed_in("admin").post("/p/default/privacy/retention", MONTH.project)
    assert "An open flag holds back 1 conversation." in page.text
    assert page.context["preview"].counts["messages"] == 0
