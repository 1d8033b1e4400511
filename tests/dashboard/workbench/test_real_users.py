"""A developer can't reach a real user by naming them."""

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.memories.models import Memory

P = "/p/default"


@pytest.fixture
def developer(signed_in):
    return signed_in("developer")


@pytest.fixture
def ann(api):
    api.chat("I keep a quokka", session_id="real")
    return EndUser.objects.get()


@pytest.fixture(params=["user", "session"])
def naming_ann(request, ann):
    """A query that names her, or her session."""
    return {"user": f"user={ann.pk}", "session": "session=real"}[request.param]


def test_no_screen_shows_her_data(developer, naming_ann):
    for screen in ("playground", "compare", "recall", "scenarios/new"):
        page = developer.get(f"{P}/{screen}?{naming_ann}&query=keep", follow=True)
        assert "quokka" not in page.text, screen


def test_nothing_can_be_said_in_her_name(developer, naming_ann):
    response = developer.post(f"{P}/playground/send?{naming_ann}", {"message": "Hi"})
    assert response.status_code == 404


def test_she_cannot_be_made_a_test_user(developer, ann):
    developer.post(f"{P}/playground/new-user", {"user_id": "ann"})
    ann.refresh_from_db()
    assert not ann.is_test


def test_no_memory_can_be_added_for_her_a_new_user_or_everyone(developer, ann):
    developer.post(f"{P}/playground/new-user", {"user_id": "ann"})
    memory = {"content": "x", "read_mode": "tool_calling", "access": "read"}
    for user_id in ("ann", "someone-new", ""):
        developer.post(f"{P}/memories/new", {**memory, "user_id": user_id})
    assert Memory.objects.count() == 1
