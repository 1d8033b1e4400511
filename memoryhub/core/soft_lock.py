"""Keeps two threads or processes from paying for the same slow work.

It only saves effort: results must be correct without it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.cache import caches

from memoryhub.core.database import release_connection
from memoryhub.core.health import tolerate

PART = "shared cache"
CONSEQUENCE = "A model may be asked the same thing twice."
POLL_SECONDS = 0.05


def _take(key: str, seconds: float) -> bool:
    with tolerate(PART, CONSEQUENCE):
        return caches["limits"].add(key, 1, seconds)
    return True


@contextmanager
def soft_lock(name: str, seconds: float, *, patient: bool) -> Iterator[bool]:
    """Yields True with the lock, or False if someone else holds it.

    A `patient` caller waits for it instead. The lock lapses after `seconds`, in case
    its holder was killed.
    """
    key = f"memoryhub:lock:{name}"
    is_ours = _take(key, seconds)
    while patient and not is_ours:
        release_connection()
        time.sleep(POLL_SECONDS)
        is_ours = _take(key, seconds)
    try:
        yield is_ours
    finally:
        if is_ours:
            with tolerate(PART, CONSEQUENCE):
                caches["limits"].delete(key)
