"""A rate limit or an outage delays a model's extraction, and loses nothing."""

import pytest
from django.utils import timezone

from memoryhub.learning.modelled import waiting
from memoryhub.pipeline import sweep
from memoryhub.providers.models import Pause, Retry
from tests.clients import user
from tests.learning.scripted import extraction_requests, extracts, found
from tests.model_server import Answer

LIMITED = Answer("Slow down", status=429, headers={"Retry-After": "600"})
DOWN = Answer("Down", status=503)
BEES = found("I keep bees", "I keep bees")


def let_the_wait_pass(*_):
    Pause.objects.all().delete()
    Retry.objects.update(due_at=timezone.now())


@pytest.mark.parametrize("failure", [LIMITED, DOWN])
def test_the_message_waits_and_is_learned_afterwards(api, model, failure):
    model.extractions.append(failure)
    extracts(model, BEES)
    answer = api.chat("I keep bees", wait=True)
    assert answer["learning"] == "pending"
    assert waiting.DELAYED in answer["warnings"]
    sweep.resume_messages_for_model()
    assert (api.facts(), len(extraction_requests(model))) == ([], 1)
    let_the_wait_pass()
    sweep.resume_messages_for_model()
    assert api.facts() == ["I keep bees"]


def test_a_request_that_waits_sits_out_a_short_wait(api, model, monkeypatch):
    monkeypatch.setattr(waiting, "sleep", let_the_wait_pass)
    model.extractions.append(Answer("Slow", status=429, headers={"Retry-After": "2"}))
    extracts(model, BEES)
    assert api.chat("I keep bees", wait=True)["learning"] == "done"
    assert api.facts() == ["I keep bees"]


@pytest.mark.parametrize(("status", "facts"), [(503, []), (500, ["I live in Oslo"])])
def test_only_a_failure_that_the_message_may_cause_is_given_up_on(
    api, model, status, facts
):
    model.extractions += [Answer("Failed", status=status)] * 2
    api.append("s", user("I live in Oslo"))
    Retry.objects.update(failures=1000)
    let_the_wait_pass()
    sweep.resume_messages_for_model()
    assert api.facts() == facts


def test_a_users_sessions_are_read_in_the_order_spoken(api, model):
    model.extractions.append(DOWN)
    extracts(model, found("I live in Oslo", "I live in Oslo"))
    extracts(model, found("I live in Rome", "moved to Rome", replaces=["1"]))
    api.append("first", user("I live in Oslo"))
    api.append("second", user("I moved to Rome"))
    assert api.facts() == []
    let_the_wait_pass()
    api.append("third", user("Hello"))
    assert api.facts() == ["I live in Rome"]


def test_a_refused_key_leaves_the_message_to_the_built_in_extractor(api, model):
    model.extractions.append(Answer("Bad key", status=401))
    answer = api.chat("I live in Oslo", wait=True)
    assert (answer["learning"], api.facts()) == ("done", ["I live in Oslo"])
