import pytest

from memoryhub.audit.models import AuditEntry
from memoryhub.memories.models import Memory

OSLO = "I live in Oslo"
BERGEN = "I live in Bergen"


@pytest.fixture
def learn(api):
    return lambda text: api.chat(text)["learned"][0]["id"]


@pytest.fixture
def set_status(api):
    return lambda ref, status: api.patch(f"memories/{ref}", status=status)


def succession(ref):
    memory = Memory.objects.get(public_id=ref)
    return memory.status, memory.superseded_by, memory.superseded_at


def test_a_superseded_fact_keeps_its_successor_and_date(api, learn, set_status):
    oslo = learn(OSLO)
    learn(BERGEN)
    before = succession(oslo)
    set_status(oslo, "muted")
    set_status(oslo, "active")
    assert succession(oslo) == before
    assert "Oslo" not in api.chat("Where do I live?")["reply"]


def test_a_fact_muted_by_an_earlier_release_is_still_superseded(api, learn, set_status):
    oslo = learn(OSLO)
    learn(BERGEN)
    set_status(oslo, "muted")
    Memory.objects.update(superseded_by=None, superseded_at=None)
    assert set_status(oslo, "active")["status"] == "superseded"


def test_a_pending_fact_is_still_pending(api, set_status):
    api.chat("I think I'm allergic to latex")
    [pending] = api.memories(status="pending")
    set_status(pending["id"], "muted")
    assert set_status(pending["id"], "active")["status"] == "pending"


def test_a_fact_contradicted_while_muted_is_superseded(api, learn, set_status):
    oslo = learn(OSLO)
    set_status(oslo, "muted")
    bergen = Memory.objects.get(public_id=learn(BERGEN))
    set_status(oslo, "active")
    assert succession(oslo) == ("superseded", bergen, bergen.stated_at)
    assert "Oslo" not in api.chat("Where do I live?")["reply"]


@pytest.mark.parametrize("unmuting_order", [(OSLO, BERGEN), (BERGEN, OSLO)])
def test_the_newer_of_two_muted_facts_holds(api, learn, set_status, unmuting_order):
    refs = {}
    for text in (OSLO, BERGEN):
        refs[text] = learn(text)
        set_status(refs[text], "muted")
    for text in unmuting_order:
        set_status(refs[text], "active")
    assert api.facts() == [BERGEN]


def test_a_fact_said_again_after_its_rival_holds(api, learn, set_status):
    oslo = learn(OSLO)
    set_status(oslo, "muted")
    learn(BERGEN)
    api.chat(OSLO)
    set_status(oslo, "active")
    assert api.facts() == [OSLO]


def test_facts_that_held_together_still_do(api, set_status):
    oslo = api.remember(OSLO)["id"]
    api.remember(BERGEN)
    set_status(oslo, "muted")
    set_status(oslo, "active")
    assert api.facts() == [OSLO, BERGEN]


def test_an_unmuted_superseded_fact_can_be_made_active(api, learn, set_status):
    oslo = learn(OSLO)
    learn(BERGEN)
    for status in ("muted", "active", "active"):
        set_status(oslo, status)
    assert api.facts() == [OSLO]


def test_the_audit_log_has_the_old_and_the_new_status(api, learn, set_status):
    oslo = learn(OSLO)
    bergen = learn(BERGEN)
    for status in ("muted", "active", "active"):
        set_status(oslo, status)
    edits = AuditEntry.objects.filter(action="memory.edit").order_by("pk")
    assert [(entry.target, *entry.details["status"]) for entry in edits] == [
        (oslo, "superseded", "muted"),
        (oslo, "muted", "superseded"),
        (bergen, "active", "superseded"),
        (oslo, "superseded", "active"),
    ]
