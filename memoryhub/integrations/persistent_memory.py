"""A memory that outlasts its process, in a file or in Redis."""

import builtins
import hashlib
import json
import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from memoryhub.core.errors import Conflict, Invalid
from memoryhub.integrations import runtime
from memoryhub.integrations.memory import Memory, Message
from memoryhub.stores.contracts import HistoryBackend

REDIS_SCHEMES = ("redis://", "rediss://", "unix://")
# Tells a history file from a whole database. It spells "MHub".
APPLICATION_ID = 0x4D487562


class HistoryFile(HistoryBackend):
    """Keeps windows in a SQLite file, beside the process's database."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def _run(self, statement: str, *values: str) -> builtins.list[Any]:
        with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            return database.execute(statement, values).fetchall()

    def create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        self._run(f"PRAGMA application_id = {APPLICATION_ID}")
        self._run("CREATE TABLE IF NOT EXISTS histories (key TEXT PRIMARY KEY, value)")

    def is_one(self) -> bool:
        try:
            return self._run("PRAGMA application_id") == [(APPLICATION_ID,)]
        except sqlite3.DatabaseError as error:
            raise Invalid(f"{self.path} is no SQLite file: {error}.") from error

    def get(self, key: str) -> builtins.list[Message] | None:
        rows = self._run("SELECT value FROM histories WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def set(self, key: str, messages: builtins.list[Message]) -> None:
        self._run("REPLACE INTO histories VALUES (?, ?)", key, json.dumps(messages))

    def delete(self, key: str) -> None:
        self._run("DELETE FROM histories WHERE key = ?", key)

    def list(self, prefix: str) -> builtins.list[str]:
        keys = [key for (key,) in self._run("SELECT key FROM histories")]
        return [key for key in keys if key.startswith(prefix)]


@cache
def _history_file(path: Path) -> HistoryFile:
    """One object for a file, since each object's copies are recorded separately."""
    return HistoryFile(path)


def _open(path: Path) -> HistoryFile | None:
    """Makes the file the process's database if it can, or else returns it as a backend.

    A file stays what it was made as, so it reads the same in whichever order it opens.
    """
    file = _history_file(path)
    has_content = path.exists() and path.stat().st_size > 0
    if has_content and file.is_one():
        return file
    try:
        runtime.open_database(path)
    except Conflict:
        if has_content:
            raise
        file.create()
        return file
    return None


class PersistentMemory(Memory):
    """A memory that goes on where it stopped. `location` is a path or a Redis address.

    A file that is opened first in a process becomes its database, as with
    `SQLiteSession`. One that is made later holds the window, as Redis does, and the
    transcript and the facts are in the process's database.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        session_id: str | None = None,
        **settings: Any,
    ) -> None:
        self.location = location = os.fspath(location)
        default_id = "default"
        backend: str | HistoryFile | None = location
        if not location or "://" in location:
            if not location.startswith(REDIS_SCHEMES):
                raise Invalid("Give a file's path, or a redis:// address.")
        else:
            path = Path(location).expanduser().resolve()
            backend = _open(path)
            if backend:
                # Files that share a database are still separate conversations.
                default_id = f"file-{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
        if session_id is None:
            session_id = default_id
        super().__init__(session_id=session_id, backend=backend, **settings)
