import json

import pytest

from tests.clients import Api, user
from tests.model_server import Answer


def test_without_wait_the_models_extraction_is_pending(api, model):
    assert api.chat("I teach piano in Ghent")["learning"] == "pending"
    assert api.facts() == []


@pytest.fixture(params=["{}", "Sure! Here you go:\n```json\n{}\n```\nAnything else?"])
def answer(request, api, model):
    """A turn in which the model finds one true fact and invents another."""
    facts = [
        {"fact": "I teach piano", "tags": ["Music"]},
        {"fact": "I teach violin in Paris"},
    ]
    model.extractions.append(Answer(request.param.format(json.dumps({"facts": facts}))))
    return api.chat("Hello. I teach piano in Ghent.", wait=True, debug=True)


def test_supported_facts_are_kept_and_invented_ones_refused(answer):
    assert answer["learning"] == "done"
    assert [memory["content"] for memory in answer["learned"]] == ["I teach piano"]
    assert answer["debug"]["lessons"][-1]["reason"] == "unsupported"


def test_a_models_fact_has_the_users_sentence_and_the_models_tags(answer):
    (memory,) = answer["learned"]
    assert memory["sources"][0]["sentence"] == "I teach piano in Ghent."
    assert "music" in memory["tags"]


@pytest.mark.parametrize(
    ("said", "fact"),
    [
        ("I don't have a car", "I have a car"),
        ("My colleague has a PhD", "I have a PhD"),
        ("If I lived in Paris I'd cycle", "I live in Paris"),
        ("Do I like sushi?", "I like sushi"),
        ("My password is hunter2", "My password is hunter2"),
    ],
)
def test_a_distorted_fact_is_refused(api, model, said, fact):
    model.extractions.append(Answer(f'{{"facts": [{{"fact": "{fact}"}}]}}'))
    api.chat(said, wait=True)
    assert api.facts(status="all") == []


def test_an_unusable_answer_fails_visibly_and_the_rules_take_over(api, model):
    model.extractions.append(Answer("I'd be glad to help with that!"))
    warnings = api.chat("I teach piano", wait=True)["warnings"]
    assert "extraction model failed (model_unreadable)" in warnings[0]
    assert api.facts() == ["I teach piano"]


def test_a_request_that_waits_shares_the_jobs_extraction(new_hub, model_server):
    hub = new_hub(MEMORYHUB_MODEL="scripted", OPENAI_BASE_URL=model_server.url)
    model_server.will(Answer(delay=1))
    spare = Answer('{"facts": []}')
    model_server.extractions += [Answer("No JSON here", delay=2), spare]
    answer = Api(hub.new_key(), hub.url).chat("I teach piano", wait=True)
    assert model_server.extractions == [spare]
    assert (answer["learning"], len(answer["learned"])) == ("done", 1)
    assert "extraction model failed" in answer["warnings"][0]


def test_an_append_that_waits_returns_with_every_message_learned(new_hub, model_server):
    hub = new_hub(MEMORYHUB_MODEL="scripted", OPENAI_BASE_URL=model_server.url)
    api = Api(hub.new_key(), hub.url)
    said = ["I teach piano", "I keep bees", "I speak Dutch"]
    model_server.extractions += [Answer(f'["{text}"]', delay=1) for text in said]
    api.append("s", *map(user, said))
    assert api.facts() == said


def test_forget_reaches_a_fact_that_the_model_had_yet_to_learn(api, model):
    model.extractions.append(Answer('["I live in Oslo"]'))
    api.append(
        "s",
        user("I live in Oslo"),
        user("Forget where I live. Remember I live in Rome."),
    )
    assert api.facts(status="all") == ["I live in Rome"]
