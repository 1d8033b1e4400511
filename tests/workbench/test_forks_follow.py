"""What happens to a customer's text also happens to its copy in a handed-over reply."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.conversations.models import Message
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.models import Fork, Scenario
from memoryhub.workbench.script import Step
from tests.clients import assistant, content_of, user

FACT = "I am allergic to quokkas"
QUESTION = "Is the zebra enclosure open today?"


@pytest.fixture
def fork(api, actor):
    api.append("earlier", user(FACT))
    reply = api.chat(QUESTION, session_id="s")
    return sandbox.hand_over(actor, Message.objects.get(public_id=reply["message_id"]))


@pytest.fixture
def copy(fork):
    return fork.session.user.external_id


@pytest.fixture
def scenario(actor, fork):
    draft = scenarios.from_playground(actor, fork.session)
    steps = [Step(QUESTION, reply_contains=["open"])]
    return scenarios.save_scenario(actor, draft, name="Zoo", steps=steps)


def held_by(api, user_id):
    return content_of(api.raw("GET", f"export?user_id={user_id}"))


def first_message(api, session_id):
    return f"messages/{api.transcript(session_id)[0]['id']}"


def test_a_forgotten_fact_leaves_the_fork(api, copy):
    api.chat("Forget my allergy")
    assert api.facts(copy, "all") == []


def test_a_deleted_memory_leaves_the_fork(api, copy):
    api.delete(f"memories/{api.memories()[0]['id']}")
    assert api.facts(copy, "all") == []


def test_a_corrected_memory_is_corrected_in_the_fork(api, copy):
    api.patch(f"memories/{api.memories()[0]['id']}", content="I am allergic to cats")
    assert api.facts(copy, "all") == ["I am allergic to cats"]


def test_a_deleted_message_leaves_the_fork_with_its_fact(api, copy):
    api.delete(first_message(api, "earlier"))
    assert "quokkas" not in held_by(api, copy)


def test_a_deleted_question_leaves_the_forks_prompt_too(api, copy):
    api.delete(first_message(api, "s"))
    assert "zebra" not in held_by(api, copy)


def test_an_edited_message_is_edited_in_the_fork(api, fork, copy):
    api.patch(first_message(api, "s"), content="Are you open?")
    assert api.said(fork.session.external_id)[0] == "Are you open?"
    assert "zebra" not in held_by(api, copy)


def test_a_fact_that_was_edited_out_leaves_the_fork(api, copy):
    api.patch(first_message(api, "earlier"), content="Hello")
    assert "quokkas" not in held_by(api, copy)


def test_a_short_message_that_is_redacted_whole_leaves_the_fork(api, actor):
    stored = api.append("s", user("I'm HIV+"), assistant("I see"), learn=False)
    fork = sandbox.hand_over(actor, Message.objects.get(role="assistant"))
    api.post(f"messages/{stored[0]['id']}/redact")
    assert api.said(fork.session.external_id) == ["[redacted]", "I see"]


def test_the_fork_goes_with_its_conversation(api, fork, copy):
    api.chat("Say that again", copy, session_id=fork.session.external_id)
    api.delete("sessions/s")
    assert not Fork.objects.exists()
    assert "zebra" not in held_by(api, copy)


def test_another_deleted_conversation_leaves_the_fork_standing(api, fork, copy):
    api.delete("sessions?prefix=earlier")
    [session] = api.all(f"sessions?user_id={copy}")
    assert session["session_id"] == fork.session.external_id
    assert "quokkas" not in held_by(api, copy)


def test_a_message_with_the_same_words_stays(api, actor):
    yesterday = (timezone.now() - timedelta(days=1)).isoformat()
    api.append("one", user("Hello", created_at=yesterday))
    api.append("two", user("Hello"), assistant("Hi"))
    fork = sandbox.hand_over(actor, Message.objects.get(role="assistant"))
    api.delete("sessions/one")
    assert api.said(fork.session.external_id) == ["Hello", "Hi"]


def test_a_regenerated_reply_stays_in_the_fork(api, fork):
    api.post(
        "chat", session_id="s", messages=[user(QUESTION), assistant("No"), user("Why?")]
    )
    assert not fork.session.messages.filter(replaced=True).exists()


def test_changing_the_fork_leaves_the_original(api, fork):
    api.delete(f"sessions/{fork.session.external_id}")
    assert api.said("s")[0] == QUESTION


def test_a_scenario_loses_a_deleted_question(api, scenario):
    api.delete("sessions/s")
    assert Scenario.objects.get().steps[0]["say"] == "[deleted]"


def test_a_scenario_loses_a_forgotten_fact(api, scenario):
    assert scenario.memories == [{"name": "", "content": FACT}]
    api.chat("Forget my allergy")
    assert "quokkas" not in str(Scenario.objects.get().memories)
