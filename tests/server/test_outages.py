"""A database that can't be written is named as such, until it recovers."""

import errno
import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.db import connection
from django.db.backends.signals import connection_created
from django.test import Client

from memoryhub.conversations import passages
from memoryhub.core import health
from memoryhub.server import readiness, workers

BIG = {"message": "Hi " * 100_000, "user_id": "ann"}


@contextmanager
def on_every_connection(statement):
    def run(connection, **_):
        connection.cursor().execute(statement)

    run(connection)
    connection_created.connect(run)
    try:
        yield
    finally:
        connection_created.disconnect(run)


@contextmanager
def read_only():
    if connection.vendor == "postgresql":
        statement = "SET default_transaction_read_only=on"
        undo = "SET default_transaction_read_only=off"
    else:
        statement = "PRAGMA query_only=ON"
        undo = "PRAGMA query_only=OFF"
    with on_every_connection(statement):
        yield
    connection.cursor().execute(undo)
    if connection.vendor == "postgresql":
        connection.pool.drain()


@contextmanager
def full():
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM")
        pages = connection.cursor().execute("PRAGMA page_count").fetchone()[0]
        with on_every_connection(f"PRAGMA max_page_count={pages + 20}"):
            yield
        connection.close()
        return
    connection.cursor().execute("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON stores_storedhistory
            EXECUTE FUNCTION no_room()""")
    try:
        yield
    finally:
        connection.cursor().execute("DROP FUNCTION no_room CASCADE")


faults = pytest.mark.parametrize(
    ("fault", "cause"), [(full, "disk is full"), (read_only, "read-only")]
)


@faults
def test_the_answer_the_log_and_the_probe_name_the_cause(api, caplog, fault, cause):
    with fault():
        error = api.error(503, "POST", "chat", BIG)
        probe = Client().get("/readyz")
    assert cause in error["message"]
    assert cause in caplog.text
    assert probe.status_code == 503
    assert cause in probe.json()["cause"]


@faults
def test_it_recovers_without_a_restart(api, fault, cause):
    with fault():
        api.error(503, "POST", "chat", BIG)
    assert Client().get("/readyz").json()["status"] == "ready"
    assert api.chat("Hello")["reply"]


def test_the_probe_finds_the_fault_before_any_request_does(project):
    with read_only():
        assert Client().get("/readyz").status_code == 503


def test_a_job_that_only_reads_is_no_recovery(api):
    with full():
        api.error(503, "POST", "chat", BIG)
        workers.attempt(lambda: None)
        readiness.look_for_recovery()
        assert "full" in health.failures()[0].message
    readiness.look_for_recovery()
    assert health.failures() == []


def test_a_page_names_the_cause(signed_in):
    admin = signed_in("admin")
    with read_only():
        response = admin.post("/p/default/settings/data/samples")
    assert response.status_code == 503
    assert "read-only" in response.text


def test_a_file_that_cannot_be_written_is_named_too(api, monkeypatch):
    def fail(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(passages, "index", fail)
    error = api.error(503, "POST", "chat", {"message": "Hi", "user_id": "ann"})
    assert "disk is full" in error["message"]


@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="Sets another process's limits.")
def test_a_real_server_whose_files_cannot_grow(hub, remote):
    parent = hub.process.pid
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    child = int(children[-1])
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(child, resource.RLIMIT_FSIZE, (100_000, unlimited))
    assert "full" in remote.error(503, "POST", "chat", BIG)["message"]
    assert "full" in remote.client.get("/readyz").json()["cause"]
    resource.prlimit(child, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert remote.client.get("/readyz").status_code == 200
    assert remote.chat("Hello")["reply"]
