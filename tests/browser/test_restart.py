"""What the playground was told outlives a restart, on each history backend."""

import re

import pytest
from django.conf import settings
from playwright.sync_api import expect

from tests.browser.pages import choose_history_backend, click, expect_text, say, visit


@pytest.fixture
def hub(new_hub, redis):
    return new_hub(REDIS_URL=redis.url, MEMORYHUB_SECRET_KEY=settings.SECRET_KEY)


def tell_a_name_as_a_new_user(page, backend):
    click(page, "New test user")
    page.get_by_label("Id", exact=True).fill(f"on-{backend}")
    click(page, "Create", within="dialog")
    expect_text(page, f"As on-{backend}")
    choose_history_backend(page, backend)
    say(page, "My name is Alice")
    expect(page.locator("#learned")).to_contain_text("My name is Alice")
    source = re.compile(rf"History from\s*{backend}")
    expect(page.locator("#inspector")).to_contain_text(source)


def test_a_name_outlives_a_restart_on_each_backend(hub, admin):
    visit(admin, ".")
    click(admin, "Open the playground")
    sessions = []
    for backend in ("database", "redis", "memory"):
        tell_a_name_as_a_new_user(admin, backend)
        sessions.append(admin.url)

    hub.stop()
    hub.start()

    for session in sessions:
        visit(admin, session)
        expect(admin.locator("#turns")).to_contain_text("My name is Alice")
        click(admin, "New session, same user")
        expect_text(admin, "A new session, with an empty history")
        expect(say(admin, "What's my name?")).to_contain_text("Alice")
        expect(admin.locator("#recalled")).to_contain_text("My name is Alice")
