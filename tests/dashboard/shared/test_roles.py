"""Opens every address in every role. A route that isn't classified here fails."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver

from memoryhub.accounts import staff
from memoryhub.accounts.models import AccessLink, ApiKey, Membership
from memoryhub.accounts.projects import ensure_project
from memoryhub.accounts.users import ensure_user
from memoryhub.agents.connections import save_connection
from memoryhub.agents.models import Agent
from memoryhub.api.urls import ROUTES
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.dashboard.admin.rules import RULES
from memoryhub.memories.models import Memory
from memoryhub.privacy.erasure import request_erasure
from memoryhub.samples import story
from memoryhub.transfer.imports import uploads
from memoryhub.workbench import sandbox
from memoryhub.workbench.models import Scenario
from tests.clients import assistant, content_of, user
from tests.photos import PIXEL, image_url
from tests.webhooks.receiver import add_webhook

READERS = "viewer support admin"
SUPPORT = "support admin"
DEVELOPERS = "developer admin"
ADMINS = "admin"
SCREENS = {
    READERS: """
        search conversations conversation message why users user memories memory status
        quality quality-report quality-cost version-difference
        message-image prompt-image forgot
    """,
    SUPPORT: """
        export-conversations purge-conversations export-conversation add-note
        flag-conversation reprocess clear-history delete-conversation delete-note
        hand-over edit-message redact-message delete-message flag-message edit-user
        export-user erase-user mute-memories delete-memories correct-memory memory-row
        memory-settings memory-status delete-memory review decide privacy erasure
        relearn-user memory-profile forgot-mend forgot-scenario
        send-to-review grade undo-grade keep-claim reviewers reassign
    """,
    DEVELOPERS: """
        playground send save-draft new-test-user discard-test-user fork compare recall
        scenarios new-scenario run-scenarios scenario edit-scenario run-scenario
        delete-scenario agents new-agent agent publish rate-reply comment-on-reply
    """,
    ADMINS: """
        erasure-ledger
        retention masking decline-erasure check-erasure audit export-audit keys
        checklist
        revoke-key models new-model edit-model test-model delete-model staff edit-roles
        prices edit-price remove-price
        withdraw-invitation data export-project samples import new-project
        reset-link webhooks test-webhook resend-webhook delete-webhook
    """,
    # A developer is sent on to the playground, and may add memories to test users.
    "viewer support developer admin": "overview",
    "support developer admin": "add-memory",
}


def roles_by_name(names_by_roles):
    """Turns {"role role": "name name"} into the set of roles for each name."""
    return {
        name: set(roles.split())
        for roles, names in names_by_roles.items()
        for name in names.split()
    }


WHO_MAY = roles_by_name(SCREENS)
WITHOUT_A_PROJECT = {
    "home",
    "to-dashboard",
    "to-playground",
    "sign-in",
    "sso",
    "sso-callback",
    "sso-connect",
    "sign-out",
    "password",
    "welcome",
}
NEEDS_NO_ROLE = {
    *ROUTES,
    "api/schema",
    "api/docs",
    "healthz",
    "readyz",
    "metrics",
    "mcp",
    "^api",
    "^v1",
}
ADMIN_MODELS = {
    READERS: "project enduser session message memory revision context note flag",
    DEVELOPERS: "agent agentversion scenario",
    ADMINS: "modelconnection apikey membership auditentry",
    SUPPORT: "erasure",
}
WHO_MAY_READ_IN_ADMIN = roles_by_name(ADMIN_MODELS)
ROLES = ("viewer", "developer", "support", "admin")


def routes(patterns=None, prefix=""):
    """Every route of the server, with its name."""
    if patterns is None:
        patterns = get_resolver().url_patterns
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern), pattern.name


def a_test_users_reply(api, actor):
    tester = ensure_user(actor, "tester", is_test=True)
    (reply,) = api.append("trial", assistant("Hello"), user_id=tester.external_id)
    return reply["id"]


@pytest.fixture
def addresses(api, actor, signed_in, model_server):
    """Makes a row of each kind, and gives the address of each screen by its name."""
    api.post("users", user_id="quokka-id", name="Quokka Smith")
    said = user([{"type": "text", "text": "I keep a quokka"}, image_url(PIXEL)])
    answer = api.post("chat", messages=[said], user_id="quokka-id", session_id="quokka")
    reply = Message.objects.get(public_id=answer["message_id"])
    signed_in("viewer", name="colleague")
    staff.invite(actor, roles=["viewer"])
    rows = {
        "conversations": reply.session_id,
        "notes": review.add_note(actor, reply.session, "quokka").pk,
        "flags": review.raise_flag(actor, reply.session).pk,
        "messages": reply.public_id,
        "replies": a_test_users_reply(api, actor),
        "images": Message.objects.get(role="user").public_id,
        "complaints": Message.objects.get(role="user").public_id,
        "prompts": reply.context.public_id,
        "users": reply.session.user_id,
        "memories": Memory.objects.get().public_id,
        "erasures": request_erasure(actor, reply.session.user).public_id,
        "forks": sandbox.hand_over(actor, reply).pk,
        "scenarios": Scenario.objects.create(
            project=actor.project, agent=reply.session.agent, steps=[{"say": "Hi"}]
        ).pk,
        "agents": reply.session.agent_id,
        "publish": 1,
        "versions": reply.agent_version_id,
        "keys": ApiKey.objects.get().pk,
        "models": save_connection(
            actor, name="m", base_url=model_server.url, model="m"
        ).pk,
        "staff": Membership.objects.get().pk,
        "invitations": AccessLink.objects.get().pk,
        "webhooks": add_webhook(actor, model_server.url).public_id,
        "imports": uploads.receive(actor, [b"[]"], 2).pk,
    }
    return {
        name: address_of(route, rows)
        for route, name in routes()
        if route.startswith("p/")
    }


def address_of(route, rows):
    """Fills in each id of a route with the row that the word before it names."""
    route = route.replace("<slug:project>", "default").replace("<slug:queue>", "flags")
    for placeholder, kind in re.findall(r"((\w+)/<[\w:]+>)", route):
        route = route.replace(placeholder, f"{kind}/{rows[kind]}")
    return f"/{route}"


@pytest.fixture
def outsider(signed_in):
    return signed_in("admin", project="other")


def test_every_route_is_classified():
    for route, name in routes():
        if route.startswith("p/"):
            assert name in WHO_MAY, route
        elif name not in WITHOUT_A_PROJECT and not route.startswith("admin/"):
            assert route.rstrip("/") in NEEDS_NO_ROLE


def test_every_model_in_the_django_admin_is_classified():
    assert {model._meta.model_name for model in RULES} == set(WHO_MAY_READ_IN_ADMIN)


def pretend_samples_are_loaded(person):
    """Their button then returns at once. Really loading them takes seconds."""
    sample = ensure_project("sample")
    Agent.objects.create(project=sample, name=story.AGENT)
    Membership.objects.create(project=sample, staff=person, roles=["admin"])


@pytest.mark.parametrize("role", ROLES)
def test_each_role_reaches_exactly_its_screens(addresses, signed_in, role):
    client = signed_in(role, name="visitor")
    if role == "admin":
        pretend_samples_are_loaded(User.objects.get(username="visitor"))
    for name, address in addresses.items():
        response = client.get(address, {"q": "quokka"} if name == "search" else {})
        if response.status_code == 405:
            response = client.post(address)
        if role in WHO_MAY[name]:
            assert response.status_code in (200, 302, 400), name
        else:
            assert response.status_code in (403, 404), name
            assert client.post(address).status_code in (403, 404, 405), name
            # The search box repeats what was typed into it.
            page = content_of(response).lower().replace('value="quokka"', "")
            assert "quokka" not in page, name


def test_a_visitor_is_sent_to_sign_in_from_every_screen(addresses):
    visitor = Client()
    for name, address in addresses.items():
        assert visitor.get(address)["Location"].startswith("/sign-in"), name
        assert visitor.post(address)["Location"].startswith("/sign-in"), name


def test_another_projects_admin_finds_no_screen(addresses, outsider):
    for name, address in addresses.items():
        assert outsider.get(address).status_code == 404, name
        assert outsider.post(address).status_code == 404, name


def test_a_row_is_not_found_from_within_another_project(addresses, outsider):
    form = {"verdict": "fine", "status": "muted", "text": "x"}
    for name, address in addresses.items():
        names_a_row = re.search(r"/(\d+|\w{3}_\w+)", address)
        if not names_a_row:
            continue
        own = address.replace("/default/", "/other/")
        assert outsider.get(own).status_code in (404, 405), name
        posted = outsider.post(own, form)
        # A verdict on an unknown item leads back to the queue.
        if name not in ("decide", "keep-claim"):
            assert posted.status_code in (404, 405), name
    assert Session.objects.get(external_id="quokka").flags.get().verdict == ""


def check_reading(client, base, row, *, may_read):
    for address in (f"{base}{row.pk}/change/", f"{base}{row.pk}/history/"):
        assert (client.get(address).status_code == 200) == may_read, address
    listing = client.get(base)
    if may_read:
        assert listing.status_code == 200, base
    else:
        assert "quokka" not in content_of(listing).lower(), base


def check_deleting_fails(client, base, row):
    client.post(f"{base}{row.pk}/delete/", {"post": "yes"})
    selection = {"action": "delete_selected", "_selected_action": row.pk}
    client.post(base, {**selection, "post": "yes"})
    assert type(row).objects.filter(pk=row.pk).exists(), base


@pytest.mark.usefixtures("addresses")
@pytest.mark.parametrize("role", [*ROLES, "outsider", "nobody"])
def test_roles_hold_in_the_django_admin(signed_in, role):
    if role == "nobody":
        client = Client()
    elif role == "outsider":
        client = signed_in("admin", project="other")
    else:
        client = signed_in(role)
    for model in RULES:
        name = model._meta.model_name
        base = f"/admin/{model._meta.app_label}/{name}/"
        row = model.objects.order_by("pk").first()
        check_reading(client, base, row, may_read=role in WHO_MAY_READ_IN_ADMIN[name])
        assert client.get(f"{base}add/").status_code in (302, 403), base
        if role not in ("admin", "support") and name != "scenario":
            check_deleting_fails(client, base, row)
