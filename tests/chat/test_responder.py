from datetime import timedelta

import pytest
from django.utils import timezone

from tests.clients import user

NOTHING = "I don't remember anything about that."
FERRY = "I commute by ferry"


@pytest.mark.parametrize("model_name", ["Xenova/all-MiniLM-L6-v2", "none"])
def test_a_question_in_other_words_gets_only_its_fact(api, settings, model_name):
    settings.MEMORYHUB_EMBEDDING_MODEL = model_name
    for text in (FERRY, "I work at Initech", "I have a nut allergy"):
        api.chat(text, wait=True)
    reply = api.chat("How do I get to work?")["reply"]
    assert reply == f"From what I remember: “{FERRY}”."


@pytest.mark.parametrize(
    "question",
    [
        "What's my blood type?",
        "How does my wife get to work?",
        "How do I get to the airport?",
    ],
)
def test_the_profile_answers_no_other_question(api, question):
    api.remember(FERRY)
    api.remember("My name is Ann")
    assert api.chat(question)["reply"] == NOTHING


def test_an_ended_fact_in_other_words_reads_as_past(api):
    api.remember(FERRY, until="2020-01-31")
    assert "ended on 2020-01-31" in api.chat("How do I get to work?")["reply"]


@pytest.mark.parametrize("session_id", ["then", "now"])
def test_yesterday_is_answered_from_that_day(api, session_id):
    yesterday = (timezone.now() - timedelta(days=1)).isoformat()
    api.append("then", user("The gutters need clearing", created_at=yesterday))
    api.append("other", user("The boiler is rattling"))
    reply = api.chat("What did we talk about yesterday?", session_id=session_id)
    assert "gutters" in reply["reply"]
    assert "boiler" not in reply["reply"]


@pytest.mark.parametrize("asked", ["Ring my landlord", "What's my landlord's number?"])
def test_a_name_leads_to_the_fact_that_answers(api, asked):
    api.remember("My landlord is Tom Brandt")
    api.remember("Tom Brandt can be reached on extension 4471")
    api.remember(FERRY)
    reply = api.chat(asked)["reply"]
    assert "4471" in reply
    assert "ferry" not in reply


def test_a_follow_up_is_answered_by_the_turns_before(api):
    api.remember("My kayak cost 640 euros")
    api.chat("Tell me about my kayak", session_id="s")
    assert "640" in api.chat("How much was it again?", session_id="s")["reply"]


def test_what_is_left_of_a_complaint_is_not_quoted(api):
    api.chat("I already told you I live in York", wait=True)
    reply = api.chat("Where do I live?")["reply"]
    assert reply == "From what I remember: “I live in York”."
