import os
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.conftest import click, open_menu, say

pytestmark = pytest.mark.browser

LISTS = """. search?q=frame&all=1 conversations users memories review review?skip=1 review?skip=2 privacy privacy/retention
    privacy/masking audit agents scenarios settings settings/models settings/staff settings/data settings/status
    memories/new /password /nothing"""
VIEWS = [("light", 1440), ("dark", 1440), ("light", 390)]


def tour(page):
    """Leaves the page on each screen in turn, and names it."""
    for address in LISTS.split():
        page.goto(address if address.startswith("/") else f"/p/sample/{address}")
        yield address
    page.goto("/p/sample/search?q=Where is order 88213")
    yield "conversation"
    page.goto("/p/sample/search?q=for the winter bike")
    click(page, "Why this reply", within=".message.target + .message")
    yield "why"
    why = page.url
    click(page, "Open", within="#used")
    yield "memory"
    click(page, "Correct")
    expect(page.get_by_role("dialog")).to_be_visible()
    yield "dialog"
    page.goto("/p/sample/search?q=maya@example.com")
    yield "user"
    open_menu(page, "More actions")
    click(page, "Erase this user")
    yield "erasure"
    page.goto(f"{why.removesuffix('why')}fork")
    click(page, "Hand over")
    say(page, "I've moved to York. What is my frame size?")
    yield "playground"
    state = page.url.partition("?")[2]
    page.goto(f"/p/sample/recall?{state}&query=Where do I live?&expected=Leeds")
    yield "recall"
    page.goto(f"/p/sample/compare?{state}")
    click(page, "Run both")
    expect(page.locator(".result").first).to_be_visible()
    yield "compare"
    page.goto(f"/p/sample/scenarios/new?{state}")
    yield "new-scenario"
    page.get_by_label("Name", exact=True).fill("Frame size")
    page.get_by_label("Reply contains").last.fill("52")
    click(page, "Save scenario")
    click(page, "Run", exact=True)
    expect(page.get_by_text("Failed on version")).to_be_visible()
    yield "scenario"
    click(page, "shop-support")
    yield "agent"
    page.context.clear_cookies()
    page.goto("/")
    yield "sign-in"


def test_no_screen_has_a_serious_accessibility_fault_or_overflows_a_phone(admin):
    """With SCREENSHOTS set to a folder, it also saves a picture of each."""
    click(admin, "Load sample data")
    expect(admin.get_by_text("its own project")).to_be_visible()
    faults = []
    for number, name in enumerate(tour(admin)):
        admin.wait_for_load_state()
        for scheme, width in VIEWS:
            admin.emulate_media(color_scheme=scheme)
            admin.set_viewport_size({"width": width, "height": 900})
            if folder := os.environ.get("SCREENSHOTS"):
                admin.screenshot(path=Path(folder, f"{scheme}-{width}-{number:02}.png"))
            if admin.evaluate("document.documentElement.scrollWidth") > width:
                faults.append((name, width, "overflows"))
            violations = Axe().run(admin).response["violations"] if width > 400 else []
            faults += [
                (name, scheme, v["id"], v["nodes"][0]["html"])
                for v in violations
                if v["impact"] in ("serious", "critical")
            ]
        admin.set_viewport_size({"width": 1440, "height": 900})
    assert faults == []
