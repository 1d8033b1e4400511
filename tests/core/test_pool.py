"""A request never gets a pooled connection that the server has ended."""

import psycopg
import pytest
from django.db import connection

from memoryhub.accounts.models import Project
from memoryhub.core.postgres import base
from tests.servers import POSTGRES_URL

pytestmark = pytest.mark.postgres

END_ALL = """
    SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s
"""


def end_pooled_connections():
    Project.objects.count()
    connection.close()
    with psycopg.connect(POSTGRES_URL, autocommit=True) as server:
        ended = server.execute(END_ALL, [connection.settings_dict["NAME"]]).fetchall()
    assert (True,) in ended


def test_one_that_was_ended_a_moment_ago_is_replaced(project, monkeypatch):
    monkeypatch.setattr(base, "TRUSTED_SECONDS", 3600)
    end_pooled_connections()
    assert Project.objects.filter(pk=project.pk).exists()


def test_so_is_an_idle_one_that_was_dropped_without_a_word(project, monkeypatch):
    monkeypatch.setattr(base, "TRUSTED_SECONDS", 0)
    monkeypatch.setattr(base, "_has_unasked_news", lambda _: False)
    end_pooled_connections()
    assert Project.objects.filter(pk=project.pk).exists()
