"""Long work in short transactions, so that no caller holds the database.

SQLite has one writer at a time and no queue for it. So long work rests between its
steps: briefly while it is alone, and longer than it worked once it sees another writer.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from django.db import connection, transaction

from memoryhub.core.database import (
    checkpoint_afterwards,
    let_others_write,
    limit_lock_waits,
    release_connection,
)

T = TypeVar("T")

LONGEST_REST = 0.2
# Work that nobody is waiting for takes a quarter of the time, at most.
BACKGROUND_REST = 3
# The processor's seconds for one transaction. By the clock, a busy machine would
# shrink the batches until they were all overhead.
STEP_ALONE = 0.1
STEP_IN_COMPANY = 0.035
# As a multiple of the step. With less, nearly every chat turn would meet a step.
REST_IN_COMPANY = 1.5
# SQLite's waiting writers try again every 25 ms or sooner, for their first 130 ms. So
# a rest of this length, after no more than that much work, lets a newcomer in.
REST_ALONE = 0.025
WORK_PER_REST = 0.13
# How long after another's write more of them are expected.
COMPANY_SECONDS = 0.5
SMALLEST_SIZE = 100
LARGEST_SIZE = 10_000


def _data_version() -> int:
    """Changes when another connection commits. On PostgreSQL, nobody waits for us."""
    if connection.vendor != "sqlite":
        return 0
    connection.ensure_connection()
    return connection.connection.execute("PRAGMA data_version").fetchone()[0]


class _Pace(threading.local):
    """What one thread has seen of other writers, and the rest that it owes them."""

    version = 0
    looked_at = -math.inf
    others_wrote_at = -math.inf
    worked_without_rest = 0.0
    rests_until = -math.inf
    lock_patience_ms = 0

    def has_company(self) -> bool:
        version, now = _data_version(), time.monotonic()
        # After a long break, a change says nothing about who is writing now.
        if version != self.version and now - self.looked_at < 4 * COMPANY_SECONDS:
            self.others_wrote_at = now
        self.version, self.looked_at = version, now
        return now - self.others_wrote_at < COMPANY_SECONDS

    def rest(self) -> None:
        """Whatever the thread has done since its last step counts towards the rest."""
        owed = self.rests_until - time.monotonic()
        if owed > 0:
            let_others_write(owed)

    def owe_rest(self, worked: float, has_company: bool) -> None:
        self.worked_without_rest += worked
        if has_company:
            owed = REST_IN_COMPANY * worked
        elif self.worked_without_rest > STEP_ALONE / 2:
            owed = REST_ALONE * min(self.worked_without_rest / WORK_PER_REST, 4)
        else:
            return
        self.worked_without_rest = 0.0
        self.rests_until = time.monotonic() + min(owed, LONGEST_REST)


_pace = _Pace()


def has_company() -> bool:
    """Says whether others are writing who would have to wait for a long step."""
    return _pace.has_company()


@contextmanager
def step() -> Iterator[None]:
    """One transaction of a long job. It first lets other writers have their turn."""
    if connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    _pace.rest()
    with transaction.atomic():
        if _pace.lock_patience_ms:
            limit_lock_waits(_pace.lock_patience_ms)
        is_in_company = has_company()
        # From here, since waiting for the lock says nothing about the work.
        started = time.monotonic()
        yield
    _pace.owe_rest(time.monotonic() - started, is_in_company)


@contextmanager
def impatient(milliseconds: int) -> Iterator[None]:
    """Within the block, a step fails if it waits that long for a PostgreSQL lock."""
    before, _pace.lock_patience_ms = _pace.lock_patience_ms, milliseconds
    try:
        yield
    finally:
        _pace.lock_patience_ms = before


def _next_size(size: int, computed: float) -> int:
    if connection.vendor != "sqlite":
        return LARGEST_SIZE
    wanted = STEP_IN_COMPANY if has_company() else STEP_ALONE
    fitting = int(size * wanted / max(computed, 1e-4))
    return max(SMALLEST_SIZE, min(fitting, 4 * size, LARGEST_SIZE))


def through(items: Sequence[T], work: Callable[[Sequence[T]], object]) -> None:
    """Calls `work` on one batch after another, each sized to fill a step."""
    done = 0
    size = SMALLEST_SIZE
    while done < len(items):
        computed_before = time.thread_time()
        # The first batch is a small one, and often the only one.
        with checkpoint_afterwards() if done else nullcontext(), step():
            work(items[done : done + size])
            computed = time.thread_time() - computed_before
        done += size
        size = _next_size(size, computed)


def rest_after(seconds_worked: float) -> None:
    """Leaves the processor and the database to requests, on either database."""
    if not connection.in_atomic_block:
        release_connection()
        time.sleep(min(BACKGROUND_REST * seconds_worked, LONGEST_REST))
