"""The playground and the recall tester both give the reason that was recorded."""

import pytest
from django.utils.html import escape

from memoryhub.accounts.models import EndUser
from memoryhub.accounts.reserved_ids import reserved_id
from memoryhub.learning import waiting
from memoryhub.workbench import verdicts
from tests.learning.scripted import extracts, found
from tests.model_server import Answer

TESTER = reserved_id("tester")


@pytest.fixture
def screens(api, signed_in):
    """Says something, and returns the playground's and the recall tester's text."""
    developer = signed_in("developer")

    def say_and_look(said, expected):
        api.chat(said, user_id=TESTER, wait=True)
        state = {"user": EndUser.objects.get().pk}
        asked = state | {"query": "What do you know?", "expected": expected}
        playground = developer.get("/p/default/playground", state, follow=True)
        tester = developer.get("/p/default/recall", asked)
        return playground.text.lower(), tester.text.lower()

    return say_and_look


def test_a_rate_limit_is_named(model, screens):
    model.extractions += [Answer(status=429, headers={"Retry-After": "600"})] * 3
    for screen in screens("I keep bees", "bees"):
        assert escape(waiting.RATE_LIMITED).lower() in screen


def test_remember_without_a_model_is_named(api, screens):
    api.patch("agents/assistant", remember="Keep hobbies")
    for screen in screens(f"{'Well, well. ' * 20}I keep bees", "bees"):
        assert "none was there to learn with" in screen


def test_a_repeat_is_named(model, screens):
    extracts(model, found("I keep bees", "I keep bees"))
    extracts(model, found("I keep bees", "I keep bees in hives"))
    screens("I keep bees", "bees")
    playground, tester = screens("I keep bees in hives", "hives")
    assert "already known" in playground
    assert verdicts.REPEAT.lower() in tester


def test_a_facts_last_day_is_shown(model, screens):
    extracts(model, found("I'm in Faro", "I'm in Faro", until="2099-06-20"))
    playground, _ = screens("I'm in Faro", "Faro")
    assert "· until 20 jun 2099" in " ".join(playground.split())
