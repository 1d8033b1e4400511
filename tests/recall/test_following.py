from datetime import date

import pytest

from memoryhub.conversations.window import Turn
from memoryhub.recall.queries.following import in_plain_words, query_for
from tests.clients import assistant, user

HOTEL = [user("I booked the hotel in Lisbon"), assistant("A lovely city.")]
OFFER = [user("My bike has a flat tyre"), assistant("Shall I find a repair shop?")]


def query(text, before):
    turns = [Turn(seq, message) for seq, message in enumerate(before, 1)]
    return query_for(text, turns, date(2025, 6, 11))


def leaned_on(text, before):
    return [turn.text for turn in query(text, before).earlier if turn.decides]


@pytest.mark.parametrize(
    "text",
    [
        "How much was it again?",
        "and for her?",
        "And for my wife?",
        "what about breakfast",
        "Why?",
        "Tell me more",
        "What was the price?",
        "Thanks! Can I cancel that?",
        "Is there parking there?",
        "Sorry, how much did I pay?",
    ],
)
def test_a_follow_up_leans_on_the_turns_before(text):
    assert "I booked the hotel in Lisbon" in leaned_on(text, HOTEL)


@pytest.mark.parametrize("text", ["yes please", "ok", "sure, thanks", "the cheap one"])
def test_an_answer_leans_on_its_question(text):
    assert "Shall I find a repair shop?" in leaned_on(text, OFFER)


@pytest.mark.parametrize(
    "text",
    [
        "Where do I live?",
        "What is my dog called?",
        "What time is it in Tokyo?",
        "Is it safe to eat raw oysters?",
        "My sister is coming, what should I cook for her?",
        "Who is Tom?",
        "Recommend a good science fiction novel",
        "By the way, is that jazz festival on?",
        "What do you know about me?",
        "Ring my landlord",
    ],
)
@pytest.mark.parametrize("before", [HOTEL, OFFER], ids=["statement", "question"])
def test_a_message_with_its_own_subject_stands_alone(text, before):
    assert leaned_on(text, before) == []


def test_a_chain_of_follow_ups_reaches_back_to_its_subject_and_no_further():
    before = [*OFFER, *HOTEL, user("Is it central?"), assistant("Yes, near the river.")]
    found = leaned_on("How much was it?", before)
    assert found[-1] == "I booked the hotel in Lisbon"


@pytest.mark.parametrize(
    "text",
    [
        "Thanks!",
        "thank you so much",
        "Thanks, that's really helpful",
        "Hi there",
        "Good morning, how are you today?",
        "ok cool",
        "No thanks, that's all for now. Bye!",
        "👍",
    ],
)
def test_small_talk_is_told_apart(text):
    assert query(text, HOTEL).is_small_talk


@pytest.mark.parametrize(
    "text", ["Hi, where do I live?", "Thanks. Any tips on Porto?", "Who am I?", "北京"]
)
def test_a_courtesy_makes_no_small_talk_of_a_question(text):
    assert not query(text, HOTEL).is_small_talk


def test_asking_for_more_keeps_the_day_that_was_asked_about():
    before = [user("What did we discuss yesterday?"), assistant("Your boiler.")]
    (days,) = query("What else?", before).described()["dates"]
    assert (days["first"], days["stance"]) == ("2025-06-10", "asked")


def test_a_secret_in_an_earlier_turn_is_not_carried_on():
    before = [user("The router password is hunter2x9")]
    assert "hunter2x9" not in str(query("Is it strong?", before).described())


def test_the_query_is_said_in_plain_words():
    lines = in_plain_words(query("Did I pay it yesterday?", HOTEL).described())
    assert lines[0] == "Searched for “Did I pay it yesterday?”."
    assert "“I booked the hotel in Lisbon”" in lines[1]
    assert lines[2].startswith("Read “yesterday” as 2025-06-10.")


@pytest.fixture(params=["default", "none"])
def recalled_after(request, api, settings):
    if request.param == "none":
        settings.MEMORYHUB_EMBEDDING_MODEL = "none"
    api.remember("The Lisbon hotel cost 340 euros")
    api.remember("My sofa cost 900 euros")
    api.remember("My dog is called Rex")

    def recalled(text):
        api.append("s", *HOTEL, user(text), learn=False)
        return [
            item["content"] for item in api.post("context", session_id="s")["recalled"]
        ]

    return recalled


def test_a_follow_up_recalls_by_the_turns_before(recalled_after):
    assert recalled_after("How much was it?")[0] == "The Lisbon hotel cost 340 euros"


def test_a_new_question_recalls_nothing_of_the_old_topic(recalled_after):
    assert recalled_after("What is my dog called?") == ["My dog is called Rex"]
