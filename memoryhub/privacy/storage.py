"""Gets deleted text out of SQLite's files.

`secure_delete`, which is always on, clears the tables' pages. That leaves copies in
the text indexes and in the write-ahead log, which this module removes.
"""

from threading import Event

from django.db import connection

from memoryhub.accounts.name_index import LETTER_PAIRS
from memoryhub.conversations.models import item_links
from memoryhub.core.database import waiting_at_most
from memoryhub.core.querying.text_index import MEMORIES, PASSAGES, drop_deleted_terms
from memoryhub.core.querying.trigrams import MEMORY_TEXT, USER_TEXT
from memoryhub.core.warnings import warn

BLOCKED = "Another reader keeps SQLite's write-ahead log from being emptied."
PATIENCE_MS = 2000
# Set at first, in case the last process was killed between a redaction and its scrub.
_log_is_dirty = Event()
_log_is_dirty.set()


def _empty_log() -> bool:
    # A waiting checkpoint holds up every writer.
    with waiting_at_most(PATIENCE_MS), connection.cursor() as cursor:
        # A blocked checkpoint says so in its result; it doesn't raise.
        is_busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if is_busy:
        _log_is_dirty.set()
    else:
        _log_is_dirty.clear()
    return not is_busy


def scrub_files() -> bool:
    """Scrubs the files. Returns False if a reader or a transaction is in the way."""
    if connection.vendor != "sqlite":
        return True
    for index in (PASSAGES, MEMORIES, USER_TEXT, MEMORY_TEXT):
        drop_deleted_terms(index.name)
    drop_deleted_terms(item_links.INDEX)
    drop_deleted_terms(LETTER_PAIRS)
    return not connection.in_atomic_block and _empty_log()


def scrub_or_warn() -> None:
    if not scrub_files():
        warn(f"{BLOCKED} The old text leaves it when that reader is done.")


def finish_scrubbing() -> None:
    if connection.vendor == "sqlite" and _log_is_dirty.is_set():
        _empty_log()
