import pytest
from django.core.management import CommandError

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import ModelUsage
from tests.clients import user
from tests.learning.scripted import extracts, found
from tests.model_server import Answer

SAID = "ich trage Schuhgröße 44"


def test_a_message_that_had_no_model_is_read_once_there_is_one(
    api, relearn, model_server, settings
):
    api.patch("agents/assistant", remember="Keep sizes")
    api.append("s", user(SAID))
    assert "for want of a model's answer: 1" in relearn()
    settings.MEMORYHUB_MODEL = "scripted"
    settings.OPENAI_BASE_URL = model_server.url
    extracts(model_server, found("Ich trage Schuhgröße 44", SAID))
    relearn()
    assert api.facts() == ["Ich trage Schuhgröße 44"]


def test_facts_stay_where_remember_has_no_model(api, past, relearn):
    past.learned("I live in Oslo")
    api.patch("agents/assistant", remember="Keep sizes")
    relearn()
    assert api.facts() == ["I live in Oslo"]


def test_a_model_that_words_a_fact_anew_changes_nothing(api, past, model, relearn):
    past.said(SAID)
    extracts(model, found("Ich trage Schuhgröße 44", SAID))
    extracts(model, found("Schuhgröße: 44", SAID))
    relearn()
    relearn()
    assert api.facts(status="all") == ["Ich trage Schuhgröße 44"]


def test_an_unusable_answer_leaves_the_facts_alone(api, past, model, relearn):
    past.learned(SAID)
    model.extractions += [Answer("Sorry?")] * 3
    assert "for want of a model's answer: 1" in relearn()
    assert api.facts() == [SAID]


def test_an_outage_stops_the_run_and_changes_nothing(
    api, past, model, relearn, monkeypatch
):
    monkeypatch.setattr("memoryhub.relearning.runs.PATIENCE_SECONDS", 0)
    past.learned(SAID)
    model.extractions += [Answer(status=429, headers={"Retry-After": "600"})] * 3
    with pytest.raises(CommandError, match="not answering"):
        relearn()
    assert api.facts() == [SAID]
    assert EndUser.objects.count() == 1


def test_the_tokens_of_a_preview_are_counted(past, model, relearn):
    past.said(SAID)
    relearn("--dry-run")
    assert ModelUsage.objects.get().purpose == "extraction"
