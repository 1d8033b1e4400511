"""Has PostgreSQL's pool lend the same few connections, as long as they are enough.

Left alone, it goes round all of them. Each connection fills a page of its own in every
table and keeps its own plans, so a quiet server would spread its work over twenty.
"""

from bisect import insort
from collections import deque
from typing import Any


class _InFixedOrder(deque[Any]):
    """The pool appends what comes back, and lends from the left."""

    def append(self, connection: Any) -> None:
        insort(self, connection, key=id)


def lend_in_fixed_order(pool: Any) -> None:
    # psycopg has no setting for this. A pool that is built otherwise is left as it is.
    if type(getattr(pool, "_pool", None)) is deque:
        with pool._lock:
            pool._pool = _InFixedOrder(sorted(pool._pool, key=id))
