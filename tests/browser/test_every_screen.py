import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.conftest import click, open_menu, say

ADDRESSES = """
    . search?q=frame&all=1 conversations users memories review review?skip=1
    review?skip=2 privacy privacy/retention privacy/masking audit agents scenarios
    settings settings/models settings/staff settings/data settings/status
    memories/new /password /nothing
""".split()
DESKTOP, PHONE = 1440, 390
VIEWS = [("light", DESKTOP), ("dark", DESKTOP), ("light", PHONE)]
# The dark scheme changes only colours, so the other rules would find the same again.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]


def tour(page):
    """Leaves the page on each screen in turn, and names it."""
    for address in ADDRESSES:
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


def accessibility_faults(page, scheme):
    options = {"resultTypes": ["violations"]}
    if scheme == "dark":
        options["runOnly"] = COLOUR_RULES
    violations = Axe().run(page, options=options).response["violations"]
    return [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


def faults_in_view(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    faults = []
    if page.evaluate("document.documentElement.scrollWidth") > width:
        faults.append("overflows")
    if width == DESKTOP:
        faults += accessibility_faults(page, scheme)
    return faults


def test_no_screen_has_a_serious_accessibility_fault_or_overflows_a_phone(admin):
    """With SCREENSHOTS set to a folder, it also saves a picture of each."""
    click(admin, "Load sample data")
    expect(admin.get_by_text("its own project")).to_be_visible()
    faults = {}
    for number, name in enumerate(tour(admin)):
        admin.wait_for_load_state()
        for scheme, width in VIEWS:
            if found := faults_in_view(admin, scheme, width):
                faults[name, scheme, width] = found
            if folder := os.environ.get("SCREENSHOTS"):
                admin.screenshot(path=Path(folder, f"{scheme}-{width}-{number:02}.png"))
        admin.set_viewport_size({"width": DESKTOP, "height": 900})
    assert faults == {}
