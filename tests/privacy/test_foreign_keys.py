"""Deleting a batch is as safe when its foreign keys are checked all at once."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction

from memoryhub.conversations.models import Flag, Message, Passage, Session
from memoryhub.ownership.registry import links_to, owned_models
from memoryhub.privacy import foreign_keys
from memoryhub.quality.models import Change
from scripts.services import wait_for
from tests.clients import user

WAITING = "SELECT 1 FROM pg_locks WHERE %s = ANY(pg_blocking_pids(pid))"


@pytest.fixture
def message(api):
    """One that nothing points to."""
    api.append("s", user("Hello"))
    Passage.objects.all().delete()
    return Message.objects.get()


@transaction.atomic
def delete(row):
    foreign_keys.delete(type(row), [row.pk])


def test_a_row_that_something_points_to_stays(message):
    Flag.objects.create(session=message.session, message=message)
    with pytest.raises(IntegrityError):
        delete(message)
    assert Message.objects.exists()


def test_later_changes_in_the_transaction_are_checked_as_usual(message):
    with pytest.raises(IntegrityError), transaction.atomic():
        delete(message)
        Flag.objects.create(session=message.session, message_id=message.pk)


def test_a_tables_triggers_still_fire(message):
    delete(message)
    Change.objects.all().delete()
    delete(Session.objects.get())
    assert Change.objects.filter(session_pk=message.session_id).exists()


def test_an_index_serves_every_check(project):
    unserved = []
    with connection.cursor() as cursor:
        for link in (link for model in owned_models() for link in links_to(model)):
            table = link.model._meta.db_table
            found = connection.introspection.get_constraints(cursor, table).values()
            indexes = [one["columns"] for one in found if one["index"] or one["unique"]]
            if not any(columns[:1] == [link.column] for columns in indexes):
                unserved.append(str(link))
    assert unserved == []


@pytest.mark.postgres
def test_a_link_that_is_committed_meanwhile_is_seen(message):
    def delete_elsewhere():
        try:
            delete(message)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic(), connection.cursor() as cursor:
            Flag.objects.create(session=message.session, message=message)
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            deleting = thread.submit(delete_elsewhere)
            pid = connection.connection.info.backend_pid
            wait_for(lambda: cursor.execute(WAITING, [pid]).fetchone(), "the delete")
        assert isinstance(deleting.exception(), IntegrityError)


@pytest.mark.postgres
def test_a_table_that_django_does_not_know_is_checked_too(message):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE TABLE own (x bigint REFERENCES conversations_message)")
        cursor.execute("INSERT INTO own VALUES (%s)", [message.pk])
        with pytest.raises(IntegrityError):
            delete(message)
        transaction.set_rollback(True)


@pytest.mark.postgres
def test_a_role_without_the_privilege_deletes_too(message):
    role = f"plain_{os.urandom(4).hex()}"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            f"CREATE ROLE {role} IN ROLE pg_read_all_data, pg_write_all_data"
        )
        cursor.execute(f"SET LOCAL ROLE {role}")
        delete(message)
        assert not Message.objects.exists()
        transaction.set_rollback(True)
