"""Finding, picking and rating conversations, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import click, expect_text, say, visit
from tests.clients import assistant, user

PHONE = {"width": 390, "height": 800}


@pytest.fixture
def rated(remote):
    """Ann's and Bob's conversations are rated bad, and Cy's is not."""
    for name in ("Ann", "Bob", "Cy"):
        remote.post("users", user_id=name.lower(), name=f"{name} Lee")
        said = [user("Where is my parcel?"), assistant("I can't help with that.")]
        remote.append(name, *said, user_id=name.lower())
    for name in ("Ann", "Bob"):
        remote.post("feedback", session_id=name, rating="bad", comment="No help")


@pytest.mark.usefixtures("rated")
def test_picked_rows_stay_picked_until_they_are_sent(admin, username):
    visit(admin, "conversations?rating=bad")
    admin.get_by_label("Pick Ann Lee").check()
    click(admin, "Bob Lee")
    expect_text(admin, "1 picked")
    admin.get_by_label("Pick Bob Lee").check()
    click(admin, "Send to review")
    admin.get_by_label(username("ada")).check()
    click(admin, "Send", within="dialog")
    expect_text(admin, "2 conversations are sent to review.")
    expect(admin.locator("#picked")).to_be_hidden()
    expect(admin.locator("#total")).to_have_text("2 conversations")


@pytest.mark.usefixtures("rated")
def test_on_a_phone_the_list_stays_in_view_and_a_transcript_leads_back(admin):
    admin.set_viewport_size(PHONE)
    visit(admin, "conversations")
    admin.get_by_text("Filter", exact=True).click()
    expect(admin.locator(".listed").first).to_be_in_viewport(ratio=1)
    admin.get_by_label("Rating", exact=True).select_option("bad")
    click(admin, "Apply")
    click(admin, "Ann Lee")
    expect(admin.get_by_role("link", name="Grade", exact=True)).to_be_in_viewport()
    admin.locator(".way-back").click()
    expect(admin.locator("#total")).to_have_text("2 conversations")


def test_a_reply_is_rated_in_the_playground(playground):
    reply = say(playground, "Hello")
    reply.get_by_role("button", name="Bad").dblclick()
    click(playground, "Add a comment")
    playground.get_by_label("Comment", exact=True).fill("Too cold")
    click(playground, "Save", within="dialog")
    expect_text(playground, "Too cold")
    expect(reply.get_by_role("button", name="Bad", pressed=True)).to_be_visible()
