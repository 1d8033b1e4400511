"""A developer's way from a first chat, or from a wrong reply, to a published fix."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from memoryhub.accounts.reserved_ids import reserved_id
from tests.browser.pages import (
    choose_history_backend,
    click,
    expect_text,
    open_menu,
    say,
    visit,
)


@pytest.fixture
def developer(page_of):
    return page_of("developer", "dev")


def records_of_ann(api):
    return api.all("sessions?user_id=ann"), api.memories(status="all")


@pytest.fixture
def handed_over(remote, page_of, developer):
    """The developer's page, on a reply to Ann that support has handed over."""
    for said in ("I work at Initech", "I work at Hooli", "My frame size is 58"):
        remote.chat(said)
    wrong = remote.chat("What is my frame size?")
    support = page_of("support", "sam")
    visit(support, f"messages/{wrong['message_id']}/why")
    click(support, "Hand to developers")
    support.get_by_label("What should they look at?").fill("Wrong size")
    click(support, "Hand over", within="dialog")
    expect_text(support, "Handed over.")
    visit(developer, "playground")
    before = records_of_ann(remote)
    click(developer, "Wrong size")
    expect(developer.locator("#recalled")).to_contain_text("My frame size is 58")
    yield developer
    assert records_of_ann(remote) == before


def save_a_draft(page):
    choose_history_backend(page, "memory")
    page.get_by_label("Prompt", exact=True).fill("Always confirm sizes.")
    click(page, "Save as a draft")
    expect(page.get_by_label("Version")).to_have_value("2")


def see_that_it_remembers(page):
    """Takes three clicks from the first screen."""
    visit(page, "/")
    click(page, "My name is Alice and I live in Lisbon")
    click(page, "See if it remembers")
    click(page, "What's my name?")
    expect(page.locator("#turns article.assistant[id]")).to_contain_text("Alice")


def test_the_next_reply_follows_an_edit_and_a_deletion(playground):
    page = playground
    click(page, "New test user")
    page.get_by_label("Id", exact=True).fill("alice")
    click(page, "Create", within="dialog")
    expect_text(page, "As alice")
    choose_history_backend(page, "memory")
    say(page, "My name is Alice")
    session = page.url
    memories = f"memories?user={reserved_id('alice')}"

    visit(page, memories)
    click(page, "Edit", exact=True)
    page.get_by_label("Memory", exact=True).fill("My name is Beatrix")
    click(page, "Save")
    expect(page.get_by_role("link", name="My name is Beatrix")).to_be_visible()
    visit(page, session)
    expect(say(page, "What's my name?")).to_contain_text("“My name is Beatrix”.")

    visit(page, memories)
    click(page, "Delete", exact=True)
    click(page, "Delete", within="dialog")
    expect_text(page, "Nothing matches")
    visit(page, session)
    expect(say(page, "What's my name?")).to_contain_text("I don't remember")


def test_the_copied_requests_run(hub, remote, playground):
    say(playground, 'I\'m "quoted" $HOME and I keep bees')
    curl, python = playground.locator("#inspector .snippet pre").all_text_contents()
    environment = hub.environment | {"MEMORYHUB_API_KEY": remote.key}
    for command in (["sh", "-c", curl], [sys.executable, "-c", python]):
        assert "bees" in subprocess.check_output(command, text=True, env=environment)


def test_a_handed_over_reply_is_examined_and_compared_with_a_draft(handed_over, remote):
    page = handed_over
    click(page, "Why wasn't a fact used?")
    page.get_by_label("A word from the fact").fill("Initech")
    click(page, "Test recall")
    expect(page.locator("#findings")).to_contain_text("Superseded")

    click(page, "Back to the playground")
    save_a_draft(page)
    assert remote.get("agents/assistant")["version"] == 1
    open_menu(page, "More actions")
    click(page, "Compare these turns")
    click(page, "Run both")
    results = page.locator(".result")
    expect(results).to_contain_text(["database history", "memory history"])
    details = re.compile(r"\d+ ms.*My frame size is 58.*Instructions \d+", re.DOTALL)
    expect(results.last).to_contain_text(details)
    expect_text(page, "the prompt can't change the reply")


def test_a_draft_passes_a_scenario_is_published_and_is_rolled_back(
    hub, remote, project_name, developer
):
    page = developer
    remote.chat("My frame size is 58")
    before = records_of_ann(remote)
    remote.patch("agents/assistant", backend="memory", instructions="Hi", publish=False)
    see_that_it_remembers(page)

    open_menu(page, "More actions")
    click(page, "Save as a scenario")
    expect(page.get_by_label("In a new session")).to_be_checked()
    page.get_by_label("Name", exact=True).fill("Remembers a name")
    page.get_by_label("Reply contains").last.fill("Alice")
    click(page, "Save scenario")
    click(page, "Run", exact=True)
    expect_text(page, "Passed on version 2")

    click(page, "assistant", exact=True)
    expect(page.locator("#differences ins").first).to_be_visible()
    click(page, "Publish", exact=True)
    expect_text(page, "Version 2 is published")
    assert remote.get("agents/assistant")["backend"] == "memory"

    click(page, "Roll back")
    expect_text(page, "Rolled back to version 1")
    report = hub.run("run_scenarios", "--project", project_name).stdout
    assert "PASS  Remembers a name (assistant v1)" in report
    assert records_of_ann(remote) == before
