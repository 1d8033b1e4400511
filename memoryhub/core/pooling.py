"""Has PostgreSQL's pool lend the connection that was returned last.

Left alone, it goes round all of them. Each connection fills a page of its own in every
table and keeps its own plans, so a quiet server would spread its work over twenty.
"""

from collections import deque
from typing import Any

from django.db.backends.signals import connection_created
from django.dispatch import receiver


class _NewestFirst(deque[Any]):
    """The pool appends what comes back, and lends from the left."""

    def append(self, connection: Any) -> None:
        self.appendleft(connection)


@receiver(connection_created)
def _lend_newest_first(connection: Any, **_: Any) -> None:
    pool: Any = getattr(connection, "pool", None)
    # psycopg has no setting for this. A pool that is built otherwise is left as it is.
    if type(getattr(pool, "_pool", None)) is deque:
        with pool._lock:
            pool._pool = _NewestFirst(pool._pool)
