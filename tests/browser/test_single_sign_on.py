"""Single sign-on with passwords off, against a real provider."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import click, expect_text, visit
from tests.sign_in.provider import Provider


@pytest.fixture
def provider():
    with Provider() as server:
        server.knows("ada", "ada@example.com")
        server.knows("sam", "sam@example.com")
        yield server


@pytest.fixture
def hub(new_hub, provider):
    return new_hub(MEMORYHUB_PASSWORDS="off", **provider.settings)


@pytest.fixture
def project_name():
    return "default"


def sign_in_as(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    click(page, "Authorize")


def expect_dashboard(page):
    expect(page.get_by_role("navigation", name="Screens")).to_be_visible()
    page.wait_for_load_state()


def test_the_first_admin_invites_a_colleague_who_then_gets_in(hub, new_page):
    colleague = new_page()
    colleague.goto("users")
    click(colleague, "Continue with single sign-on")
    sign_in_as(colleague, "sam")
    expect_text(colleague, "sam@example.com is not invited")

    admin = new_page()
    admin.goto(hub.run("login_link").stdout.strip())
    click(admin, "Continue with single sign-on")
    sign_in_as(admin, "ada")
    expect_dashboard(admin)
    visit(admin, "settings/staff")
    admin.get_by_label("E-mail address").fill("sam@example.com")
    admin.get_by_label("Support:").check()
    click(admin, "Create invitation link")
    expect_text(admin, "can now use single sign-on")

    colleague.goto("users")
    click(colleague, "Continue with single sign-on")
    sign_in_as(colleague, "sam")
    expect(colleague).to_have_url(f"{hub.url}/p/default/users")
