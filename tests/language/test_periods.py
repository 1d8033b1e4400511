from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.language.registry import current_language

# A Wednesday.
TODAY = date(2025, 6, 11)


def read(text, today=TODAY):
    return [
        (str(days.first), str(days.last), days.stance)
        for days in current_language().search.named_days(text, today)
    ]


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("yesterday", "2025-06-10", "2025-06-10"),
        ("the day before yesterday", "2025-06-09", "2025-06-09"),
        ("last night", "2025-06-10", "2025-06-10"),
        ("this morning", "2025-06-11", "2025-06-11"),
        ("earlier today", "2025-06-11", "2025-06-11"),
        ("two days ago", "2025-06-09", "2025-06-09"),
        ("a few days ago", "2025-06-06", "2025-06-09"),
        ("3 weeks ago", "2025-05-18", "2025-05-24"),
        ("on Monday", "2025-06-09", "2025-06-09"),
        ("on Wednesday", "2025-06-04", "2025-06-04"),
        ("last Friday", "2025-06-06", "2025-06-06"),
        ("on Monday last week", "2025-06-02", "2025-06-02"),
        ("at the weekend", "2025-06-07", "2025-06-08"),
        ("last week", "2025-06-02", "2025-06-08"),
        ("the week before last", "2025-05-26", "2025-06-01"),
        ("in the last week", "2025-06-04", "2025-06-11"),
        ("over the past 3 days", "2025-06-08", "2025-06-11"),
        ("this week", "2025-06-09", "2025-06-15"),
        ("last month", "2025-05-01", "2025-05-31"),
        ("last year", "2024-01-01", "2024-12-31"),
        ("in March", "2025-03-01", "2025-03-31"),
        ("in may", "2025-05-01", "2025-05-31"),
        ("in October", "2024-10-01", "2024-10-31"),
        ("last June", "2024-06-01", "2024-06-30"),
        ("in March last year", "2024-03-01", "2024-03-31"),
        ("last summer", "2024-06-01", "2024-08-31"),
        ("last winter", "2024-12-01", "2025-02-28"),
        ("on the 3rd", "2025-06-03", "2025-06-03"),
        ("on 3 May", "2025-05-03", "2025-05-03"),
        ("on Feb. 2nd, 2023", "2023-02-02", "2023-02-02"),
        ("on 2024-02-29", "2024-02-29", "2024-02-29"),
        ("in 2023", "2023-01-01", "2023-12-31"),
        ("since Monday", "2025-06-09", "2025-06-11"),
        ("between March and May", "2025-03-01", "2025-05-31"),
        ("from Friday to Monday", "2025-06-06", "2025-06-09"),
    ],
)
def test_a_question_about_the_past_asks_for_those_days(words, first, last):
    assert read(f"What did we talk about {words}?") == [(first, last, "asked")]


@pytest.mark.parametrize("text", ["yesterday", "boiler yesterday", "And on Tuesday?"])
def test_a_search_without_a_verb_asks_too(text):
    assert read(text) == [("2025-06-10", "2025-06-10", "asked")]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Book a table for Monday", "2025-06-16"),
        ("Did you book a table for Monday?", "2025-06-16"),
        ("What do I have on Monday?", "2025-06-16"),
        ("What should I cook today?", "2025-06-11"),
        ("I'm tired, what can I cook tonight?", "2025-06-11"),
        ("I was wondering what to cook tonight", "2025-06-11"),
        ("I got a bonus, so where should I go in March?", "2026-03-01"),
        ("I'm going to Rome in March", "2026-03-01"),
        ("Any ideas for this weekend?", "2025-06-14"),
        ("What did I plan for tomorrow?", "2025-06-12"),
        ("What is on in three days?", "2025-06-14"),
    ],
)
def test_a_plan_looks_ahead(text, first):
    ((found, _, stance),) = read(text)
    assert (found, stance) == (first, "planned")


@pytest.mark.parametrize(
    "text",
    [
        "I moved last week. Where can I buy a sofa?",
        "I moved last week, where can I buy a sofa?",
        "My order from yesterday is late",
        "Cancel my class on Monday",
        "Same as yesterday, please",
    ],
)
def test_a_date_in_passing_is_not_asked_about(text):
    stances = {stance for *_, stance in read(text)}
    assert "mentioned" in stances
    assert "asked" not in stances


@pytest.mark.parametrize(
    "text",
    [
        "May I ask something?",
        "This may help",
        "These 2 may clash",
        "We march on",
        "Did April call?",
        "Who sang Yesterday?",
        "Did it fall over?",
        "Is it on the 3rd floor?",
        "Was it on 2025-02-31?",
    ],
)
def test_what_only_looks_like_a_date_is_none(text):
    assert read(text) == []


PIECES = """
    last next this the past since between from and to in on of ago 0 2 31 999 1900 2099
    few days week years Monday weekend May february winter night yesterday did will ? ,
""".split()


@given(
    st.lists(st.sampled_from(PIECES), max_size=8),
    st.dates(date(2020, 1, 1), date(2032, 12, 31)),
)
def test_no_run_of_days_ends_before_it_begins(pieces, today):
    assert all(first <= last for first, last, _ in read(" ".join(pieces), today))
