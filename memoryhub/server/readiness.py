"""Finds out whether the database takes writes, by making one."""

import secrets

from django.db import Error as DatabaseError
from django.db import transaction

from memoryhub.core import health, limits, outages
from memoryhub.core.database import waiting_at_most
from memoryhub.stores.models import StoredHistory

# A probe must answer soon, so it doesn't queue for SQLite's one writer.
SQLITE_PATIENCE_MS = 200


def _write_and_delete(size: int) -> None:
    # Random, so that PostgreSQL can't compress it.
    filler = secrets.token_hex(size // 2)
    key = f"readiness-{secrets.token_hex(8)}"
    with waiting_at_most(SQLITE_PATIENCE_MS), transaction.atomic():
        StoredHistory.objects.create(key=key, messages=[filler]).delete()


def database_problem() -> str | None:
    """Why the database can't be written now, or None if it can."""
    was_unwritable = health.is_failing(outages.STORAGE)
    size = limits.KB
    if was_unwritable:
        # A full disk often has room for a few bytes, so recovery takes a large write.
        size = limits.MESSAGE_BYTES
    try:
        _write_and_delete(size)
    except DatabaseError as error:
        outage = outages.outage_of(error) or outages.UNREACHABLE
        if outage is outages.BUSY and not was_unwritable:
            return None
        outages.report(outage)
        return outage.cause
    health.report_recovery(outages.STORAGE)
    health.report_recovery(outages.DATABASE)
    return None


def look_for_recovery() -> None:
    if health.is_failing(outages.STORAGE):
        database_problem()
