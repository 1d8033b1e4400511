from datetime import timedelta

import pytest

from memoryhub.core import health
from memoryhub.learning.modelled.waiting import MODEL_PART
from tests.clients import user
from tests.model_server import Answer

DOWN = Answer("Down", status=503)


@pytest.fixture
def overview(signed_in):
    viewer = signed_in("viewer")
    return lambda: viewer.get("/p/default/").text


@pytest.fixture
def outage(api, model):
    model.will(DOWN)
    model.extractions += [DOWN, DOWN]
    api.append("s", user("I keep bees"))
    api.error(502, "POST", "chat", {"message": "Hi"})


def test_it_names_the_chat_model_and_extraction(outage, overview):
    assert "The chat model scripted failed" in overview()
    assert f"The {MODEL_PART} failed" in overview()


@pytest.mark.parametrize("stream", [False, True])
def test_any_success_of_the_model_clears_it(api, outage, overview, stream):
    list(api.raw("POST", "chat", {"message": "Hi", "stream": stream}))
    assert "failed" not in overview()


def test_another_models_success_does_not_clear_it(api, outage, overview):
    api.post("agents", name="other", model="another")
    api.chat("Hi", None, agent="other")
    assert "The chat model scripted failed" in overview()


def test_a_failure_that_nothing_confirms_is_dropped(outage, overview, monkeypatch):
    monkeypatch.setattr(health, "CURRENT_FOR", timedelta(0))
    assert "failed" not in overview()


@pytest.mark.parametrize(("name", "status"), [("assistant", 400), ("typo", 404)])
def test_one_callers_mistake_is_no_outage(api, model, overview, name, status):
    model.will(Answer("No", status=status))
    body = {"model": name, "messages": [user("Hi")]}
    api.error(status, "POST", "/v1/chat/completions", body)
    assert "failed" not in overview()
