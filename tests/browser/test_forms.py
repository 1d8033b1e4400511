"""What only scripts can do for a form: double clicks, drafts, signing in in place."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import click, open_menu
from tests.clients import user

pytestmark = pytest.mark.browser


def open_page(page, address):
    page.goto(f"/p/default/{address}")
    page.wait_for_load_state()


def sign_in(page):
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("correct horse")
    page.get_by_role("button", name="Sign in").click()


def stored_in_browser(page):
    return page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}])")


def test_a_double_click_acts_once(remote, admin):
    open_page(admin, "settings")
    admin.get_by_label("Name").fill("shop")
    admin.get_by_role("button", name="Create key").dblclick()
    expect(admin.locator("#new-key")).to_be_visible()
    admin.reload()
    expect(admin.get_by_role("cell", name="shop")).to_have_count(1)

    remote.remember("I keep bees")
    open_page(admin, "memories")
    admin.get_by_role("button", name="Mute", exact=True).dblclick(delay=200)
    click(admin, "Unmute")
    expect(admin.get_by_text("The memory is now active")).to_have_count(1)
    click(admin, "Mute", exact=True)
    expect(admin.get_by_role("button", name="Unmute")).to_be_visible()


def test_a_half_written_note_survives_other_actions(remote, admin):
    remote.append("s", *(user(f"Line {number}") for number in range(40)))
    open_page(admin, "search?q=s")
    note = admin.get_by_label("New note")
    transcript = admin.locator("[aria-label=Transcript] .pane-body")
    note.fill("Half a quokka")
    transcript.evaluate("pane => pane.scrollTop = 500")

    click(admin, "Flag", exact=True)
    admin.get_by_label("What is wrong?").fill("Too long")
    click(admin, "Flag", within="dialog")

    expect(admin.get_by_text("Flagged.")).to_be_visible()
    expect(note).to_have_value("Half a quokka")
    assert "quokka" not in stored_in_browser(admin)
    for count in (1, 2):
        note.fill("Called")
        click(admin, "Add note")
        expect(admin.locator("#notes li")).to_have_count(count)
    expect(note).to_have_value("")
    expect(admin.get_by_role("dialog")).to_be_hidden()
    assert transcript.evaluate("pane => pane.scrollTop") == 500

    note.fill("Another quokka")
    admin.locator(".account summary").click()
    click(admin, "Sign out")
    expect(admin.get_by_label("Username")).to_be_visible()
    assert "quokka" not in stored_in_browser(admin)


def test_open_editors_survive_a_reload_and_still_see_a_conflict(remote, admin):
    ref = remote.remember("I keep bees")["id"]
    open_page(admin, "memories")
    click(admin, "Edit")
    admin.locator("tbody textarea").fill("I keep ants")
    click(admin, "Add a memory")
    admin.locator("dialog textarea").fill("I keep goats")
    remote.patch(f"memories/{ref}", content="I keep wasps")

    admin.reload()

    expect(admin.locator("dialog textarea")).to_have_value("I keep goats")
    click(admin, "Cancel", within="dialog")
    expect(admin.locator("tbody textarea")).to_have_value("I keep ants")
    click(admin, "Save")
    expect(admin.get_by_text("now reads “I keep wasps”")).to_be_visible()
    click(admin, "Save")
    expect(admin.get_by_text("Corrected.")).to_be_visible()
    assert remote.facts() == ["I keep ants"]


def test_a_dialog_is_saved_after_signing_in_over_it(remote, admin):
    remote.append("s", user("Hello"))
    open_page(admin, "search?q=s")
    open_menu(admin, "Actions on message 1")
    click(admin, "Edit")
    admin.get_by_label("Message", exact=True).fill("Hello again")
    admin.context.clear_cookies()

    click(admin, "Save", within="dialog")
    expect(admin.get_by_label("Username")).to_be_visible()
    sign_in(admin)
    expect(admin.get_by_text("You are signed in again")).to_be_visible()
    click(admin, "Save", within="dialog")

    expect(admin.get_by_text("The message is saved")).to_be_visible()
    assert remote.said("s") == ["Hello again"]


def test_a_page_form_is_saved_after_signing_in(remote, admin):
    remote.post("agents", name="shop")
    open_page(admin, "agents")
    click(admin, "shop")
    admin.get_by_label("Prompt", exact=True).fill("Be brief.\nBe kind.")
    admin.context.clear_cookies()

    click(admin, "Save", within="main form")
    expect(admin.get_by_label("Username")).to_be_visible()
    sign_in(admin)
    click(admin, "Send it now")

    expect(admin.get_by_text("Version 2 is")).to_be_visible()
    expect(admin.get_by_label("Prompt", exact=True)).to_have_value(
        "Be brief.\nBe kind."
    )
