"""Users' text stays text, on every screen and in exports."""

import csv
import io

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.conversations import review
from memoryhub.conversations.models import Session
from tests.clients import content_of, tool_call, tool_result, user

P = "/p/default"
HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(1)> "
    "![i](http://e.example/i.png) [l](javascript:alert(1))"
)
LIVE_MARKUP = ["<script>alert", "<img src=x", '<img src="http', 'href="javascript']


@pytest.fixture
def pages(api, actor):
    """The screens that show a user whose every field is markup."""
    name = "<img src=x onerror=alert(1)>"
    api.post(
        "users", user_id=name, name=HOSTILE, email=HOSTILE, metadata={HOSTILE: HOSTILE}
    )
    memory = api.remember(HOSTILE, name, tags=[name], description=HOSTILE)
    api.append(
        name,
        user(HOSTILE, name=HOSTILE),
        tool_call(name=HOSTILE),
        tool_result(HOSTILE),
        user_id=name,
    )
    reply = api.chat(HOSTILE, name, session_id=name)
    api.patch(f"memories/{memory['id']}", content=f"{HOSTILE} 2", reason=HOSTILE)
    session, person = Session.objects.get(), EndUser.objects.get()
    review.add_note(actor, session, HOSTILE)
    review.raise_flag(actor, session, reason=HOSTILE)
    return [
        "conversations",
        f"conversations/{session.pk}?at=1&mark={HOSTILE}",
        f"conversations/{session.pk}?q={HOSTILE}&metadata=a={HOSTILE}",
        f"messages/{reply['message_id']}/why",
        "users",
        f"users/{person.pk}",
        f"users/{person.pk}/erase",
        f"users/{person.pk}/export?format=html",
        "memories",
        f"memories/{memory['id']}",
        "review",
        "search?q=alert&all=1",
    ]


def test_users_text_stays_text_on_every_screen(admin, pages):
    for page in pages:
        response = admin.get(f"{P}/{page}")
        html = content_of(response)
        assert "&lt;img" in html, page
        for markup in LIVE_MARKUP:
            assert markup not in html, page
        assert "default-src 'self'" in response["Content-Security-Policy"], page


def test_exported_cells_cannot_run_as_formulas(api, admin):
    api.append(
        "=cmd",
        user("=1+1"),
        user("\t@SUM(A1)"),
        user(" -2+3"),
        user("plain;=1"),
        user_id="+user",
    )
    text = content_of(admin.get(f"{P}/conversations/export?format=csv"))
    rows = list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))
    assert [row["content"] for row in rows] == [
        "'=1+1",
        "'\t@SUM(A1)",
        "' -2+3",
        "plain;=1",
    ]
    assert (rows[0]["session_id"], rows[0]["user_id"]) == ("'=cmd", "'+user")
