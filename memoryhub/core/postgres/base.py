"""Django's PostgreSQL backend, which tests a pooled connection only when in doubt.

Django's own test is a round trip in every request, and costs as much as a query.
"""

import math
import select
import time
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.db.backends.postgresql import base

from memoryhub.core.postgres.lending import lend_in_fixed_order

# After this long, a network or a machine may have dropped it without a word.
TRUSTED_SECONDS = 1.0
# The server then ends a transaction, so that a suspended process gives up its locks.
LONGEST_STANDSTILL_MS = 60_000

_returned_at: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


def _has_unasked_news(connection: psycopg.Connection[Any]) -> bool:
    """A server speaks to an idle connection only to end it."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))


def _works(connection: psycopg.Connection[Any]) -> bool:
    idle_seconds = time.monotonic() - _returned_at.get(connection, -math.inf)
    with suppress(psycopg.Error):
        if idle_seconds > TRUSTED_SECONDS or _has_unasked_news(connection):
            connection.execute("", prepare=False)
        return True
    return False


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: Any) -> Any:
        lend_in_fixed_order(self.pool)
        connection = super().get_new_connection(conn_params)
        # After a restart, every one in the pool is dead.
        for _ in range(self.pool.max_size if self.pool else 0):
            if _works(connection):
                break
            connection.close()
            connection._pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection

    def _configure_connection(self, connection: Any) -> bool:
        """Runs once for each real connection. True if a commit must follow."""
        super()._configure_connection(connection)  # type: ignore[misc]
        # Poolers refuse start-up options. A value that the operator has set stands.
        connection.execute(
            "SELECT set_config(name, %s, false) FROM pg_settings "
            "WHERE name = 'idle_in_transaction_session_timeout' AND source = 'default'",
            [f"{LONGEST_STANDSTILL_MS}ms"],
        )
        return True

    def _close(self) -> None:
        if self.connection is not None:
            _returned_at[self.connection] = time.monotonic()
        super()._close()  # type: ignore[misc]
