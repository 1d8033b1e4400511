"""What an admin sets up: colleagues, a model, a key, and data to import."""

import subprocess

from playwright.sync_api import expect

from scripts.services import wait_for
from tests.browser.pages import click, create_account, expect_text, say, visit

TICKETS = "Customer;Ticket;Speaker;Message\nann;7;Ann;I keep bees\nann;7;Tim;Lovely\n"


def test_an_invitation_link_lets_a_colleague_in(admin, new_page, username):
    visit(admin, "settings/staff")
    admin.get_by_label("Support:").check()
    click(admin, "Create invitation link")
    link = admin.locator("#invitation pre").inner_text()
    colleague = new_page()
    create_account(colleague, link, username("sam"))
    expect(colleague.get_by_role("link", name="Review", exact=True)).to_be_visible()


def test_a_connected_model_is_tested_and_then_answers(admin, model_server):
    visit(admin, "settings/models")
    click(admin, "Ollama")
    admin.get_by_label("Address").fill(model_server.url)
    click(admin, "List the server's models")
    expect_text(admin, "The server lists 2 models")
    admin.get_by_label("Model", exact=True).fill("scripted")
    admin.get_by_label("Use it for every agent").check()
    click(admin, "Save", within="dialog")
    click(admin, "Test", exact=True)
    expect_text(admin, "It works")

    model_server.will("At your service")
    click(admin, "Playground")
    expect(say(admin, "Hello")).to_contain_text("At your service")


def test_the_request_that_comes_with_a_new_key_runs(admin):
    visit(admin, "settings")
    admin.get_by_label("Name").fill("my app")
    click(admin, "Create key")
    assert admin.locator("#new-key pre").inner_text().startswith("mh_")
    command = admin.locator("#first-request pre").inner_text()
    assert "Alice" in subprocess.check_output(command, shell=True, text=True)


def test_an_upload_asks_what_it_cannot_tell_previews_and_imports(
    hub, remote, admin, tmp_path
):
    (tmp_path / "tickets.csv").write_text(TICKETS)
    visit(admin, "settings/data")
    admin.get_by_label("File").set_input_files(tmp_path / "tickets.csv")
    click(admin, "Upload and preview")
    admin.get_by_label("Tim").check()
    click(admin, "Preview again")
    expect_text(admin, "Would be added")
    assert remote.all("sessions") == []
    click(admin, "Import as previewed")
    expect_text(admin, "Added, read as CSV")
    assert [row["role"] for row in remote.transcript("7")] == ["user", "assistant"]
    wait_for(lambda: not any((hub.home / "uploads").iterdir()), "the file to go")
