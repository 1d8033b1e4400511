"""Who gets in through the provider, and as whom."""

from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth.models import User
from django.test import Client

from memoryhub.accounts import staff
from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.models import Identity, Membership
from memoryhub.accounts.projects import ensure_project
from memoryhub.audit.models import AuditEntry
from tests.dashboard.pages import form_in
from tests.sign_in.provider import Provider

CONNECT = "/sign-in/sso/connect"


def who(response):
    """The name that this browser is signed in with now."""
    return response.client.get("/sign-in").wsgi_request.user.username


def by_link(token, client=None):
    page = (client or Client()).get(f"/welcome/{token}")
    return form_in(page, "by_provider").send()


@pytest.fixture
def invited(actor):
    return staff.invite(actor, roles=["support"], email="Sam@Example.com")


def test_an_invited_address_gets_its_roles_and_no_password(invited, arrive):
    assert who(arrive()) == "sam@example.com"
    assert Membership.objects.get().roles == ["support"]
    assert not User.objects.get().has_usable_password()


@pytest.mark.parametrize(
    ("email", "verified", "message"),
    [
        ("eve@example.com", True, "eve@example.com is not invited"),
        ("sam@example.com", False, "verified the address"),
        ("sam@example.com", "false", "verified the address"),
        ("sam@example.com", None, "verified the address"),
        ("", True, "no e-mail address"),
    ],
)
def test_others_are_told_why_not(invited, arrive, email, verified, message):
    answer = arrive(email, verified=verified)
    assert (answer.status_code, who(answer)) == (403, "")
    assert message in answer.text
    assert not User.objects.exists()
    assert AuditEntry.objects.latest("pk").action == "staff.sign_in_failed"


def test_the_audit_log_says_whose_invitation_was_withdrawn(invited, actor):
    staff.withdraw_invitation(actor, staff.find_link(invited))
    assert AuditEntry.objects.latest("pk").details["email"] == "sam@example.com"


def test_a_letter_that_only_lowers_to_ours_is_another_address(actor, arrive):
    staff.invite(actor, roles=["admin"], email="kim@example.com")
    assert who(arrive("\N{KELVIN SIGN}im@example.com")) == ""


def test_an_account_follows_its_subject_to_a_new_address(invited, arrive):
    arrive()
    assert who(arrive("samantha@example.com")) == "sam@example.com"


def test_the_next_owner_of_an_address_does_not_get_the_account(invited, arrive, actor):
    arrive()
    assert who(arrive(subject="successor")) == ""
    staff.invite(actor, roles=["viewer"], email="sam@example.com")
    assert who(arrive(subject="successor")) == "sam@example.com-2"


def test_a_subject_of_another_issuer_is_someone_else(invited, arrive):
    arrive()
    Identity.objects.update(issuer="https://former.test")
    assert who(arrive()) == ""


def test_an_invitation_does_not_lead_into_an_account_by_name(
    invited, arrive, signed_in
):
    signed_in("admin", project="other", name="sam@example.com")
    assert arrive().client.get("/p/other/").status_code == 404


def test_nor_into_the_account_that_the_browser_has_open(invited, arrive, signed_in):
    left = by_link(invited, signed_in("admin", name="ada"))
    assert who(arrive(left=left)) == "sam@example.com"


def test_an_account_that_a_command_gave_the_address_is_found(arrive):
    User.objects.create_superuser("root", "SAM@example.com")
    assert who(arrive()) == "root"


def test_a_later_invitation_adds_its_project(invited, arrive):
    arrive()
    other = system_actor(ensure_project("other"), "test")
    staff.invite(other, roles=["viewer"], email="sam@example.com")
    assert arrive().client.get("/p/other/").status_code == 200


@pytest.mark.parametrize(
    "remove",
    [
        lambda: Membership.objects.all().delete(),
        lambda: User.objects.update(is_active=False),
    ],
    ids=["removed", "deactivated"],
)
def test_former_staff_stay_out(invited, arrive, remove):
    arrive()
    remove()
    assert arrive().status_code == 403


def test_the_link_of_an_addressed_invitation_serves_nobody_else(invited, arrive):
    passwords = {"password1": "correct horse", "password2": "correct horse"}
    Client().post(f"/welcome/{invited}", {"username": "eve", **passwords})
    assert "another address" in arrive("eve@example.com", left=by_link(invited)).text
    assert not User.objects.exists()


def test_the_first_admin_can_come_through_the_provider(arrive):
    arrive(left=by_link(staff.login_token()))
    assert User.objects.get().is_superuser


def test_an_account_is_connected_with_its_password(arrive, signed_in):
    form = form_in(signed_in("admin", name="ada").get(CONNECT), "password")
    assert "not your password" in form.send(password="wrong").text
    arrive(left=form.send(password="a long password"))
    assert who(arrive()) == "ada"


def test_one_identity_cannot_be_connected_twice(invited, arrive, signed_in):
    arrive()
    left = signed_in("admin").post(CONNECT, {"password": "a long password"})
    assert "already connected" in arrive(left=left).text


def test_the_request_has_state_nonce_and_pkce(provider):
    query = parse_qs(urlsplit(Client().get("/sign-in/sso")["Location"]).query)
    assert {"state", "nonce", "code_challenge"} <= query.keys()
    assert query["code_challenge_method"] == ["S256"]


def test_the_way_back_works_once_and_only_in_its_browser(invited, provider):
    provider.knows("sam", "sam@example.com")
    client = Client()
    back = provider.authorize(client.get("/sign-in/sso")["Location"], sub="sam")
    statuses = [each.get(back).status_code for each in (Client(), client, client)]
    assert statuses == [400, 302, 400]


def test_a_token_with_another_nonce_is_refused(invited, arrive):
    left = Client().get("/sign-in/sso")
    left["Location"] = left["Location"].replace("nonce=", "nonce=other")
    answer = arrive(left=left)
    assert "not accepted" in answer.text
    assert who(answer) == ""


@pytest.mark.parametrize(
    ("asked", "reached"), [("/p/default/users", "/p/default/users"), ("//a.test", "/")]
)
def test_it_returns_only_to_our_own_pages(invited, arrive, asked, reached):
    left = Client().get("/sign-in/sso", {"next": asked})
    assert arrive(left=left)["Location"] == reached


def test_a_token_from_another_issuer_is_refused(invited, arrive, settings, provider):
    # The same server, which calls itself by its address.
    settings.MEMORYHUB_OIDC_ISSUER = provider.url.replace("//", "//someone@")
    assert "not accepted" in arrive().text


def test_a_cancelled_sign_in_says_so(provider):
    client = Client()
    address = client.get("/sign-in/sso")["Location"]
    state = parse_qs(urlsplit(address).query)["state"][0]
    back = {"error": "access_denied", "state": state}
    assert "cancelled" in client.get("/sign-in/sso/callback", back).text


def test_a_refusal_without_the_state_is_explained_and_audited(provider):
    client = Client()
    client.get("/sign-in/sso")
    answer = client.get("/sign-in/sso/callback", {"error": "access_denied"})
    assert (answer.status_code, who(answer)) == (403, "")
    assert "cancelled" in answer.text
    assert AuditEntry.objects.latest("pk").details["reason"] == "denied"


def test_a_provider_that_is_down_is_named_as_the_cause(provider, settings):
    client = Client()
    with Provider() as dying:
        settings.MEMORYHUB_OIDC_ISSUER = dying.url
        back = dying.authorize(client.get("/sign-in/sso")["Location"], sub="sam")
    for address in (back, "/sign-in/sso"):
        answer = client.get(address)
        assert answer.status_code == 503
        assert "provider can&#x27;t be reached" in answer.text
