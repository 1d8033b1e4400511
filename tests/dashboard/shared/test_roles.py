"""Walks every URL as everyone. A route that isn't classified here fails the test."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from memoryhub.accounts import staff
from memoryhub.accounts.models import AccessLink, ApiKey, EndUser, Membership
from memoryhub.agents.connections import save_connection
from memoryhub.api.urls import ROUTES
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.dashboard.admin.rules import RULES
from memoryhub.memories.models import Memory
from memoryhub.privacy.erasure import request_erasure
from memoryhub.transfer.imports import uploads
from memoryhub.workbench import sandbox
from memoryhub.workbench.models import Scenario
from tests.clients import content_of

READERS = "viewer support admin"
SUPPORT = "support admin"
DEVELOPERS = "developer admin"
ADMINS = "admin"
SCREENS = {
    READERS: """
        search conversations conversation message why users user memories memory status
    """,
    SUPPORT: """
        export-conversations purge-conversations export-conversation add-note
        flag-conversation reprocess clear-history delete-conversation delete-note
        hand-over edit-message redact-message delete-message flag-message edit-user
        export-user erase-user mute-memories delete-memories correct-memory memory-row
        memory-settings memory-status delete-memory review decide privacy erasure
    """,
    DEVELOPERS: """
        playground send save-draft new-test-user discard-test-user fork compare recall
        scenarios new-scenario run-scenarios scenario edit-scenario run-scenario
        delete-scenario agents new-agent agent publish
    """,
    ADMINS: """
        retention masking decline-erasure check-erasure audit export-audit keys
        revoke-key models new-model edit-model test-model delete-model staff edit-roles
        withdraw-invitation data export-project samples import new-project
    """,
    # A developer is sent on to the playground, and may add memories to test users.
    "viewer support developer admin": "overview",
    "support developer admin": "add-memory",
}
WHO_MAY = {
    name: set(roles.split())
    for roles, names in SCREENS.items()
    for name in names.split()
}
WITHOUT_A_PROJECT = {
    "home",
    "to-dashboard",
    "to-playground",
    "sign-in",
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
    "^(?:api|v1)",
}
ADMIN_READERS = {
    "project enduser session message memory revision context note flag": READERS,
    "agent agentversion scenario": DEVELOPERS,
    "modelconnection apikey membership auditentry": ADMINS,
    "erasure": SUPPORT,
}
WHO_MAY_READ_IN_ADMIN = {
    name: set(roles.split())
    for names, roles in ADMIN_READERS.items()
    for name in names.split()
}
ROLES = ("viewer", "developer", "support", "admin")


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern), pattern.name


@pytest.fixture
def addresses(api, actor, signed_in, model_server):
    api.post("users", user_id="quokka-id", name="Quokka Smith")
    reply = Message.objects.get(
        public_id=api.chat("I keep a quokka", "quokka-id", session_id="quokka")[
            "message_id"
        ]
    )
    signed_in("viewer", name="colleague")
    staff.invite(actor, roles=["viewer"])
    rows = {
        "conversations": reply.session_id,
        "notes": review.add_note(actor, reply.session, "quokka").pk,
        "flags": review.raise_flag(actor, reply.session).pk,
        "messages": reply.public_id,
        "users": reply.session.user_id,
        "memories": Memory.objects.get().public_id,
        "erasures": request_erasure(actor, reply.session.user).public_id,
        "forks": sandbox.hand_over(actor, reply).pk,
        "scenarios": Scenario.objects.create(
            project=actor.project, agent=reply.session.agent, steps=[{"say": "Hi"}]
        ).pk,
        "agents": reply.session.agent_id,
        "publish": 1,
        "keys": ApiKey.objects.get().pk,
        "models": save_connection(
            actor, name="m", base_url=model_server.url, model="m"
        ).pk,
        "staff": Membership.objects.get().pk,
        "invitations": AccessLink.objects.get().pk,
        "imports": uploads.receive(actor, [b"[]"], 2).pk,
    }
    named = (
        (
            route.replace("<slug:project>", "default").replace("<slug:queue>", "flags"),
            name,
        )
        for route, name in routes()
    )
    return {
        name: "/"
        + re.sub(r"(\w+)/<[\w:]+>", lambda match: f"{match[1]}/{rows[match[1]]}", route)
        for route, name in named
        if route.startswith("p/")
    }


def test_every_route_is_classified():
    for route, name in routes():
        if route.startswith("p/"):
            assert name in WHO_MAY, route
        elif not route.startswith("admin/"):
            assert name in WITHOUT_A_PROJECT or route.rstrip("/") in NEEDS_NO_ROLE, (
                route
            )
    assert {model._meta.model_name for model in RULES} == set(WHO_MAY_READ_IN_ADMIN)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_reaches_exactly_its_screens(addresses, signed_in, role):
    client = signed_in(role)
    for name, address in addresses.items():
        response = client.get(address, {"q": "quokka"} if name == "search" else {})
        if response.status_code == 405:
            response = client.post(address)
        if role in WHO_MAY[name]:
            assert response.status_code in (200, 302, 400), name
        else:
            assert response.status_code in (403, 404), name
            assert client.post(address).status_code in (403, 404, 405), name
            assert "quokka" not in content_of(response).lower().replace(
                'value="quokka"', ""
            ), name


def test_outsiders_reach_nothing(addresses, signed_in):
    outsider, anonymous = signed_in("admin", project="other"), Client()
    for name, address in addresses.items():
        for method in ("get", "post"):
            assert getattr(anonymous, method)(address)["Location"].startswith(
                "/sign-in"
            ), name
            assert getattr(outsider, method)(address).status_code == 404, name
        # The same rows, asked for from within their own project.
        if re.search(r"/(\d+|\w{3}_\w+)", address):
            own = address.replace("/default/", "/other/")
            assert outsider.get(own).status_code in (404, 405), name
            assert (
                outsider.post(
                    own, {"verdict": "fine", "status": "muted", "text": "x"}
                ).status_code
                in (404, 405)
                or name == "decide"
            ), name
    assert Session.objects.get(external_id="quokka").flags.get().verdict == ""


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
        name, row = model._meta.model_name, model.objects.order_by("pk").first()
        may_read = role in WHO_MAY_READ_IN_ADMIN[name]
        base = f"/admin/{model._meta.app_label}/{name}/"
        for suffix in (f"{row.pk}/change/", f"{row.pk}/history/"):
            assert (client.get(base + suffix).status_code == 200) == may_read, (
                base + suffix
            )
        listing = client.get(base)
        if may_read:
            assert listing.status_code == 200
        else:
            assert "quokka" not in content_of(listing).lower()
        assert client.get(f"{base}add/").status_code in (302, 403)
        if role not in ("admin", "support") and name != "scenario":
            client.post(f"{base}{row.pk}/delete/", {"post": "yes"})
            client.post(
                base,
                {
                    "action": "delete_selected",
                    "_selected_action": row.pk,
                    "post": "yes",
                },
            )
            assert model.objects.filter(pk=row.pk).exists(), base


def test_the_admins_edits_and_deletes_go_through_the_usual_functions(api, signed_in):
    api.chat("My frame size is 58", session_id="s")
    client, memory = signed_in("support"), Memory.objects.get()
    form = {
        "content": "My frame size is 52",
        "tags": "[]",
        "metadata": "{}",
        "read_mode": "tool_calling",
        "access": "read_write",
        "status": "active",
        "expected_version": 1,
    }
    address = reverse("admin:memories_memory_change", args=[memory.pk])
    client.post(address, form)
    assert "while you were editing" in content_of(
        client.post(address, form | {"content": "Stale"}, follow=True)
    )
    assert api.search("frame size") == ["My frame size is 52"]
    message = Message.objects.get(seq=2)
    client.post(
        reverse("admin:conversations_message_change", args=[message.pk]),
        {"content": "Edited", "metadata": "{}"},
    )
    assert api.history("s")[1]["content"] == "Edited"
    client.post(
        reverse("admin:conversations_session_delete", args=[message.session_id]),
        {"post": "yes"},
    )
    assert api.facts() == []
    actions = set(
        AuditEntry.objects.filter(actor_name="default-support").values_list(
            "action", flat=True
        )
    )
    assert actions >= {"memory.edit", "memory.view", "message.edit", "session.delete"}


def test_a_developer_cannot_name_a_real_user(api, signed_in):
    api.chat("I keep a quokka", session_id="real")
    client, ann = signed_in("developer"), EndUser.objects.get()
    for query in (f"user={ann.pk}", "session=real"):
        for screen in ("playground", "compare", "recall", "scenarios/new"):
            assert "quokka" not in content_of(
                client.get(f"/p/default/{screen}?{query}&query=keep", follow=True)
            )
        assert (
            client.post(
                f"/p/default/playground/send?{query}", {"message": "Hi"}
            ).status_code
            == 404
        )
    client.post("/p/default/playground/new-user", {"user_id": "ann"})
    for user_id in ("ann", "someone-new", ""):
        client.post(
            "/p/default/memories/new",
            {
                "content": "x",
                "user_id": user_id,
                "read_mode": "tool_calling",
                "access": "read",
            },
        )
    assert Memory.objects.count() == 1
    assert not EndUser.objects.get(pk=ann.pk).is_test


def test_signing_in_is_throttled(signed_in):
    signed_in("viewer", name="vic")
    client = Client()
    for _ in range(5):
        client.post("/sign-in", {"username": "vic", "password": "wrong"})
    assert (
        client.post(
            "/sign-in", {"username": "vic", "password": "a long password"}
        ).status_code
        == 429
    )


def test_an_invitation_works_once_and_a_look_does_not_spend_it(actor):
    address = f"/welcome/{staff.invite(actor, roles=['support'])}"
    form = {
        "username": "sam",
        "password1": "correct horse",
        "password2": "correct horse",
    }
    assert Client().get(address).status_code == 200
    assert Client().post(address, form).status_code == 302
    assert Client().post(address, form | {"username": "other"}).status_code == 404
    assert Membership.objects.get().roles == ["support"]
    assert not User.objects.get().is_superuser
