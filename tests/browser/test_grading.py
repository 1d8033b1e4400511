"""Grading by keyboard."""

import pytest
from playwright.sync_api import expect

from memoryhub.grading.models import Grade
from tests.browser.pages import click, expect_text, ready_for_a_verdict, visit
from tests.clients import assistant, user


@pytest.fixture
def reviewer(page_of, remote, username):
    """Has sent three conversations to herself, and has the first in front of her."""
    for number in (1, 2, 3):
        said = user("This is useless, I am so fed up with you!")
        remote.append(f"s{number}", said, assistant(f"Reply {number}"))
    page = page_of("support", "kim")
    visit(page, "review/send")
    page.get_by_label(username("kim")).check()
    expect_text(page, "3 conversations will be sent")
    click(page, "Send", exact=True)
    click(page, "Review", exact=True)
    expect_served(page, 1)
    return page


@pytest.fixture
def given(hub, project_name):
    grades = Grade.objects.filter(session__project__name=project_name).order_by("pk")
    return lambda *fields: hub.in_database(lambda: list(grades.values_list(*fields)))


def expect_served(page, number):
    expect(page.get_by_label("Evidence")).to_contain_text(f"Reply {number}")
    ready_for_a_verdict(page)


def test_a_reviewer_passes_fails_and_undoes_by_keyboard(reviewer, given):
    reviewer.keyboard.press("p")
    expect_served(reviewer, 2)
    for key in "2af":
        reviewer.keyboard.press(key)
    reviewer.keyboard.type("p1 says: stupid")
    reviewer.keyboard.press("Enter")
    expect_served(reviewer, 3)
    assert given(
        "verdict", "comment", "missed", "session__signal_opinions__agrees"
    ) == [
        ("pass", "", [], None),
        ("fail", "p1 says: stupid", ["Solved the problem, or passed it on"], True),
    ]

    reviewer.keyboard.press("u")
    expect_served(reviewer, 2)
    expect(reviewer.get_by_label("Comment")).to_have_value("p1 says: stupid")
    assert given("verdict") == [("pass",)]


def test_a_held_key_or_a_run_of_presses_grades_one(reviewer, given):
    # Every `down` after the first is a repeat, as from a key that is held.
    for _ in range(20):
        reviewer.keyboard.down("p")
        reviewer.wait_for_timeout(50)
    reviewer.keyboard.up("p")
    expect_served(reviewer, 2)
    assert len(given("verdict")) == 1

    for _ in range(12):
        reviewer.keyboard.press("p")
        reviewer.wait_for_timeout(100)
    expect_served(reviewer, 3)
    assert len(given("verdict")) == 2
