import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.db import (
    IntegrityError,
    InternalError,
    ProgrammingError,
    connection,
    models,
)

from memoryhub.accounts.models import EndUser
from memoryhub.audit.models import AppendOnly, AuditEntry
from memoryhub.conversations.models import Session
from memoryhub.core.queue import Job
from memoryhub.ownership.registry import owned_models
from memoryhub.privacy import eraser
from memoryhub.server.jobs import HANDLERS
from scripts.services import wait_for
from tests.clients import Api, assistant, user
from tests.model_server import Answer

# Every text field outside the tables that erasure empties, with why it can't hold a user's text or id.
EXEMPT = {
    "set by staff, about the project": """
        Project.name Project.masking_rules Membership.roles AccessLink.purpose AccessLink.roles ApiKey.name
        ApiKey.scope ApiKey.hint Agent.name AgentVersion.instructions AgentVersion.variables AgentVersion.model
        AgentVersion.extractor AgentVersion.backend AgentVersion.author ModelConnection.name
        ModelConnection.base_url ModelConnection.model ModelConnection.encrypted_key
        RemovedConnection.name""",
    "digests": """
        Installation.secret_fingerprint AccessLink.digest ApiKey.digest ErasedMark.digest AuditEntry.subject
        AuditEntry.also_shown Erasure.subject IdempotencyRecord.key_digest IdempotencyRecord.request_digest
        Submission.digest Restore.export Tally.marks""",
    "internal ids, counts, fixed words and staff names": """
        AuditEntry.actor_kind AuditEntry.actor_name AuditEntry.action AuditEntry.target AuditEntry.details
        AuditEntry.request_id Erasure.public_id Erasure.user_pks Erasure.status Erasure.counts Erasure.backends
        Erasure.waiting_for Erasure.checks Erasure.requested_by Erasure.decided_by IdempotencyRecord.refs
        IdempotencyRecord.holder LiveProcess.token LiveProcess.host LiveProcess.role PendingRemoval.kind
        PendingRemoval.store PendingRemoval.holder Upload.status Upload.report Upload.error Upload.holder
        Upload.author Submission.outcome HeldCopy.kind HeldCopy.family HeldCopy.holder
        HeldCopy.place Tally.public_id Tally.action Tally.status Tally.author
        Tally.fact_marks RestoredBatch.section RestoredBatch.made RestoredBatch.links""",
    "emptied by the erasure's own steps, which it waits for": """
        StoredHistory.key StoredHistory.messages PendingRemoval.key HeldCopy.key Upload.options Upload.question Upload.sample""",
}


def test_every_text_field_is_erased_or_exempt_with_a_reason():
    erased = owned_models()
    others = [
        model
        for model in apps.get_models()
        if model.__module__.startswith("memoryhub") and model not in erased
    ]
    kinds = (
        models.CharField,
        models.TextField,
        models.JSONField,
        models.BinaryField,
        models.FileField,
    )
    found = {
        f"{m.__name__}.{field.name}"
        for m in others
        for field in m._meta.fields
        if isinstance(field, kinds)
    }
    assert found == set(" ".join(EXEMPT.values()).split())


def test_a_preview_counts_and_changes_nothing(api):
    api.post("users", user_id="ann", email="ann@example.com")
    api.chat("I keep bees")
    api.append(
        "bobs", user("Write to ann@example.com about it"), user_id="bob", learn=False
    )
    preview = api.post("erasures", user_id="ann", dry_run=True)
    assert preview["status"] == "preview"
    assert (
        preview["counts"].items()
        >= {"sessions": 1, "messages": 2, "memories": 1, "contexts": 1}.items()
    )
    assert preview["mentions_elsewhere"]["messages"] == 1
    assert api.facts() == ["I keep bees"]


def test_others_are_unchanged_and_the_receipt_is_found_by_the_id(api):
    api.remember("Delivery is free", None)
    for name in ("ann", "bob"):
        api.chat("I keep bees. Is delivery free?", name, session_id=name)

    def bob():
        return {
            key: rows
            for key, rows in api.get("export?user_id=bob").items()
            if key not in ("exported_at", "audit")
        }

    before = bob()
    receipt = api.post("erasures", user_id="ann", wait=True)
    assert (receipt["status"], receipt["checks"]["database"]) == ("complete", 0)
    assert "Backups" in receipt["beyond_reach"][0]
    assert bob() == before
    assert [row["id"] for row in api.all("erasures?user_id=ann")] == [receipt["id"]]
    assert api.all("audit?user_id=ann")[0]["action"] == "erasure.complete"
    api.error(404, "POST", "erasures", {"user_id": "ann"})


def test_a_resent_conversation_brings_nothing_back(api):
    said = [user("I keep bees"), assistant("How nice")]
    api.append("s", *said)
    api.post("erasures", user_id="ann", wait=True)
    api.error(410, "GET", "sessions/s")
    for session_id in ("s", None):
        api.error(
            410,
            "POST",
            "chat",
            {
                "messages": [*said, user("Hi")],
                "user_id": "ann",
                "session_id": session_id,
            },
        )
    assert api.all("users") == []
    assert api.chat("I'm back")["reply"]


def test_queued_learning_finds_nothing_to_do(api):
    api.append("s", user("I keep bees"), wait=False)
    session = Session.objects.get()
    api.post("erasures", user_id="ann")
    for _ in range(2):
        HANDLERS[Job.EMBED](session.pk)
        assert api.all("memories") == []
        eraser.resume_all()
    assert not EndUser.objects.exists()


@pytest.mark.parametrize("held_up", ["reply", "extraction"])
def test_work_in_flight_brings_nothing_back(api, model, held_up):
    gate = threading.Event()
    waiting = model.script if held_up == "reply" else model.extractions
    waiting.append(Answer('{"facts": ["I keep bees"]}', gate=gate))

    def chat():
        try:
            return (
                Api(api.key)
                .raw(
                    "POST",
                    "chat",
                    {"message": "I keep bees", "user_id": "ann", "wait": True},
                )
                .status_code
            )
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        status = pool.submit(chat)
        wait_for(lambda: not waiting, "the model to be asked")
        assert api.post("erasures", user_id="ann", wait=True)["status"] == "complete"
        gate.set()
    assert status.result() < 500
    assert not any(model.objects.exists() for model in owned_models())


def test_it_stays_running_while_redis_is_down(api, redis, settings):
    settings.AGENT_MEMORY_BACKEND = "redis"
    api.chat("I keep bees")
    redis.stop()
    receipt = api.post("erasures", user_id="ann", wait=True)
    assert (receipt["status"], receipt["waiting_for"]) == (
        "running",
        ["The redis history backend can't be reached."],
    )
    redis.start()
    eraser.resume_all()
    assert api.get(f"erasures/{receipt['id']}")["checks"]["redis history backend"] == 0


@pytest.mark.sqlite
def test_it_stays_running_while_a_reader_blocks_the_checkpoint(api):
    api.chat("I keep bees")
    reader = connection.get_new_connection(connection.get_connection_params())
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM conversations_message").fetchall()
    receipt = api.post("erasures", user_id="ann", wait=True)
    assert "write-ahead log" in receipt["waiting_for"][0]
    reader.close()
    eraser.resume_all()
    assert api.get(f"erasures/{receipt['id']}")["status"] == "complete"


def test_the_audit_log_is_append_only(api):
    api.remember("I keep bees")
    entry = AuditEntry.objects.last()
    for change in (
        entry.save,
        entry.delete,
        AuditEntry.objects.all().delete,
        AuditEntry.objects.update,
    ):
        with pytest.raises(AppendOnly):
            change()
    with pytest.raises(
        (IntegrityError, InternalError, ProgrammingError), match="append-only"
    ):
        connection.cursor().execute("UPDATE audit_auditentry SET action = 'x'")
