"""Every screen, full of sample data, is accessible and fits a phone."""

import os
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.browser.pages import click, create_account, expect_text, open_menu, say

ADDRESSES = """
    . search?q=frame&all=1 conversations users memories review review?only=flags
    review?only=facts review/reviewers review/send
    settings/checklist
    privacy privacy/retention privacy/masking audit agents scenarios
    settings settings/models settings/staff settings/data settings/status
    settings/webhooks
    quality quality?by=version quality/cost settings/prices
    memories/new /password /nothing
""".split()
DESKTOP = 1440
PHONE = 390
VIEWS = [("light", DESKTOP), ("dark", DESKTOP), ("light", PHONE)]
# The dark scheme changes only colours, so the other rules would find the same again.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
# Only the findings leave the page, since axe's whole report is slow to copy.
FIND_SERIOUS_FAULTS = """async options => {
    const {violations} = await axe.run(options);
    return violations
        .filter(violation => ["serious", "critical"].includes(violation.impact))
        .map(violation => [violation.id, violation.nodes[0].html]);
}"""


@pytest.fixture
def project_name():
    return "sample"


@pytest.fixture
def owner(hub, new_page):
    """The first admin, who came by the link in the log and loaded the sample data."""
    page = new_page()
    link = next(word for word in hub.log.read_text().split() if "/welcome/" in word)
    create_account(page, link, "ada")
    page.get_by_role("button", name="Load sample data").click(timeout=120_000)
    expect_text(page, "its own project")
    return page


def tour(page):
    """Leaves the page on each screen in turn, and names it."""
    for address in ADDRESSES:
        page.goto(address)
        yield address
    page.goto("search?q=Where is order 88213")
    yield "conversation"
    page.goto("search?q=for the winter bike")
    click(page, "Why this reply", within=".message.target + .message")
    yield "why"
    why = page.url
    click(page, "Open", within="#used")
    yield "memory"
    click(page, "Correct")
    expect(page.get_by_role("dialog")).to_be_visible()
    yield "dialog"
    page.goto("search?q=I already told you that I'm vegan")
    click(page, "What was forgotten?")
    yield "forgot"
    page.goto("search?q=maya@example.com")
    yield "user"
    open_menu(page, "More actions")
    click(page, "Relearn")
    click(page, "Preview")
    expect(page.get_by_role("button", name="Apply")).to_be_visible(timeout=60_000)
    yield "relearn"
    click(page, "Cancel")
    open_menu(page, "More actions")
    click(page, "Erase this user")
    yield "erasure"
    page.goto(f"{why.removesuffix('why')}fork")
    click(page, "Hand over")
    say(page, "I've moved to York. What is my frame size?")
    yield "playground"
    state = page.url.partition("?")[2]
    page.goto(f"recall?{state}&query=Where do I live?&expected=Leeds")
    yield "recall"
    page.goto(f"compare?{state}")
    click(page, "Run both")
    expect(page.locator(".result").first).to_be_visible()
    yield "compare"
    page.goto(f"scenarios/new?{state}")
    yield "new-scenario"
    page.get_by_label("Name", exact=True).fill("Frame size")
    page.get_by_label("Reply contains").last.fill("52")
    click(page, "Save scenario")
    click(page, "Run", exact=True)
    expect_text(page, "Failed on version")
    yield "scenario"
    click(page, "shop-support")
    yield "agent"
    page.context.clear_cookies()
    page.goto("/")
    yield "sign-in"


def accessibility_faults(page, scheme):
    options = {"resultTypes": ["violations"], "selectors": False}
    if scheme == "dark":
        options["runOnly"] = COLOUR_RULES
    return page.evaluate(FIND_SERIOUS_FAULTS, options)


def faults_in_view(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    faults = []
    if page.evaluate("document.documentElement.scrollWidth") > width:
        faults.append("overflows")
    if width == DESKTOP:
        faults += accessibility_faults(page, scheme)
    return faults


def test_no_screen_has_a_serious_accessibility_fault_or_overflows_a_phone(owner):
    """With SCREENSHOTS set to a folder, it also saves a picture of each."""
    pictures = os.environ.get("SCREENSHOTS")
    owner.add_init_script(AXE_SCRIPT)
    faults = {}
    for number, screen in enumerate(tour(owner)):
        owner.wait_for_load_state()
        for scheme, width in VIEWS:
            if found := faults_in_view(owner, scheme, width):
                faults[screen, scheme, width] = found
            if pictures:
                name = f"{scheme}-{width}-{number:02}.png"
                owner.screenshot(path=Path(pictures, name))
        owner.set_viewport_size({"width": DESKTOP, "height": 900})
    assert faults == {}
