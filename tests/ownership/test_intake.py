"""With a masking rule on, a card is stored by no door."""

import pytest

from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Note, Session
from memoryhub.privacy import masking_rules
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.models import Scenario
from memoryhub.workbench.script import Step
from tests.clients import assistant, content_of, user

CARD = "4111 1111 1111 1111"
SAID = f"The card {CARD} was declined"


def session():
    return Session.objects.get(external_id="s")


def save_scenario(actor):
    scenario = Scenario(project=actor.project, agent=session().agent)
    steps = [Step(SAID, reply_contains=["card"])]
    scenarios.save_scenario(actor, scenario, name="Declined", steps=steps)


DOORS = {
    "chat": lambda api, actor: api.chat(SAID),
    "append": lambda api, actor: api.append("s", user(SAID)),
    "message metadata": lambda api, actor: api.append(
        "s", user("Hi", metadata={"card": CARD})
    ),
    "message edit": lambda api, actor: api.patch(
        f"messages/{api.transcript('s')[0]['id']}", content=SAID
    ),
    "memory": lambda api, actor: api.remember(SAID),
    "memory tag": lambda api, actor: api.remember("Pays by card", tags=[CARD]),
    "reason": lambda api, actor: api.patch(
        f"memories/{api.remember('Pays late')['id']}", content="Pays", reason=SAID
    ),
    "context query": lambda api, actor: api.post("context", user_id="ann", query=SAID),
    "profile metadata": lambda api, actor: api.post(
        "users", user_id="ann", metadata={"card": CARD}
    ),
    "note": lambda api, actor: review.add_note(actor, session(), SAID),
    "flag": lambda api, actor: review.raise_flag(actor, session(), reason=SAID),
    "hand-over note": lambda api, actor: sandbox.hand_over(
        actor, Message.objects.get(role="assistant"), SAID
    ),
    "scenario": lambda api, actor: save_scenario(actor),
    "bulk_create": lambda api, actor: Note.objects.bulk_create(
        [Note(session=session(), text=SAID)]
    ),
    "update": lambda api, actor: Message.objects.update(body={"content": SAID}),
}


@pytest.mark.parametrize("door", DOORS)
def test_a_card_is_masked_whatever_the_door(api, actor, door):
    api.append("s", user("Hello"), assistant("Hi"))
    masking_rules.set_rules(actor, ["cards"])
    DOORS[door](api, actor)
    stored = content_of(api.raw("GET", "export"))
    assert "[card number]" in stored
    assert CARD not in stored


def test_a_profile_keeps_its_contact_details(api, actor):
    masking_rules.set_rules(actor, ["emails", "phones"])
    profile = {"email": "ann@example.com", "metadata": {"phone": "+44 20 7946 0958"}}
    assert api.post("users", user_id="ann", **profile).items() >= profile.items()


def test_an_agents_default_is_not_masked(api, actor):
    masking_rules.set_rules(actor, ["emails"])
    variables = {"desk": "help@example.com"}
    api.patch("agents/assistant", instructions="Write to {{desk}}", variables=variables)
    assert api.prompt("Hello") == "Write to help@example.com"


def test_a_statement_that_is_masked_twice_is_one_memory(api, actor):
    masking_rules.set_rules(actor, ["emails"])
    for address in ("ann@example.com", "ann@example.org"):
        api.remember(f"Writes from {address}")
    assert api.facts() == ["Writes from [e-mail address]"]
