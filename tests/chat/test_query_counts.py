"""How many queries the busiest requests make, on either database.

A count that rises should do so for a reason. A failure lists the statements.
"""

from contextlib import contextmanager

import pytest
from django.db import connection

from tests.clients import user

# Only SQLite sends BEGIN as a statement.
TRANSACTION_CONTROL = ("BEGIN", "SAVEPOINT", "RELEASE SAVEPOINT")


@contextmanager
def expect_queries(count):
    statements = []

    def record(execute, sql, *details):
        if not sql.startswith(TRANSACTION_CONTROL):
            statements.append(sql)
        return execute(sql, *details)

    with connection.execute_wrapper(record):
        yield
    assert len(statements) == count, "\n".join(statements)


@pytest.fixture(autouse=True)
def warm_session(api):
    """A user with a fact and a session, whose search index this process has loaded."""
    api.chat("I live in Oslo", session_id="s", wait=True)
    api.chat("Where do I live?", session_id="s", wait=True)
    api.search("Oslo")


def test_a_turn_that_asks(api):
    with expect_queries(41):
        api.chat("Where do I live?", session_id="s")


def test_a_turn_that_states_a_fact(api):
    with expect_queries(54):
        api.chat("I keep bees", session_id="s")


def test_appending_a_message(api):
    with expect_queries(10):
        api.append("s", user("I keep bees"), wait=False)


def test_reading_a_history(api):
    with expect_queries(3):
        api.history("s")


def test_building_a_context(api):
    with expect_queries(16):
        api.post("context", session_id="s")


def test_searching(api):
    with expect_queries(6):
        api.search("Oslo")
