"""Long work that someone waits for: flat out while the database is idle.

`pacing.step` rests as long as it worked, even if nobody wants a turn. This watches for
other writers, and takes short steps with full rests only while there are some.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from django.db import connection, transaction

from memoryhub.core.database import let_others_write
from memoryhub.core.pacing import LONGEST_REST

T = TypeVar("T")

# The processor's seconds for one transaction. By the clock, a busy machine would
# shrink the batches until they were all overhead.
STEP_ALONE = 0.08
STEP_IN_COMPANY = 0.03
# SQLite's waiting writers try again every 25 ms or sooner, for their first 130 ms. So
# a rest of this length, after no more than a step's work, lets a newcomer in.
REST_ALONE = 0.025
# How long after another's write more of them are expected.
COMPANY_SECONDS = 0.5
SMALLEST_SIZE = 100
LARGEST_SIZE = 5000


def _data_version() -> int:
    """Changes when another connection commits. On PostgreSQL, nobody waits for us."""
    if connection.vendor != "sqlite":
        return 0
    with connection.cursor() as cursor:
        return cursor.execute("PRAGMA data_version").fetchone()[0]


class Sprint:
    def __init__(self) -> None:
        self._version = _data_version()
        self._others_wrote_at = -math.inf
        self._worked_without_rest = 0.0

    def _has_company(self) -> bool:
        version = _data_version()
        if version != self._version:
            self._version = version
            self._others_wrote_at = time.monotonic()
        return time.monotonic() - self._others_wrote_at < COMPANY_SECONDS

    def _rest(self, worked: float) -> None:
        self._worked_without_rest += worked
        if connection.in_atomic_block:
            return
        if self._has_company():
            let_others_write(min(worked, LONGEST_REST))
        elif self._worked_without_rest > STEP_ALONE / 2:
            let_others_write(
                REST_ALONE * min(self._worked_without_rest / STEP_ALONE, 4)
            )
        else:
            return
        self._worked_without_rest = 0.0

    def _next_size(self, size: int, computed: float) -> int:
        if connection.vendor != "sqlite":
            return LARGEST_SIZE
        wanted = STEP_IN_COMPANY if self._has_company() else STEP_ALONE
        fitting = int(size * wanted / max(computed, 1e-4))
        return max(SMALLEST_SIZE, min(fitting, 4 * size, LARGEST_SIZE))

    def through(
        self, items: Sequence[T], work: Callable[[Sequence[T]], object]
    ) -> None:
        """Calls `work` on one batch after another, each in its own transaction."""
        done = 0
        size = SMALLEST_SIZE
        while done < len(items):
            computed_before = time.thread_time()
            with transaction.atomic():
                # From here, since waiting for the lock says nothing about the work.
                started = time.monotonic()
                work(items[done : done + size])
            worked = time.monotonic() - started
            done += size
            self._rest(worked)
            size = self._next_size(size, time.thread_time() - computed_before)
