"""Days are counted in the viewer's time zone."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from tests.browser.pages import expect_text, sign_in, visit


def far_zone():
    """Returns a zone whose date isn't UTC's just now, and its audit log of today."""
    now = datetime.now(UTC)
    name = "Pacific/Kiritimati" if now.hour >= 11 else "Etc/GMT+12"
    today = now.astimezone(ZoneInfo(name)).date()
    return name, f"audit?since={today}&until={today}"


def test_the_first_screen_after_signing_in_is_in_the_viewers_zone(
    join, new_page, username
):
    join("admin", "ada")
    zone, todays_log = far_zone()
    page = new_page(timezone_id=zone)

    page.goto(todays_log)
    sign_in(page, username("ada"))

    expect_text(page, "Joined the staff")


def test_a_screen_follows_the_viewer_to_another_zone(admin, new_page):
    visit(admin, ".")
    zone, todays_log = far_zone()
    page = new_page(timezone_id=zone, storage_state=admin.context.storage_state())

    page.goto(todays_log, wait_until="commit")

    expect_text(page, "Joined the staff")
