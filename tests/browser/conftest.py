import pytest
from playwright.sync_api import expect, sync_playwright

from scripts.services import chromium_program
from tests.conftest import need

expect.set_options(timeout=20_000)


# Not for the whole session: Playwright keeps an event loop running in this thread,
# and neither Django's ORM nor `asyncio.run` works beside one.
@pytest.fixture(scope="package")
def browser():
    program = need(chromium_program(), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def new_page(hub, browser):
    """Makes pages, each as another person's browser.

    A script error, or a request to anywhere else, fails the test.
    """
    problems = []

    def watch_console(message):
        is_from_htmx = "htmx" in message.text.lower() + str(message.location)
        is_failed_request = "Failed to load resource" in message.text
        if message.type == "error" and not is_from_htmx and not is_failed_request:
            problems.append(message.text)

    def watch_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:")):
            problems.append(request.url)

    def make(**options):
        context = browser.new_context(
            base_url=hub.url, viewport={"width": 1440, "height": 900}, **options
        )
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", watch_console)
        page.on("request", watch_request)
        return page

    yield make
    for context in browser.contexts:
        context.close()
    assert problems == []


def create_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    for field in page.get_by_label("Password").all():
        field.fill("correct horse")
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("navigation", name="Screens")).to_be_visible()
    page.wait_for_load_state()
    return page


@pytest.fixture
def admin(hub, new_page):
    link = next(word for word in hub.log.read_text().split() if "/welcome/" in word)
    return create_account(new_page(), link, "ada")


@pytest.fixture
def invite(admin, new_page):
    def join(role, name):
        admin.goto("/p/default/settings/staff")
        admin.get_by_label(f"{role}:").check()
        admin.get_by_role("button", name="Create invitation link").click()
        return create_account(
            new_page(), admin.locator("#invitation pre").inner_text(), name
        )

    return join


def click(page, name, *, within=None, exact=False):
    scope = page.locator(within) if isinstance(within, str) else within or page
    scope.get_by_role("link", name=name, exact=exact).or_(
        scope.get_by_role("button", name=name, exact=exact)
    ).first.click()


def open_menu(page, label):
    page.get_by_label(label, exact=True).click()


def say(page, text):
    """Sends a message in the playground, and returns its reply."""
    stored = page.locator("#turns article.assistant[id]")
    before = stored.count()
    page.get_by_label("Message", exact=True).fill(text)
    page.wait_for_load_state()
    page.keyboard.press("Enter")
    expect(stored).to_have_count(before + 1)
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    return stored.last
