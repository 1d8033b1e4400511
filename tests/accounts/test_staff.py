from functools import partial

import pytest
from django.contrib.auth.models import User
from django.test import Client

from memoryhub.accounts import staff
from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.models import AccessLink, Membership
from memoryhub.audit.models import AuditEntry
from memoryhub.core.errors import Conflict, Forbidden, NotFound
from tests.accounts.helpers import at_once, run_data_migration
from tests.dashboard.pages import form_in

STAFF = "/p/default/settings/staff"


def acting(name):
    return staff_actors(User.objects.get(username=name))[0]


def member(name):
    return Membership.objects.get(staff__username=name)


def roles_form(client, name):
    return form_in(client.get(f"{STAFF}/{member(name).pk}"), "version")


def works(token):
    return Client().get(f"/welcome/{token}").status_code == 200


def forget_makers_and_upgrade():
    AccessLink.objects.update(made_by=None)
    run_data_migration("0004_find_invitation_makers")


@pytest.fixture
def ada(signed_in):
    return signed_in("admin", name="ada")


@pytest.fixture
def bob(signed_in):
    return signed_in("admin", name="bob")


@pytest.fixture
def bobs_link(bob):
    return staff.invite(acting("bob"), roles=["admin"])


LOSSES = {
    "removed": lambda: staff.set_roles(acting("ada"), member("bob"), []),
    "demoted": lambda: staff.set_roles(acting("ada"), member("bob"), ["support"]),
    "deactivated": lambda: User.objects.filter(username="bob").update(is_active=False),
    "deleted": lambda: User.objects.filter(username="bob").delete(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_an_invitation_ends_with_its_makers_right(ada, bobs_link, loss):
    LOSSES[loss]()

    assert not works(bobs_link)
    assert "Invited by" not in ada.get(STAFF).text


@pytest.mark.parametrize("loss", LOSSES)
def test_an_upgrade_ends_the_invitation_of_a_former_admin(ada, bobs_link, loss):
    adas_link = staff.invite(acting("ada"), roles=["admin"])
    AccessLink.objects.update(made_by=None)
    LOSSES[loss]()

    forget_makers_and_upgrade()

    assert not works(bobs_link)
    assert works(adas_link)


def test_an_upgrade_ends_an_invitation_whose_maker_is_unknown(bobs_link):
    AuditEntry.objects.expire()

    forget_makers_and_upgrade()

    assert not works(bobs_link)


def test_an_ended_invitation_does_not_return_with_the_role(ada, bobs_link):
    LOSSES["demoted"]()
    staff.set_roles(acting("ada"), member("bob"), ["admin"])

    assert not works(bobs_link)


def test_an_invitation_survives_its_maker_gaining_a_role(ada, bobs_link):
    staff.set_roles(acting("ada"), member("bob"), ["admin", "viewer"])

    assert works(bobs_link)


def test_an_invitation_is_checked_again_when_it_is_spent(ada, bobs_link):
    link = staff.find_link(bobs_link)
    LOSSES["deactivated"]()

    with pytest.raises(NotFound):
        staff.redeem(link, User(username="newcomer"))


def test_an_admin_who_was_just_removed_cannot_invite(ada, bob):
    under_way = acting("bob")
    LOSSES["removed"]()

    with pytest.raises(Forbidden):
        staff.invite(under_way, roles=["admin"])


def test_the_page_says_who_made_an_invitation(ada, bobs_link):
    assert "Invited by bob" in ada.get(STAFF).text


@pytest.mark.parametrize("roles", [[], ["viewer"]])
def test_taking_a_superusers_admin_role_is_refused(ada, bob, roles):
    User.objects.filter(username="ada").update(is_superuser=True)

    page = roles_form(bob, "ada").send(roles=roles)

    assert "admin of the whole installation" in page.text
    assert member("ada").roles == ["admin"]


def test_a_superuser_is_listed_in_every_project(ada):
    User.objects.create_superuser("first-admin")

    assert "first-admin" in ada.get(STAFF).text


def test_another_projects_staff_are_not_listed(ada, signed_in):
    signed_in("admin", project="other", name="outsider")

    assert "outsider" not in ada.get(STAFF).text


def test_two_admins_removing_each_other_leave_one(ada, bob):
    ada_removes_bob = partial(staff.set_roles, acting("ada"), member("bob"), [])
    bob_removes_ada = partial(staff.set_roles, acting("bob"), member("ada"), [])

    refusals = at_once(ada_removes_bob, bob_removes_ada)

    assert len(refusals) == 1
    assert Membership.objects.get().roles == ["admin"]


@pytest.fixture
def conflict_page(ada, bob, signed_in):
    """What Bob sees after saving Vic's roles, which Ada changed meanwhile."""
    signed_in("viewer", name="vic")
    bobs_form = roles_form(bob, "vic")
    roles_form(ada, "vic").send(roles=["support"])
    return bobs_form.send(roles=["developer"])


def test_the_later_of_two_edits_of_roles_is_not_saved(conflict_page):
    assert member("vic").roles == ["support"]


def test_roles_can_be_saved_again_after_a_conflict(conflict_page):
    form_in(conflict_page, "version").send()

    assert member("vic").roles == ["developer"]


def test_the_version_of_roles_is_checked_under_the_lock(actor, bob):
    seen = member("bob")
    staff.set_roles(actor, seen, ["support"])

    with pytest.raises(Conflict):
        staff.set_roles(actor, seen, ["viewer"], expected_version=seen.version)


@pytest.mark.parametrize("address", ["/", "/p/default/users"])
def test_removed_staff_can_sign_out(ada, bob, address):
    LOSSES["removed"]()
    bob.handler.enforce_csrf_checks = True

    form_in(bob.get(address), "sign-out").send()

    assert bob.get("/")["Location"].startswith("/sign-in")
