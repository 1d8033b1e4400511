"""Names the cause when the database or a disk fails.

The causes are our own sentences, chosen by error code: a driver's may quote a row.
"""

import errno
import logging
import sqlite3
from dataclasses import dataclass
from typing import Any

from django.db import InterfaceError, OperationalError, connection

from memoryhub.core import health
from memoryhub.core.errors import Unavailable

logger = logging.getLogger(__name__)

DATABASE = "database"
# A part of its own, because reads go on working and must not count as its recovery.
STORAGE = "database storage"


@dataclass(frozen=True)
class Outage:
    cause: str
    part: str | None = None


FULL = Outage("The database's disk is full.", STORAGE)
UNWRITABLE = Outage("The database's disk is full or failing.", STORAGE)
READ_ONLY = Outage("The database is read-only.", STORAGE)
BUSY = Outage("The database is busy.")
LOCKED = Outage("Another process keeps this data locked, and may be suspended.")
STOOD_STILL = Outage("The database undid a change that had stood still for too long.")
UNREACHABLE = Outage("The database is not available.", DATABASE)

BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR: UNWRITABLE,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_BUSY: BUSY,
}
BY_SQLSTATE = {
    "53100": FULL,
    "58030": UNWRITABLE,
    "25006": READ_ONLY,
    # A deadlock, which the server has ended by undoing this transaction.
    "40P01": BUSY,
    "55P03": LOCKED,
    "25P03": STOOD_STILL,
}
BY_ERRNO: dict[int | None, Outage] = {
    errno.ENOSPC: Outage("The server's disk is full."),
    errno.EDQUOT: Outage("The server's disk quota is full."),
    errno.EFBIG: Outage("The server's disk is full, or limits the size of a file."),
    errno.EROFS: Outage("The server's disk is read-only."),
}


def outage_of(error: BaseException) -> Outage | None:
    """What the error shows to be wrong, or None if it is of another kind."""
    if isinstance(error, OSError):
        return BY_ERRNO.get(error.errno)
    from_driver = error.__cause__
    # The low byte of an extended result code is its primary code.
    sqlite_code = getattr(from_driver, "sqlite_errorcode", 0) & 0xFF
    sqlstate = getattr(from_driver, "sqlstate", "")
    outage = BY_SQLITE_CODE.get(sqlite_code) or BY_SQLSTATE.get(sqlstate)
    if outage is None and isinstance(error, OperationalError | InterfaceError):
        return UNREACHABLE
    return outage


def report(outage: Outage) -> None:
    if outage.part:
        health.report_failure(outage.part, outage.cause)
    if outage is READ_ONLY and not connection.in_atomic_block:
        # A connection that was opened read-only stays so after the database recovers.
        connection.close()
        pool: Any = getattr(connection, "pool", None)
        if pool:
            pool.drain()


def refusal_for(error: BaseException) -> Unavailable | None:
    """Reports the outage that a request met, and returns the answer to it."""
    outage = outage_of(error)
    if outage is None:
        return None
    logger.error("A request failed. %s", outage.cause)
    report(outage)
    refusal = Unavailable(f"{outage.cause} Try again shortly.")
    refusal.headers["Retry-After"] = "2"
    return refusal
