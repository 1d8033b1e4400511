import pytest
from playwright.sync_api import expect

from scripts.services import wait_for
from tests.browser.conftest import click, open_menu
from tests.clients import assistant, user

pytestmark = pytest.mark.browser


def own_model_turn(api, session_id, said, reply):
    api.append(session_id, user(said))
    api.append(
        session_id,
        assistant(reply, context_id=api.post("context", session_id=session_id)["id"]),
    )


def test_from_a_complaint_to_the_cause_the_fix_and_the_record(remote, admin, invite):
    remote.post("users", user_id="ann", name="Ann Archer", email="ann@example.com")
    remote.chat("Hello. My frame size is 58.", session_id="first")
    remote.chat("What is my frame size?", session_id="second")
    own_model_turn(
        remote,
        "third",
        "Which frame size should I order for the winter bike?",
        "Order the 58.",
    )
    remote.chat("I think I'm allergic to latex")
    page = invite("Support", "sam")

    def search(text):
        # A page shows before the script that reads its keys has run.
        page.wait_for_load_state()
        page.keyboard.press("/")
        page.keyboard.type(text)
        page.keyboard.press("Enter")

    search("ANN@example.com")
    expect(page.get_by_role("heading", name="Ann Archer")).to_be_visible()
    search("“order for the winter bike”")
    expect(page.locator(".message.target mark")).to_have_text(
        "order for the winter bike"
    )
    # Three clicks, from here to the correction.
    click(page, "Why this reply")
    expect(page.locator("#prompt")).to_contain_text('"My frame size is 58"')
    expect(page.locator("#used")).to_contain_text("Learned from “My frame size is 58.”")
    why = page.url
    click(page, "Correct")
    page.get_by_label("Memory", exact=True).fill("My frame size is 52")
    page.get_by_label("Reason").fill("She mistyped it")
    click(page, "Save correction")
    expect(page.locator("#replies").get_by_text("used the earlier text")).to_have_count(
        2
    )
    expect(page.locator("ins")).to_have_text("52")
    page.goto(why)
    expect(page.locator("#used")).to_contain_text(
        "Changed since. It now reads: My frame size is 52"
    )

    search("first")
    open_menu(page, "Actions on this conversation")
    click(page, "Reprocess")
    expect(page.get_by_text("Corrections and deletions stand")).to_be_visible()
    for session_id in ("first", "second", "third", "new"):
        assert (
            remote.chat("What is my frame size?", session_id=session_id)["reply"]
            == "From what I remember: “My frame size is 52”."
        )

    click(page, "Flag", exact=True)
    page.get_by_label("What is wrong?").fill("Wrong size given")
    click(page, "Flag", within="dialog")
    expect(page.get_by_text("Flagged.")).to_be_visible()
    page.get_by_label("New note").fill("Called her back")
    click(page, "Add note")
    expect(page.get_by_text("The note is added")).to_be_visible()
    colleague = invite("Support", "kim")
    click(colleague, "Review", exact=True)
    for evidence in ("Called her back", "allergic to latex"):
        expect(colleague.get_by_label("Evidence")).to_contain_text(evidence)
        colleague.wait_for_load_state()
        colleague.keyboard.press("1")
    expect(colleague.get_by_text("The queue is clear")).to_be_visible()

    admin.goto("/p/default/audit?user=ann@example.com")
    for who, what in (
        ("sam", "Viewed reply"),
        ("sam", "Edited memory"),
        ("kim", "Flag: decide"),
    ):
        expect(
            admin.get_by_role("row").filter(has_text=who).filter(has_text=what).first
        ).to_be_visible()


def test_support_redacts_and_requests_an_erasure_and_an_admin_approves(
    remote, admin, invite
):
    remote.chat("I live at 14 Quokka Lane", session_id="s")
    page = invite("Support", "sam")
    page.goto("/p/default/search?q=s")
    open_menu(page, "Actions on message 1")
    click(page, "Redact")
    page.get_by_label("Text to remove").fill("not there")
    click(page, "Redact", within="dialog")
    expect(page.get_by_text("doesn't contain this text")).to_be_visible()
    page.get_by_label("Text to remove").fill("14 Quokka Lane")
    click(page, "Redact", within="dialog")
    expect(page.get_by_text("The text is redacted")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("Quokka")

    page.goto("/p/default/privacy?user=ann")
    click(page, "Preview erasure")
    page.get_by_label("Type the user's id").fill("ann")
    click(page, "Request erasure")
    expect(page.get_by_text("until an admin approves")).to_be_visible()
    assert remote.all("users")
    admin.goto(page.url)
    admin.get_by_label("Type the user's id").fill("ann")
    click(admin, "Approve and erase")
    expect(admin.get_by_role("heading", name="Receipt of erasure")).to_be_visible()
    click(admin, "Check again")
    expect(admin.get_by_text("Every store was checked again")).to_be_visible()
    expect(admin.get_by_text("nothing left")).to_have_count(2)
    assert remote.all("users") == []


def test_an_upload_asks_what_it_cannot_tell_previews_and_imports(
    hub, remote, admin, tmp_path
):
    (tmp_path / "tickets.csv").write_text(
        "Customer;Ticket;Speaker;Message\nann;7;Ann;I keep bees\nann;7;Tim;Lovely\n"
    )
    admin.goto("/p/default/settings/data")
    admin.get_by_label("File").set_input_files(tmp_path / "tickets.csv")
    click(admin, "Upload and preview")
    admin.get_by_label("Tim").check()
    click(admin, "Preview again")
    expect(admin.get_by_text("Would be added")).to_be_visible()
    assert remote.all("sessions") == []
    click(admin, "Import as previewed")
    expect(admin.get_by_text("Added, read as CSV")).to_be_visible()
    assert [row["role"] for row in remote.transcript("7")] == ["user", "assistant"]
    wait_for(lambda: not any((hub.home / "uploads").iterdir()), "the file to go")


def test_a_failed_request_is_visible(hub, remote, admin):
    remote.remember("I keep bees")
    admin.goto("/p/default/memories")
    hub.stop()
    click(admin, "Mute", exact=True)
    expect(admin.get_by_text("can't be reached")).to_be_visible()
