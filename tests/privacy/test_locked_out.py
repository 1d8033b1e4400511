"""On PostgreSQL, a suspended process may hold the lock of a user who is to go."""

from contextlib import closing

import psycopg
import pytest
from django.db import connection

from memoryhub.accounts.models import EndUser
from memoryhub.core.outages import LOCKED
from memoryhub.core.postgres import base
from memoryhub.privacy import eraser, erasure
from memoryhub.privacy.models import Erasure

pytestmark = pytest.mark.postgres
LOCK = "SELECT 1 FROM accounts_enduser WHERE external_id = 'ann' FOR NO KEY UPDATE"


@pytest.fixture
def other(api):
    """Another process's connection."""
    api.chat("I keep bees")
    with closing(psycopg.connect(**connection.get_connection_params())) as opened:
        yield opened


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr(erasure, "LOCK_PATIENCE_MS", 200)
    monkeypatch.setattr(eraser, "LOCK_PATIENCE_MS", 200)


def test_a_request_is_refused_with_the_reason(api, other, little_patience):
    other.execute(LOCK)
    response = api.raw("POST", "erasures", {"user_id": "ann"})
    assert response.status_code == 503
    assert LOCKED.cause in response.json()["error"]["message"]
    assert not Erasure.objects.exists()


def test_one_that_has_begun_says_why_it_waits_and_goes_on(api, other, little_patience):
    path = f"erasures/{api.post('erasures', user_id='ann')['id']}"
    other.execute(LOCK)
    eraser.resume_all()
    assert api.get(path)["waiting_for"] == [LOCKED.cause]
    other.rollback()
    eraser.resume_all()
    assert api.get(path).items() >= {("status", "complete"), ("percent_done", 100)}
    assert api.get(path)["waiting_for"] == []


def test_other_erasures_are_not_held_up(api, other, little_patience):
    api.chat("I keep goats", "bob", session_id="bobs")
    for name in ("ann", "bob"):
        api.post("erasures", user_id=name)
    other.execute(LOCK)
    eraser.resume_all()
    assert EndUser.objects.get().external_id == "ann"


def test_the_server_frees_the_lock_of_a_process_that_stands_still(api, monkeypatch):
    api.chat("I keep bees")
    suspended = connection.copy("suspended")
    suspended.settings_dict["OPTIONS"].pop("pool")
    with monkeypatch.context() as patch:
        patch.setattr(base, "LONGEST_STANDSTILL_MS", 300)
        suspended.connect()
    with closing(suspended.connection) as its_connection:
        its_connection.execute(f"BEGIN; {LOCK}")
        assert api.post("erasures", user_id="ann", wait=True)["status"] == "complete"
