"""What only scripts can do for a form: double clicks, drafts, signing in in place."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import click, expect_text, open_menu, sign_in, visit
from tests.clients import user


def stored_in_browser(page):
    return page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}])")


@pytest.fixture
def note(remote, admin):
    """The box for a new note, beside a long conversation."""
    lines = [user(f"Line {number}") for number in range(40)]
    remote.append("s", *lines, learn=False)
    visit(admin, "search?q=s")
    return admin.get_by_label("New note")


def test_a_double_click_creates_one_key(admin):
    visit(admin, "settings")
    admin.get_by_label("Name").fill("shop")
    admin.get_by_role("button", name="Create key").dblclick()
    expect(admin.locator("#new-key")).to_be_visible()
    admin.reload()
    expect(admin.get_by_role("cell", name="shop")).to_have_count(1)


def test_a_double_click_on_a_button_that_flips_acts_once(remote, admin):
    remote.remember("I keep bees")
    visit(admin, "memories")
    admin.get_by_role("button", name="Mute", exact=True).dblclick(delay=200)
    click(admin, "Unmute")
    expect(admin.get_by_text("The memory is now active")).to_have_count(1)
    click(admin, "Mute", exact=True)
    expect(admin.get_by_role("button", name="Unmute")).to_be_visible()


def test_a_half_written_note_and_the_scrolling_survive_other_actions(admin, note):
    transcript = admin.locator("[aria-label=Transcript] .pane-body")
    note.fill("Half a quokka")
    transcript.evaluate("pane => pane.scrollTop = 500")

    click(admin, "Flag", exact=True)
    admin.get_by_label("What is wrong?").fill("Too long")
    click(admin, "Flag", within="dialog")

    expect_text(admin, "Flagged.")
    expect(note).to_have_value("Half a quokka")
    assert "quokka" not in stored_in_browser(admin)
    for count in (1, 2):
        note.fill("Called")
        click(admin, "Add note")
        expect(admin.locator("#notes li")).to_have_count(count)
    expect(note).to_have_value("")
    expect(admin.get_by_role("dialog")).to_be_hidden()
    assert transcript.evaluate("pane => pane.scrollTop") == 500


def test_signing_out_leaves_no_draft_in_the_browser(admin, note):
    note.fill("Another quokka")
    admin.locator(".account summary").click()
    click(admin, "Sign out")
    expect(admin.get_by_label("Username")).to_be_visible()
    assert "quokka" not in stored_in_browser(admin)


def test_open_editors_survive_a_reload_and_still_see_a_conflict(remote, admin):
    memory_id = remote.remember("I keep bees")["id"]
    visit(admin, "memories")
    click(admin, "Edit")
    admin.locator("tbody textarea").fill("I keep ants")
    click(admin, "Add a memory")
    admin.locator("dialog textarea").fill("I keep goats")
    remote.patch(f"memories/{memory_id}", content="I keep wasps")

    admin.reload()

    expect(admin.locator("dialog textarea")).to_have_value("I keep goats")
    click(admin, "Cancel", within="dialog")
    expect(admin.locator("tbody textarea")).to_have_value("I keep ants")
    click(admin, "Save")
    expect_text(admin, "now reads “I keep wasps”")
    click(admin, "Save")
    expect_text(admin, "Corrected.")
    assert remote.facts() == ["I keep ants"]


def test_a_dialog_is_saved_after_signing_in_over_it(remote, admin, username):
    remote.append("s", user("Hello"))
    visit(admin, "search?q=s")
    open_menu(admin, "Actions on message 1")
    click(admin, "Edit")
    admin.get_by_label("Message", exact=True).fill("Hello again")
    admin.context.clear_cookies()

    click(admin, "Save", within="dialog")
    expect(admin.get_by_label("Username")).to_be_visible()
    sign_in(admin, username("ada"))
    expect_text(admin, "You are signed in again")
    click(admin, "Save", within="dialog")

    expect_text(admin, "The message is saved")
    assert remote.said("s") == ["Hello again"]


def test_a_page_form_is_saved_after_signing_in(remote, admin, username):
    remote.post("agents", name="shop")
    visit(admin, "agents")
    click(admin, "shop")
    prompt = admin.get_by_label("Prompt", exact=True)
    prompt.fill("Be brief.\nBe kind.")
    admin.context.clear_cookies()

    click(admin, "Save", within="main form")
    expect(admin.get_by_label("Username")).to_be_visible()
    sign_in(admin, username("ada"))
    click(admin, "Send it now")

    expect_text(admin, "Version 2 is")
    expect(prompt).to_have_value("Be brief.\nBe kind.")


def test_a_failed_request_is_visible(hub, remote, admin):
    remote.remember("I keep bees")
    visit(admin, "memories")
    hub.stop()
    click(admin, "Mute", exact=True)
    expect_text(admin, "can't be reached")
