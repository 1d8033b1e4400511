"""What people do on the dashboard's pages."""

from playwright.sync_api import expect

PASSWORD = "correct horse"


def visit(page, address):
    """Opens an address, which may be relative to the test's project."""
    page.goto(address)
    # A screen may load itself again, for the viewer's time zone.
    page.wait_for_load_state()


def click(page, name, *, within=None, exact=False):
    """Clicks the first link or button of that name. `within` is a CSS selector."""
    scope = page.locator(within) if within else page
    links = scope.get_by_role("link", name=name, exact=exact)
    buttons = scope.get_by_role("button", name=name, exact=exact)
    links.or_(buttons).first.click()


def open_menu(page, label):
    page.get_by_label(label, exact=True).click()


def expect_text(page, text):
    expect(page.get_by_text(text)).to_be_visible()


def ready_for_a_verdict(page):
    """Review takes no verdict in the moment after the last one."""
    page.wait_for_load_state()
    expect(page.locator("button[name=verdict]").first).to_be_enabled()


def create_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("navigation", name="Screens")).to_be_visible()
    page.wait_for_load_state()


def sign_in(page, name):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def message_box(page):
    return page.get_by_label("Message", exact=True)


def bubbles(page):
    """The text of each message in the playground."""
    return page.locator("#turns article .said")


def send(page, text):
    """Sends a message in the playground, without waiting for its reply."""
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    message_box(page).fill(text)
    message_box(page).press("Enter")


def say(page, text):
    """Sends a message in the playground, and returns its reply."""
    stored = page.locator("#turns article.assistant[id]")
    message_box(page).fill(text)
    page.wait_for_load_state()
    # Only now, since the playground may still have been loading.
    before = stored.count()
    page.keyboard.press("Enter")
    expect(stored).to_have_count(before + 1)
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    return stored.last


def choose_history_backend(page, backend):
    with page.expect_navigation():
        page.get_by_label("History backend").select_option(backend)
