"""Shows other processes that some work is still running.

Work that ends by a crash or a lost database can't say so. Its row falls silent instead.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from memoryhub.core.database import release_connection

Key = TypeVar("Key")
BEAT_SECONDS = 1
SILENCE = timedelta(seconds=4)


def is_recent(seen_at: datetime | None) -> bool:
    return seen_at is not None and timezone.now() - seen_at < SILENCE


class Heartbeat(Generic[Key]):
    """Calls `renew` every second, from one thread, with the keys of running work."""

    def __init__(self, renew: Callable[[list[Key]], None]) -> None:
        self._renew = renew
        self._running: set[Key] = set()
        self._lock = threading.Lock()
        self._is_beating = False

    def is_running(self, key: Key) -> bool:
        """Says whether the work runs in this process."""
        return key in self._running

    @contextmanager
    def during(self, key: Key) -> Iterator[None]:
        with self._lock:
            self._running.add(key)
            if not self._is_beating:
                self._is_beating = True
                threading.Thread(target=self._beat, daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._running.discard(key)

    def _beat(self) -> None:
        while True:
            time.sleep(BEAT_SECONDS)
            with self._lock:
                keys = list(self._running)
            if not keys:
                continue
            try:
                self._renew(keys)
            except DatabaseError:
                # The work itself reports the outage. The next beat reconnects.
                connection.close()
            release_connection()
