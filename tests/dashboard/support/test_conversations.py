"""The list of conversations, and a transcript."""

import pytest

from memoryhub.conversations import review
from memoryhub.conversations.models import Session
from tests.clients import user

P = "/p/default"


@pytest.fixture
def old_and_new(api, actor):
    """Ann's conversation from 2024, and a flagged one of Bob's from today."""
    api.post("users", user_id="ann", email="Ann@example.com")
    api.append("old", user("Hi", created_at="2024-03-01T23:30:00Z"))
    api.append("new", user("Hi"), user_id="bob")
    review.raise_flag(actor, Session.objects.get(external_id="new"))


@pytest.mark.parametrize(
    ("query", "listed"),
    [
        ("user=ann@example.com", ["old"]),
        ("flag=open", ["new"]),
        ("since=2024-03-02&until=2024-03-02", ["old"]),
        ("backend=redis", []),
    ],
)
def test_a_filter_narrows_the_list(admin, old_and_new, query, listed):
    admin.cookies["memoryhub-zone"] = "Asia%2FTokyo"
    page = admin.get(f"{P}/conversations?{query}").context["page"]
    assert [row.external_id for row in page.rows] == listed


def test_a_purge_covers_only_the_filter(api, admin, old_and_new):
    admin.post(f"{P}/conversations/purge?user=bob", {"newest": 10**9})
    assert [row["session_id"] for row in api.all("sessions")] == ["old"]


def test_a_long_session_opens_at_the_linked_message_with_a_fixed_stretch(api, admin):
    lines = [user(f"Line {number}") for number in range(1, 301)]
    api.append("long", *lines, user_id=None, wait=False)

    html = admin.get(f"{P}/search", {"q": '"Line 173"'}, follow=True).text

    assert 'class="message user target" id="message-173"' in " ".join(html.split())
    assert html.count("<article") == 100
