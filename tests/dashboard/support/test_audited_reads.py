"""Looking at a user's data leaves an audit entry."""

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Message, Session
from memoryhub.memories.models import Memory
from tests.clients import assistant, content_of, user

P = "/p/default"


@pytest.fixture
def after_reading(api, admin):
    api.append(
        "quokka", user("I keep a quokka"), assistant("A quokka!"), user_id="quokka"
    )
    pages = [
        "search?q=keep a quokka&all=1",
        "conversations",
        f"conversations/{Session.objects.get().pk}",
        f"users/{EndUser.objects.get().pk}/export",
        f"memories/{Memory.objects.get().public_id}",
        f"messages/{Message.objects.last().public_id}/why",
    ]
    for page in pages:
        admin.get(f"{P}/{page}")


def test_each_read_is_in_the_users_trail(api, after_reading):
    entries = api.all("audit?user_id=quokka&actor=default-admin")[::-1]
    assert [entry["action"] for entry in entries] == [
        "search",
        "session.list",
        "session.view",
        "user.export",
        "memory.view",
        "reply.view",
    ]


def test_the_entries_hold_no_content(admin, after_reading):
    assert "quokka" not in str(list(AuditEntry.objects.values()))
    assert "quokka" not in content_of(admin.get(f"{P}/audit/export"))
