import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import save_user
from memoryhub.core.errors import Conflict
from tests.dashboard.pages import form_in


@pytest.fixture
def ann(actor):
    return save_user(actor, "ann", name="Ann", email="ann@example.com")[0]


@pytest.fixture
def form(ann, signed_in):
    page = signed_in("support").get(f"/p/default/users/{ann.pk}/edit")
    return form_in(page, "version")


def profile():
    return EndUser.objects.values_list("name", "email").get()


def test_the_later_of_two_edits_is_a_conflict(api, form):
    api.post("users", user_id="ann", email="new@example.com")

    page = form.send(name="Ann Lee")

    assert "while you were editing" in page.text
    assert profile() == ("Ann", "new@example.com")


def test_saving_after_a_conflict_keeps_both_peoples_changes(api, form):
    api.post("users", user_id="ann", email="new@example.com")

    form_in(form.send(name="Ann Lee"), "version").send()

    assert profile() == ("Ann Lee", "new@example.com")


def test_a_chat_meanwhile_is_no_conflict(api, form):
    api.chat("My name is Annie")

    form.send(name="Ann Lee")

    assert profile() == ("Ann Lee", "ann@example.com")


def test_a_form_without_a_version_still_saves(form):
    form.client.post(form.action, {"name": "Ann Lee", "email": ""})

    assert profile() == ("Ann Lee", "")


def test_the_version_is_checked_under_the_lock(actor, ann):
    save_user(actor, "ann", name="Anne")

    with pytest.raises(Conflict):
        save_user(actor, "ann", name="Annie", expected_version=ann.version)


def test_saving_the_same_profile_makes_no_new_version(actor, ann):
    assert save_user(actor, "ann", name="Ann")[0].version == ann.version
