import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import (
    connection,
)

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Session
from memoryhub.core.queue import Job
from memoryhub.ownership.registry import owned_models
from memoryhub.privacy import eraser
from memoryhub.server.jobs import HANDLERS
from scripts.services import wait_for
from tests.clients import Api, assistant, user
from tests.model_server import Answer


def test_a_preview_counts_and_changes_nothing(api):
    api.post("users", user_id="ann", email="ann@example.com")
    api.chat("I keep bees")
    api.append(
        "bobs", user("Write to ann@example.com about it"), user_id="bob", learn=False
    )
    preview = api.post("erasures", user_id="ann", dry_run=True)
    assert preview["status"] == "preview"
    counted = {"sessions": 1, "messages": 2, "memories": 1, "contexts": 1}
    assert preview["counts"].items() >= counted.items()
    assert preview["mentions_elsewhere"]["messages"] == 1
    assert api.facts() == ["I keep bees"]


def test_other_users_are_unchanged(api):
    api.remember("Delivery is free", None)
    for name in ("ann", "bob"):
        api.chat("I keep bees. Is delivery free?", name, session_id=name)

    def export_of_bob():
        return api.get("export?user_id=bob") | {"exported_at": None, "audit": None}

    before = export_of_bob()
    api.post("erasures", user_id="ann", wait=True)
    assert export_of_bob() == before


@pytest.fixture
def receipt(api):
    api.chat("I keep bees")
    return api.post("erasures", user_id="ann", wait=True)


def test_the_receipt_says_what_was_checked_and_what_is_beyond_reach(receipt):
    assert (receipt["status"], receipt["checks"]["database"]) == ("complete", 0)
    assert "Backups" in receipt["beyond_reach"][0]


def test_the_receipt_and_its_audit_entry_are_found_by_the_users_id(api, receipt):
    assert [row["id"] for row in api.all("erasures?user_id=ann")] == [receipt["id"]]
    assert api.all("audit?user_id=ann")[0]["action"] == "erasure.complete"


def test_an_erased_user_is_not_found_again(api, receipt):
    api.error(404, "POST", "erasures", {"user_id": "ann"})


def test_a_resent_conversation_brings_nothing_back(api):
    said = [user("I keep bees"), assistant("How nice")]
    api.append("s", *said)
    api.post("erasures", user_id="ann", wait=True)
    api.error(410, "GET", "sessions/s")
    for session_id in ("s", None):
        resent = {"messages": [*said, user("Hi")], "user_id": "ann"}
        api.error(410, "POST", "chat", resent | {"session_id": session_id})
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
        body = {"message": "I keep bees", "user_id": "ann", "wait": True}
        try:
            return Api(api.key).raw("POST", "chat", body).status_code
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


def test_a_job_for_an_erasure_of_another_database_does_nothing(api):
    api.remember("I keep bees")
    HANDLERS[Job.ERASE](404)
    assert api.facts() == ["I keep bees"]
