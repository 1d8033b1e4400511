from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.learning.builtin import extract
from tests.clients import Api, assistant, tool_call, tool_result, user


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work at Initech", "I've started a new job at Hooli"),
        ("I love olives", "I can't stand olives any more"),
        ("I live in Leeds", "I've just moved to Bristol"),
        ("My name is Sam", "My name is Robin"),
        ("I have a car", "I don't have a car"),
        ("My birthday is May 3", "my birthday is May 4 not May 3"),
        ("I live in York", "I moved to New York"),
        ("I live in Oslo", "Last month I moved to Faro"),
        ("I work at Stripe", "Currently I work at IBM"),
        ("I work at Stripe", "I quit Stripe last Friday"),
        ("I'm married to Tom", "Tom and I got divorced"),
        ("My email is a@example.com", "Please change my email to b@example.com"),
        ("My phone number is 555-0101", "My new number is 555-0199"),
        ("I work at Initech", "I got hired by Hooli"),
        ("I work at Initech", "I've joined Hooli as a designer"),
        ("I work at Initech", "I changed jobs and now work for Hooli"),
        ("I work at Initech", "I work at Home Depot"),
        ("I work at Initech", "i work at goldman sachs"),
        ("I live in Leeds", "I left Leeds and moved to Porto"),
        ("I live in Leeds", "Just moved to Porto"),
        ("My name is Sam", "my name is mohammed"),
        ("My birthday is May 3", "I was born on June 4"),
        ("I enjoy hiking", "I'm not into hiking anymore"),
        ("I own a boat", "I don't have a boat any more"),
        ("I work at Initech", "I started working at Hooli this week"),
        ("I live in Leeds", "I moved to san francisco"),
        ("I smoke", "I quit smoking"),
    ],
)
def test_a_changed_fact_supersedes_the_old_one_until_that_is_said_again(
    api, earlier, later
):
    api.append("one", user(earlier, created_at="2023-01-01T00:00:00Z"))
    api.append("two", user(later, created_at="2024-01-01T00:00:00Z"))
    old, new = api.memories(status="all")
    assert old["status"] == "superseded"
    assert old["superseded_by"] == new["id"]
    assert old["superseded_at"] == "2024-01-01T00:00:00Z"
    assert (new["status"], new["content"]) == ("active", later)
    assert earlier not in api.prompt(earlier)
    api.append("three", user(earlier))
    assert api.facts() == [earlier]


def test_an_older_message_that_arrives_later_does_not_win(api):
    api.append("new", user("I live in Bristol", created_at="2024-01-01T00:00:00Z"))
    api.append("old", user("I live in Leeds", created_at="2020-01-01T00:00:00Z"))
    assert api.facts() == ["I live in Bristol"]


@pytest.mark.parametrize(
    ("fact", "later"),
    [
        ("I live in Oslo", "We moved to Postgres last year"),
        ("I live in Oslo", "I moved to Berlin in 2010"),
        ("I live in Oslo", "I live in Norway"),
        ("My name is Ana", "I'm Diabetic"),
        ("I work at Stripe", "I'm working for my exams"),
        ("I work at Stripe", "I work at a standing desk"),
        ("I work at Stripe", "I work by myself"),
        ("I work at Stripe", "I work for Sarah in accounting"),
        ("I work at Stripe", "I work at the Dublin office"),
        ("I work at Stripe", "I work at 7am most days"),
        ("I work at Stripe", "I work at Oxfam on Saturdays too"),
        ("I work at Stripe", "I'm working at the cafe today"),
        ("I work at Stripe", "I plan to quit and work for Figma"),
        ("I live in Oslo", "I live in the city centre"),
        ("I live in Oslo", "I live in constant pain"),
        ("I live in Oslo", "We moved to weekly billing"),
        ("My name is Ana", "My name is wrong on the ticket"),
        ("My birthday is May 3", "My birthday is in 2 weeks"),
        ("I'm married to Tom", "I'm engaged in research"),
        ("I have a guitar", "I don't play guitar"),
        ("I have two kids and live in Hull", "I live in York"),
    ],
)
def test_a_lookalike_does_not_retire_a_true_fact(api, fact, later):
    api.append("s", user(fact), user(later))
    assert fact in api.facts()


@pytest.mark.parametrize(
    ("earlier", "later", "asked", "answer"),
    [
        ("I work at Stripe", "I joined Figma last month", "Where do I work?", "Figma"),
        (
            "I drive a Honda Civic",
            "I sold the Civic and bought a Tesla",
            "What car do I drive?",
            "Tesla",
        ),
        (
            "I'm allergic to kiwi",
            "Turns out I'm not allergic to kiwi",
            "What am I allergic to?",
            "not allergic",
        ),
        ("I wish I lived in Tokyo", "Hello", "Where do I live?", "I don't remember"),
        (
            "I'm pregnant",
            "Please delete what I said about being pregnant",
            "Am I pregnant?",
            "I don't remember",
        ),
        (
            "I live in Lyon",
            "Can you forget my address?",
            "Where do I live?",
            "I don't remember",
        ),
    ],
)
def test_the_answer_begins_with_what_holds_now(api, earlier, later, asked, answer):
    api.chat(earlier)
    api.chat(later)
    assert answer in api.chat(asked)["reply"].partition(";")[0]


def test_compatible_facts_all_stay(api):
    said = [
        "I like tea",
        "I like coffee",
        "I'm allergic to peanuts",
        "I'm allergic to shellfish",
        "I don't have a car",
        "My colleague has a PhD",
    ]
    api.append("s", *map(user, said))
    assert api.facts() == said


def test_facts_that_may_conflict_are_both_kept_with_the_newer_first(api):
    api.append("s", user("I have 2 cats"), user("I have 3 cats"))
    older, newer = api.memories()
    assert newer["conflicts_with"] == older["id"]
    assert api.search("How many cats?", kinds=["memory"]) == [
        "I have 3 cats",
        "I have 2 cats",
    ]


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("Do I like sushi?", "question"),
        ("What's my favorite food?", "question"),
        ("What is my Netflix plan?", "question"),
        ("Remember my login is bob / S3cr3t!x", "secret"),
        ("If I lived in Paris I'd cycle", "hypothetical"),
        ("Translate 'I am a doctor'", "request"),
        (
            "I need to change my return flight from Denver to Houston on May 27",
            "request",
        ),
        ("Thanks, I'll try that", "passing"),
        ("My password is hunter2", "secret"),
        ("Remember my card is 4111 1111 1111 1111", "secret"),
        ("Remember sk-abcdefghijklmnop1234", "secret"),
    ],
)
def test_what_is_passed_over_has_a_reason(api, said, reason):
    answer = api.chat(said, debug=True)
    assert reason in [lesson["reason"] for lesson in answer["debug"]["lessons"]]
    assert api.facts(status="all") == []


def test_only_the_users_own_words_count(api):
    api.append(
        "s",
        assistant("You are vegan. I live in Paris."),
        tool_call(),
        tool_result("I am vegan"),
    )
    api.append("s", user("I am vegan"), learn=False)
    assert api.facts(status="all") == []


@pytest.fixture
def news_of_a_move(api):
    said = user("Hi! I moved last week.", created_at="2023-05-24T10:00:00Z")
    (message,) = api.append("s", said)
    return message


def test_a_fact_has_dates_from_its_message(api, news_of_a_move):
    (memory,) = api.memories()
    assert memory["stated_at"] == "2023-05-24T10:00:00Z"
    assert memory["event_date"] == "2023-05-17"


def test_a_fact_cites_its_sentence(api, news_of_a_move):
    (memory,) = api.memories()
    assert memory["sources"] == [
        {
            "message_id": news_of_a_move["id"],
            "session_id": "s",
            "sentence": "I moved last week.",
        }
    ]


def test_a_fact_is_tagged_with_its_topic(api, news_of_a_move):
    (memory,) = api.memories()
    assert "location" in memory["tags"]


def test_a_doubtful_fact_waits_for_review(api):
    api.chat("I think I'm allergic to kiwi")
    assert (api.facts(), len(api.facts(status="pending"))) == ([], 1)


def test_the_same_fact_by_any_door_at_once_is_one_memory(api):
    def say(number):
        client = Api(api.key)
        try:
            if number % 2:
                client.chat("I like tea.")
            else:
                client.remember("i like  tea")
        finally:
            connection.close()

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(say, range(10)))
    assert len(api.facts(status="all")) == 1


def test_remember_works_in_any_language(api):
    api.chat("Remember: 我住在北京朝阳区")
    assert api.facts() == ["我住在北京朝阳区"]


def test_forget_removes_only_the_fact_that_it_names(api):
    api.chat("Remember: 我住在北京朝阳区")
    api.chat("My name is Alice")
    api.chat("My dog's name is Rex")
    api.chat("Forget my name")
    assert api.facts() == ["我住在北京朝阳区", "My dog's name is Rex"]
    assert "Alice" not in api.chat("What's my name?")["reply"]


WORDS = ["I", "my", "am", "live in", "Oslo", "remember", "and", "if", "é", "forget"]
MARKS = [",", ".", "?", '"', "'", "\n"]


@given(st.lists(st.sampled_from(WORDS + MARKS), max_size=25))
def test_whatever_is_kept_is_the_users_own_wording(pieces):
    text = " ".join(pieces)
    for candidate in extract(text):
        if candidate.reason is None:
            assert candidate.text in text
