"""Signing in, and accepting an invitation."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from memoryhub.accounts import staff
from memoryhub.accounts.models import Membership

PASSWORDS = {"password1": "correct horse", "password2": "correct horse"}


@pytest.fixture
def invitation(actor):
    return f"/welcome/{staff.invite(actor, roles=['support'])}"


def accept(invitation, username):
    return Client().post(invitation, {"username": username, **PASSWORDS})


def test_signing_in_is_throttled(signed_in):
    signed_in("viewer", name="vic")
    client = Client()
    for _ in range(5):
        client.post("/sign-in", {"username": "vic", "password": "wrong"})
    right = {"username": "vic", "password": "a long password"}
    assert client.post("/sign-in", right).status_code == 429


def test_a_look_does_not_spend_an_invitation(invitation):
    assert Client().get(invitation).status_code == 200
    assert accept(invitation, "sam").status_code == 302


def test_an_invitation_works_once(invitation):
    accept(invitation, "sam")
    assert accept(invitation, "other").status_code == 404
    assert User.objects.count() == 1


def test_an_invitation_gives_only_its_roles(invitation):
    accept(invitation, "sam")
    assert Membership.objects.get().roles == ["support"]
    assert not User.objects.get().is_superuser
