"""Lets an import finish storing before sweeps take up what it has stored.

An import keeps touching a file in the home, so one that was killed holds nothing up.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from memoryhub.core import queue

LAPSE_SECONDS = 5


def _marker() -> Path:
    return settings.MEMORYHUB_HOME / "importing"


def renew() -> None:
    """Says that an import is storing. Without the file, it is only slower."""
    with suppress(OSError):
        _marker().touch(mode=0o600)


@contextmanager
def storing_first() -> Iterator[None]:
    """Learning and vectors for what the block stores are queued when it ends."""
    with queue.postponing(queue.Job.EMBED):
        try:
            renew()
            yield
        finally:
            with suppress(OSError):
                _marker().unlink()


def _is_importing() -> bool:
    try:
        return abs(time.time() - _marker().stat().st_mtime) < LAPSE_SECONDS
    except OSError:
        return False


def unless_importing(sweep: Callable[[], object]) -> Callable[[], None]:
    def run() -> None:
        if not _is_importing():
            sweep()

    return run
