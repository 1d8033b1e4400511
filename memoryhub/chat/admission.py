"""Shares a process between users, so that one who sends a lot slows mostly themselves.

Turns wait here without a database connection, which leaves some for everyone else.
"""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memoryhub.core.database import release_connection

# How many steps of turns run at once.
PLACES = 8
# Messages longer than this are paid for in time: a caller who keeps sending them gets
# this share of the processor, after a burst that is free.
LONG_MESSAGE = 2000
SHARE = 0.1
FREE_SECONDS = 0.3
LONGEST_REST = 5
# A rest is only kept for the sake of someone who has chatted this recently.
COMPANY_SECONDS = 10


@dataclass
class _Caller:
    turn: threading.Lock = field(default_factory=threading.Lock)
    seen_at: float = 0
    rests_until: float = 0
    waiting: int = 0


_places = threading.BoundedSemaphore(PLACES)
# By the hash of who they are, so that no user's id stays in the process.
_callers: dict[int, _Caller] = {}
_registry = threading.Lock()


def _arrive(who: int) -> tuple[_Caller, bool]:
    """Returns the caller's record, and whether anyone else has chatted lately."""
    now = time.monotonic()
    with _registry:
        caller = _callers.pop(who, None) or _Caller()
        # The oldest come first, since each arrival moves to the end.
        while _callers:
            key, oldest = next(iter(_callers.items()))
            if oldest.waiting or oldest.seen_at > now - COMPANY_SECONDS:
                break
            del _callers[key]
        has_company = bool(_callers)
        caller.seen_at = now
        caller.waiting += 1
        _callers[who] = caller
    return caller, has_company


@contextmanager
def _held(lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
    """Holds the lock. If it has to wait, it gives up its database connection first."""
    if not lock.acquire(blocking=False):
        release_connection()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _rest(caller: _Caller) -> None:
    seconds = caller.rests_until - time.monotonic()
    if seconds > 0:
        release_connection()
        time.sleep(seconds)


def _charge(caller: _Caller, seconds_used: float) -> None:
    """Lengthens the caller's rest, so that they use no more than their share."""
    now = time.monotonic()
    start = max(caller.rests_until, now - FREE_SECONDS / SHARE)
    caller.rests_until = min(start + seconds_used / SHARE, now + LONGEST_REST)


@contextmanager
def admitted(who: Hashable, *, length: int = 0) -> Iterator[None]:
    """Runs one step of a turn: one at a time for a caller, and a few in all.

    `length` is that of the message that the step works on.
    """
    caller, has_company = _arrive(hash(who))
    is_paid_for = has_company and length > LONG_MESSAGE
    try:
        with _held(caller.turn):
            if is_paid_for:
                _rest(caller)
            with _held(_places):
                started = time.thread_time()
                yield
            if is_paid_for:
                _charge(caller, time.thread_time() - started)
    finally:
        with _registry:
            caller.waiting -= 1
