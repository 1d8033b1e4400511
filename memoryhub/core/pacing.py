"""Long work in short transactions, so that no caller holds the database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from memoryhub.core.database import let_others_write, release_connection

LONGEST_REST = 0.2
# Work that nobody is waiting for takes a quarter of the time, at most.
BACKGROUND_REST = 3


@contextmanager
def step() -> Iterator[None]:
    """One transaction of a long job. Other writers then get as long as it took."""
    started = time.monotonic()
    with transaction.atomic():
        yield
    if not connection.in_atomic_block:
        let_others_write(min(time.monotonic() - started, LONGEST_REST))


def rest_after(seconds_worked: float) -> None:
    """Leaves the processor and the database to requests, on either database."""
    if not connection.in_atomic_block:
        release_connection()
        time.sleep(min(BACKGROUND_REST * seconds_worked, LONGEST_REST))
