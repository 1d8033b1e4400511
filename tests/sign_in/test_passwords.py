"""Passwords: their audit, their resets, and turning them off."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from memoryhub.accounts import staff
from memoryhub.accounts.models import Identity, Membership
from memoryhub.accounts.projects import ensure_project
from memoryhub.audit.models import AuditEntry
from tests.dashboard.pages import form_in

RIGHT = {"username": "bob", "password": "a long password"}
NEW = {"new_password1": "correct horse", "new_password2": "correct horse"}


@pytest.fixture
def ada(signed_in):
    return signed_in("admin", name="ada")


@pytest.fixture
def bob(signed_in):
    return signed_in("support", name="bob")


def person(name):
    return User.objects.get(username=name)


def join_other(name, role):
    project = ensure_project("other")
    Membership.objects.create(project=project, staff=person(name), roles=[role])


def ask_for_reset(admin):
    membership = Membership.objects.get(staff__username="bob", project__name="default")
    return admin.post(f"/p/default/settings/staff/{membership.pk}/reset")


def reset_link(admin):
    return re.search(r"/welcome/[\w-]+", ask_for_reset(admin).text)[0]


def test_sign_ins_and_failures_are_audited_in_each_project(bob, api_for):
    join_other("bob", "viewer")
    Client().post("/sign-in", RIGHT | {"password": "wrong"})
    Client().post("/sign-in", RIGHT)
    for project in ("default", "other"):
        entries = api_for(project=project).all("audit?actor=bob")
        actions = [entry["action"] for entry in entries]
        assert actions == ["staff.sign_in", "staff.sign_in_failed"]


def test_a_password_in_the_name_field_is_stored_nowhere(bob):
    Client().post("/sign-in", {"username": "hunter2-quokka", "password": "bob"})
    assert AuditEntry.objects.get().action == "staff.sign_in_failed"
    assert AccessAttempt.objects.exists()
    stored = [*AuditEntry.objects.values(), *AccessAttempt.objects.values()]
    assert "quokka" not in str(stored)


def test_a_session_ends_on_time_however_it_is_used(bob, settings):
    settings.SESSION_COOKIE_AGE = 3600
    client = Client()
    client.post("/sign-in", RIGHT)
    stored = Session.objects.filter(pk=client.session.session_key)
    end = stored.get().expire_date
    assert timedelta(minutes=59) < end - timezone.now() <= timedelta(hours=1)
    client.get("/p/default/users")
    assert stored.get().expire_date == end


def test_a_reset_sets_the_password_once_and_ends_other_sessions(ada, bob):
    link = reset_link(ada)
    assert Client().post(link, NEW).status_code == 302
    assert person("bob").check_password("correct horse")
    assert bob.get("/p/default/users").status_code == 302
    assert Client().get(link).status_code == 404


def test_a_reset_link_signs_nobody_in_without_a_new_password(ada, bob):
    client = Client()
    client.post(reset_link(ada))
    assert client.get("/p/default/users").status_code == 302


def test_a_new_reset_link_ends_the_earlier_one(ada, bob):
    first = reset_link(ada)
    reset_link(ada)
    assert Client().get(first).status_code == 404


OBSTACLES = {
    "another project": lambda: join_other("bob", "viewer"),
    "a higher role elsewhere": lambda: (
        join_other("bob", "admin"),
        join_other("ada", "viewer"),
    ),
    "superuser": lambda: User.objects.filter(username="bob").update(is_superuser=True),
    "single sign-on": lambda: Identity.objects.create(staff=person("bob")),
    "no longer an admin": lambda: person("ada").memberships.update(roles=["support"]),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_reset_is_refused_and_an_earlier_link_ends(ada, bob, obstacle):
    link = reset_link(ada)
    OBSTACLES[obstacle]()
    assert ask_for_reset(ada).status_code == 403
    assert Client().post(link, NEW).status_code == 404


def test_the_same_access_elsewhere_is_no_obstacle(ada, bob):
    join_other("bob", "viewer")
    join_other("ada", "viewer")
    assert Client().get(reset_link(ada)).status_code == 200


def test_with_passwords_off_no_page_takes_or_sets_one(ada, bob, actor, passwords_off):
    invitation = f"/welcome/{staff.invite(actor, roles=['viewer'])}"
    assert Client().post("/sign-in", RIGHT).status_code == 403
    assert ask_for_reset(ada).status_code == 403
    for address in ("/password", "/admin/password_change/"):
        change = {"old_password": RIGHT["password"], **NEW}
        assert bob.post(address, change, follow=True).status_code == 403
    new_account = {"password1": "correct horse", "password2": "correct horse"}
    Client().post(invitation, {"username": "eve", **new_account})
    assert User.objects.count() == 2
    for address in ("/sign-in", "/admin/login/", invitation):
        assert 'type="password"' not in Client().get(address, follow=True).text


def test_with_passwords_off_a_login_link_works(bob, passwords_off):
    client = Client()
    client.post(f"/welcome/{staff.login_token('bob')}")
    assert client.get("/p/default/users").status_code == 200


def test_with_passwords_off_an_invitation_needs_an_address(ada, passwords_off):
    form = form_in(ada.get("/p/default/settings/staff"), "email")
    assert "/welcome/" not in form.send(roles="viewer").text
    assert "/welcome/" in form.send(roles="viewer", email="sam@example.com").text
