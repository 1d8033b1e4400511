"""The Django admin changes rows through the functions that the other screens call."""

import pytest
from django.urls import reverse

from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Message, Session
from memoryhub.memories.models import Memory


@pytest.fixture(autouse=True)
def conversation(api):
    api.chat("My frame size is 58", session_id="s")


def edit_memory(client, content):
    """Saves a text over version 1 of the memory."""
    form = {
        "content": content,
        "tags": "[]",
        "metadata": "{}",
        "read_mode": "tool_calling",
        "access": "read_write",
        "status": "active",
        "expected_version": 1,
    }
    address = reverse("admin:memories_memory_change", args=[Memory.objects.get().pk])
    return client.post(address, form)


def audited_actions():
    entries = AuditEntry.objects.filter(actor_name="default-support")
    return set(entries.values_list("action", flat=True))


def test_an_edited_memory_is_recalled_by_its_new_text(api, support):
    edit_memory(support, "My frame size is 52")
    assert api.search("frame size") == ["My frame size is 52"]
    assert "memory.edit" in audited_actions()


def test_an_edit_of_an_old_version_is_a_conflict(api, support):
    edit_memory(support, "My frame size is 52")
    assert "while you were editing" in edit_memory(support, "Stale").text
    assert api.search("frame size") == ["My frame size is 52"]
    assert "memory.view" in audited_actions()


def test_an_edited_message_reaches_the_history(api, support):
    message = Message.objects.get(seq=2)
    address = reverse("admin:conversations_message_change", args=[message.pk])
    support.post(address, {"content": "Edited", "metadata": "{}"})
    assert api.history("s")[1]["content"] == "Edited"
    assert "message.edit" in audited_actions()


def test_a_deleted_session_takes_its_facts_along(api, support):
    edit_memory(support, "My frame size is 52")
    session = Session.objects.get()
    address = reverse("admin:conversations_session_delete", args=[session.pk])
    support.post(address, {"post": "yes"})
    assert api.facts() == []
    assert "session.delete" in audited_actions()
