from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect


def far_zone():
    """A zone whose date isn't UTC's just now, and that date."""
    now = datetime.now(UTC)
    name = "Pacific/Kiritimati" if now.hour >= 11 else "Etc/GMT+12"
    return name, now.astimezone(ZoneInfo(name)).date()


def test_the_first_screen_after_signing_in_is_in_the_viewers_zone(admin, new_page):
    zone, today = far_zone()
    page = new_page(timezone_id=zone)

    page.goto(f"/p/default/audit?since={today}&until={today}")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("correct horse")
    page.get_by_role("button", name="Sign in").click()

    expect(page.get_by_text("Joined the staff")).to_be_visible()


def test_a_screen_follows_the_viewer_to_another_zone(admin, new_page):
    zone, today = far_zone()
    page = new_page(timezone_id=zone, storage_state=admin.context.storage_state())

    page.goto(f"/p/default/audit?since={today}&until={today}", wait_until="commit")

    expect(page.get_by_text("Joined the staff")).to_be_visible()
