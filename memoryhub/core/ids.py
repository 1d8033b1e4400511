"""Opaque ids for records that clients refer to."""

import os
import secrets
import time

# Drawn many at a time. Each draw lets other threads run, and then waits for them.
DRAWN_AT_ONCE = 128
_random_parts: list[str] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random_parts.clear)


def _random_part() -> str:
    try:
        return _random_parts.pop()
    except IndexError:
        first, *rest = secrets.token_bytes(8 * DRAWN_AT_ONCE).hex(" ", 8).split()
        _random_parts.extend(rest)
        return first


def new_id(prefix: str) -> str:
    # The leading clock keeps inserts at the end of the id's index.
    return f"{prefix}_{int(time.time()):08x}{_random_part()}"


def with_prefix(prefix: str, some_id: str) -> str:
    """The same id under another prefix, without anything after its digits."""
    digits = some_id.partition("_")[2].partition("_")[0]
    return f"{prefix}_{digits}"


def seconds_in(public_id: str) -> int:
    """The Unix time at which the id was made."""
    _, _, digits = public_id.partition("_")
    return int(digits[:8], 16)


def message_id() -> str:
    return new_id("msg")


def memory_id() -> str:
    return new_id("mem")


def context_id() -> str:
    return new_id("ctx")


def erasure_id() -> str:
    return new_id("era")


def tally_id() -> str:
    return new_id("tal")


def new_epoch() -> int:
    """Returns a mark for one state of a row, for caches to compare.

    It is random, so that a restored backup can't repeat an old mark.
    """
    return secrets.randbits(62)
