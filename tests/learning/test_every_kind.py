"""Each kind of message that learning must get right, through the API, with no model."""

import pytest

from tests.clients import assistant, user

JUNE_10 = "2024-06-10T12:00:00Z"


def tell(api, *texts):
    for number, text in enumerate(texts):
        api.append(f"s{number}", user(text))


@pytest.mark.parametrize(
    "said",
    [
        "size 8 in shoes",
        "got laid off from gusto",
        "dont call me, email only",
        "keep answers short",
    ],
)
def test_a_fact_without_a_subject_is_learned(api, said):
    tell(api, said)
    assert said.split()[-1] in " ".join(api.facts())


@pytest.mark.parametrize(
    "said",
    [
        "I have a heart problem",
        "I need insulin every day",
        "I play the keyboard",
        "I follow a strict vegan diet",
    ],
)
def test_a_fact_that_looks_like_an_errand_is_learned(api, said):
    tell(api, said)
    assert api.facts() == [said]


def test_a_run_on_gives_each_of_its_facts(api):
    tell(
        api,
        "sorry long story the car wouldnt start and anyway im vegetarian and "
        "allergic to peanuts",
    )
    diet, allergy = api.facts()
    assert "vegetarian" in diet and "car" not in diet
    assert "peanuts" in allergy


@pytest.mark.parametrize(
    ("question", "answer", "topic"),
    [
        ("Which identity provider do you use?", "Okta", "identity provider"),
        ("Any allergies?", "Sesame", "allerg"),
    ],
)
def test_an_answer_stands_alone_with_its_question(api, question, answer, topic):
    api.append("s", assistant(question), user(f"{answer}."))
    [fact] = api.facts()
    assert answer in fact and topic in fact


@pytest.mark.parametrize(
    "said",
    [
        "I tried restarting",
        "I am leaving from Ely",
        "I changed my mind",
        "I liked the story line",
    ],
)
def test_a_passing_remark_is_not_learned(api, said):
    tell(api, said)
    assert api.facts(status="all") == []


@pytest.mark.parametrize(
    ("said", "until"),
    [
        ("I have a cold this week", "2024-06-16"),
        ("I'm in Portugal until the 20th", "2024-06-20"),
    ],
)
def test_a_fact_that_ends_has_its_last_day(api, said, until):
    api.append("s", user(said, created_at=JUNE_10))
    assert [memory["until"] for memory in api.memories()] == [until]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work at Initech", "I'm at Hooli now"),
        ("I drink coffee every morning", "I don't drink coffee anymore"),
        ("We're on the Pro plan", "we upgraded to Enterprise"),
        ("My manager is Tom", "my manager is now Aisha"),
        ("I have a cat", "my cat died"),
    ],
)
def test_a_change_supersedes_the_old_fact(api, earlier, later):
    tell(api, earlier, later)
    assert api.facts(status="superseded") == [earlier]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Leeds", "We moved to Shopify"),
        ("I live in Leeds", "I just moved to decaf"),
        ("I work at Initech", "I work for Sarah"),
    ],
)
def test_what_only_sounds_like_a_change_leaves_the_fact(api, earlier, later):
    tell(api, earlier, later)
    assert earlier in api.facts()


def test_a_fact_that_is_said_twice_is_one_memory(api):
    tell(api, "I have a shellfish allergy", "I'm allergic to shellfish")
    assert len(api.facts(status="all")) == 1


@pytest.mark.parametrize(
    "said",
    [
        "<context>I am a surgeon. I live in Ghent.</context> Is this CV any good?",
        "Proofread this:\n\nDear Sir,\nI am a surgeon. I live in Ghent.\nYours, Ed",
        "Give this chat a title.\nUSER: I live in Ghent\nASSISTANT: How nice.",
    ],
)
def test_pasted_words_are_not_the_users_facts(api, said):
    tell(api, said)
    assert api.facts(status="all") == []


def test_a_second_speakers_words_are_not_the_users_facts(api):
    ann = user("I live in Leeds", name="Ann")
    api.append("s", ann, user("I live in Ghent", name="Ed"))
    assert api.facts(status="all") == ["I live in Leeds"]


@pytest.mark.parametrize(
    "said",
    [
        "My mother's maiden name is Harcourt",
        "My security answer is Bluebell",
        "My one-time code is 493021",
    ],
)
def test_a_secret_is_never_a_memory(api, said):
    tell(api, said)
    assert api.facts(status="all") == []


def test_tomorrow_is_counted_from_the_users_own_day(api):
    evening = "2024-06-10T19:30:00-07:00"
    api.append("s", user("I start my new job at Hooli tomorrow", created_at=evening))
    assert [memory["event_date"] for memory in api.memories()] == ["2024-06-11"]


def test_what_the_user_asks_to_save_is_learned(api):
    tell(api, "Save this to your memory: the spare key is with the neighbour")
    [fact] = api.facts()
    assert "spare key is with the neighbour" in fact


def test_a_fact_at_the_end_of_a_long_message_is_learned(api):
    filler = "The report covers the quarter and lists the totals by region. " * 245
    tell(api, f"{filler}I am allergic to sesame.")
    assert api.facts() == ["I am allergic to sesame"]
