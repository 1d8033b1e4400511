"""Support's way from a complaint to its cause, the fix and the record of it."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import (
    click,
    expect_text,
    open_menu,
    ready_for_a_verdict,
    visit,
)
from tests.clients import assistant, user

QUESTION = "What is my frame size?"


@pytest.fixture
def page(page_of):
    return page_of("support", "sam")


@pytest.fixture
def ann(remote):
    """A user with a wrong memory, which was in the prompts of three replies."""
    remote.post("users", user_id="ann", name="Ann Archer", email="ann@example.com")
    remote.chat("Hello. My frame size is 58.", session_id="first")
    remote.chat(QUESTION, session_id="second")
    remote.append("third", user("Which frame size should I order for the winter bike?"))
    context = remote.post("context", session_id="third")
    remote.append("third", assistant("Order the 58.", context_id=context["id"]))


@pytest.fixture
def expect_audited(admin):
    def check(*entries):
        visit(admin, "audit?user=ann@example.com")
        for who, what in entries:
            rows = admin.get_by_role("row").filter(has_text=who).filter(has_text=what)
            expect(rows.first).to_be_visible()

    return check


def search(page, text):
    # A page shows before the script that reads its keys has run.
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def find_the_reply(page):
    visit(page, ".")
    search(page, "ANN@example.com")
    expect(page.get_by_role("heading", name="Ann Archer")).to_be_visible()
    search(page, "“order for the winter bike”")
    marked = page.locator(".message.target mark")
    expect(marked).to_have_text("order for the winter bike")


def correct_the_memory_in_three_clicks(page):
    click(page, "Why this reply")
    used = page.locator("#used")
    expect(page.locator("#prompt")).to_contain_text('"My frame size is 58"')
    expect(used).to_contain_text("Learned from “My frame size is 58.”")
    why = page.url
    click(page, "Correct")
    page.get_by_label("Memory", exact=True).fill("My frame size is 52")
    page.get_by_label("Reason").fill("She mistyped it")
    click(page, "Save correction")
    outdated = page.locator("#replies").get_by_text("used the earlier text")
    expect(outdated).to_have_count(3)
    expect(page.locator("ins")).to_have_text("52")
    visit(page, why)
    expect(used).to_contain_text("Changed since. It now reads: My frame size is 52")


@pytest.mark.usefixtures("ann")
def test_a_complaint_leads_to_a_correction_that_lasts(page, remote, expect_audited):
    find_the_reply(page)
    correct_the_memory_in_three_clicks(page)

    search(page, "first")
    open_menu(page, "Actions on this conversation")
    click(page, "Reprocess")
    expect_text(page, "The conversation was read again")
    for session_id in ("first", "second", "third", "new"):
        reply = remote.chat(QUESTION, session_id=session_id)["reply"]
        assert reply == "From what I remember: “My frame size is 52”."
    expect_audited(("sam", "Viewed reply"), ("sam", "Edited memory"))


def test_a_colleague_clears_the_review_queue_by_keyboard(
    page, page_of, remote, expect_audited
):
    remote.post("users", user_id="ann", email="ann@example.com")
    remote.chat("My frame size is 58.", session_id="first")
    remote.chat("I think I'm allergic to latex")
    visit(page, "search?q=first")
    click(page, "Flag", exact=True)
    page.get_by_label("What is wrong?").fill("Wrong size given")
    click(page, "Flag", within="dialog")
    expect_text(page, "Flagged.")
    page.get_by_label("New note").fill("Called her back")
    click(page, "Add note")
    expect_text(page, "The note is added")

    colleague = page_of("support", "kim")
    visit(colleague, ".")
    click(colleague, "Review", exact=True)
    for evidence in ("Called her back", "allergic to latex"):
        expect(colleague.get_by_label("Evidence")).to_contain_text(evidence)
        ready_for_a_verdict(colleague)
        colleague.keyboard.press("1")
    expect_text(colleague, "The queue is clear")
    expect_audited(("kim", "Flag: decide"))


def test_support_redacts_an_address(page, remote):
    remote.chat("I live at 14 Quokka Lane", session_id="s")
    visit(page, "search?q=s")
    open_menu(page, "Actions on message 1")
    click(page, "Redact")
    page.get_by_label("Text to remove").fill("not there")
    click(page, "Redact", within="dialog")
    expect_text(page, "doesn't contain this text")
    page.get_by_label("Text to remove").fill("14 Quokka Lane")
    click(page, "Redact", within="dialog")
    expect_text(page, "The text is redacted")
    expect(page.locator("body")).not_to_contain_text("Quokka")


def test_support_requests_an_erasure_and_an_admin_approves(page, remote, admin):
    remote.chat("I live at 14 Quokka Lane")
    visit(page, "privacy?user=ann")
    click(page, "Preview erasure")
    page.get_by_label("Type the user's id").fill("ann")
    click(page, "Request erasure")
    expect_text(page, "until an admin approves")
    assert remote.all("users")

    visit(admin, page.url)
    admin.get_by_label("Type the user's id").fill("ann")
    click(admin, "Approve and erase")
    expect(admin.get_by_role("heading", name="Receipt of erasure")).to_be_visible()
    click(admin, "Check again")
    expect_text(admin, "Every store was checked again")
    expect(admin.get_by_text("nothing left")).to_have_count(2)
    assert remote.all("users") == []
