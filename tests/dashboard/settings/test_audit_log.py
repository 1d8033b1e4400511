import csv
import io
from datetime import UTC, datetime

import pytest

from memoryhub.accounts import staff
from memoryhub.accounts.models import EndUser, Membership
from memoryhub.accounts.users import ensure_user
from memoryhub.audit import log
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Message, Session
from memoryhub.memories.models import Memory
from memoryhub.privacy.eraser import advance
from memoryhub.privacy.erasure import erase_user
from tests.clients import content_of, user

AUDIT = "/p/default/audit"


@pytest.fixture
def admin(signed_in):
    return signed_in("admin", name="Élodie.Martin")


@pytest.fixture
def bobs(api):
    api.post("users", user_id="bob", name="Bob Stone")
    api.append("ticket-ann", user("Hello"))
    api.append("ticket-bob", user("I keep a quokka"), user_id="bob")
    return Session.objects.get(external_id="ticket-bob")


def exported(client, query=""):
    text = content_of(client.get(f"{AUDIT}/export?{query}"))
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def trail(api, user_id):
    entries = api.all(f"audit?user_id={user_id}")
    return [(entry["action"], entry["target"]) for entry in entries]


def targets(client):
    return [target.label for _, _, target, _ in client.get(AUDIT).context["rows"]]


def test_being_listed_beside_a_conversation_is_not_a_view_of_it(api, admin, bobs):
    admin.get(f"/p/default/conversations/{bobs.pk}")

    assert trail(api, "ann") == [("session.list", "")]
    assert trail(api, "bob") == [("session.view", f"session:{bobs.pk}")]


def test_an_older_view_is_not_in_the_trails_of_those_beside_it(api, admin, bobs):
    ann, bob = (log.subject_digest(bobs.project_id, name) for name in ("ann", "bob"))
    AuditEntry.objects.create(
        project_pk=bobs.project_id,
        action="session.view",
        target=f"session:{bobs.pk}",
        subject=bob,
        also_shown=[ann, bob],
    )

    assert trail(api, "ann") == []
    assert exported(admin, "user=ann") == []
    assert len(exported(admin, "user=bob")) == 1


def test_a_row_names_its_record_and_the_owner(actor, admin, bobs):
    log.record(actor, "session.view", f"session:{bobs.pk}")

    page = admin.get(AUDIT).text

    assert "ticket-bob" in page
    assert "Bob Stone" in page
    assert f"session:{bobs.pk}" not in page


def test_each_kind_of_record_is_named(actor, admin, bobs):
    expected = {
        f"user:{bobs.user_id}": "Bob Stone",
        f"agent:{bobs.agent_id}": "assistant",
        f"key:{actor.project.keys.get().pk}": "admin key",
        f"staff:{Membership.objects.get().staff_id}": "Élodie.Martin",
        Message.objects.get(session=bobs).public_id: "Message in ticket-bob",
        Memory.objects.get().public_id: "Memory",
        "something:else": "something:else",
    }
    for target in reversed(expected):
        log.record(actor, "thing.view", target)

    assert targets(admin)[: len(expected)] == list(expected.values())


def test_a_test_user_is_named_as_one(actor, admin):
    alice = ensure_user(actor, "alice", is_test=True)
    log.record(actor, "user.view", f"user:{alice.pk}")

    assert targets(admin) == ["alice (test)"]


def test_names_go_with_an_erased_user(actor, admin, bobs):
    admin.get(f"/p/default/conversations/{bobs.pk}")

    advance(erase_user(actor, bobs.user).pk)

    page = admin.get(f"{AUDIT}?user=bob").text
    assert f"Conversation {bobs.pk} (deleted)" in page
    assert "Bob Stone" not in page
    assert "ticket-bob" not in page


def test_names_are_neither_stored_nor_exported(admin, bobs):
    admin.get(f"/p/default/conversations/{bobs.pk}")
    admin.get(AUDIT)

    kept = str([list(AuditEntry.objects.values()), exported(admin)])

    assert "Bob Stone" not in kept
    assert "ticket-bob" not in kept


def test_a_restored_entry_is_not_taken_for_a_record_here(actor, admin, bobs):
    log.record(actor, "session.view", f"session:{bobs.pk}", imported=1)

    assert "ticket-bob" not in admin.get(AUDIT).text


def test_another_projects_record_is_not_named(actor, admin, api_for):
    api_for(project="other").post("users", user_id="zed", name="Zed Other")
    log.record(actor, "user.view", f"user:{EndUser.objects.get().pk}")

    assert "Zed Other" not in admin.get(AUDIT).text


def test_a_change_of_status_shows_both_states(actor, admin):
    log.record(actor, "memory.edit", status=["active", "muted"])

    assert "status: active → muted" in admin.get(AUDIT).text


@pytest.mark.parametrize(("roles", "shown"), [(["support"], "support"), ([], "none")])
def test_a_change_of_roles_shows_whose_and_how(actor, admin, signed_in, roles, shown):
    signed_in("viewer", name="victor")

    staff.set_roles(actor, Membership.objects.get(staff__username="victor"), roles)

    assert targets(admin)[0] == "victor"
    assert exported(admin)[0]["details"] == f"person: victor, roles: viewer → {shown}"


@pytest.mark.parametrize("typed", ["Élodie.Martin", "élodie", "ELO", "martin"])
def test_the_person_filter_takes_part_of_a_name(api, admin, typed):
    admin.get("/p/default/users")

    rows = admin.get(AUDIT, {"actor_name": typed}).context["page"].rows

    assert [entry.actor_name for entry in rows] == ["Élodie.Martin"]


def test_an_address_that_two_users_share_shows_both_trails(api, admin):
    for user_id in ("ann", "bob"):
        api.post("users", user_id=user_id, email="home@example.com")
        api.remember("Has a cat", user_id)

    assert len(exported(admin, "user=home@example.com")) == 2


def test_the_export_counts_days_and_gives_times_in_the_viewers_zone(project, admin):
    late = datetime(2024, 3, 1, 23, 30, tzinfo=UTC)
    AuditEntry.objects.create(project_pk=project.pk, action="search", created_at=late)
    admin.cookies["memoryhub-zone"] = "Asia%2FTokyo"

    rows = exported(admin, "since=2024-03-02&until=2024-03-02")

    assert [row["time"] for row in rows] == ["2024-03-02T08:30:00+09:00"]
