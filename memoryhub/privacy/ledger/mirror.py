"""The copy of the ledger in this process's home. It is only ever added to."""

import fcntl
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings
from django.db.models import Count, Max

from memoryhub.core.database import in_order
from memoryhub.core.environment import private_file
from memoryhub.core.health import tolerate
from memoryhub.privacy.ledger import lines
from memoryhub.privacy.models import LedgerEntry

logger = logging.getLogger(__name__)

PART = f"copy of the erasure ledger ({lines.FILE_NAME})"
CONSEQUENCE = "The database has every erasure, and the copy is tried again."
# How the table and the file stood when this process last saw them agree.
_agreed: object = None


def path() -> Path:
    return settings.MEMORYHUB_HOME / lines.FILE_NAME


def read() -> lines.Ledger:
    return lines.read(private_file(path()))


def readable_entries() -> list[LedgerEntry]:
    """The file's entries. Trouble with it is reported, and doesn't stop a start."""
    with tolerate(PART, CONSEQUENCE):
        ledger = read()
        if ledger.damaged:
            logger.warning("Line %d of %s is damaged.", ledger.damaged[0], path())
        return list(ledger.entries.values())
    return []


def _ending_for(content: bytes) -> str:
    """What must follow a last line that was never ended."""
    last_line = content.rpartition(b"\n")[2].replace(b"\0", b"").strip()
    if not last_line:
        return ""
    if last_line.endswith(b"}"):
        return "\n"
    return f"{lines.CUT_SHORT}\n"


def add(entries: Iterable[LedgerEntry]) -> None:
    """Appends those that the file lacks, and waits until they are on the disk."""
    with private_file(path()).open("a+b") as file:
        # Processes may share a home.
        fcntl.flock(file, fcntl.LOCK_EX)
        present = read().entries
        new = [lines.line_of(one) for one in entries if one.erasure_id not in present]
        if not new:
            return
        file.seek(0)
        file.write("".join([_ending_for(file.read()), *new]).encode())
        file.flush()
        os.fsync(file.fileno())


def _file_state() -> tuple[int, int, int]:
    status = private_file(path()).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def update() -> None:
    """Adds what the database has gained. One small query, if nothing has changed."""
    global _agreed
    with tolerate(PART, CONSEQUENCE):
        table_state = LedgerEntry.objects.aggregate(Count("pk"), Max("pk"))
        if _agreed != (table_state, _file_state()):
            add(in_order(LedgerEntry.objects.all()))
            _agreed = (table_state, _file_state())
