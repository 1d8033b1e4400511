"""Scratch tables on disk, which keep an import's memory flat."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


def scratch_database(schema: str) -> sqlite3.Connection:
    """A private database that moves to a nameless file as it grows."""
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return database


@dataclass
class Spooled:
    """The JSON values under one key of a `Spool`, in the order they were added."""

    database: sqlite3.Connection
    key: str

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in self.with_places())

    def with_places(self) -> Iterator[tuple[str, Any]]:
        query = "SELECT place, value FROM items WHERE key = ? ORDER BY rowid"
        for place, value in self.database.execute(query, [self.key]):
            yield place, json.loads(value)

    def size(self) -> int:
        """The length of the values as JSON."""
        query = "SELECT total(length(value)) FROM items WHERE key = ?"
        return int(self.database.execute(query, [self.key]).fetchone()[0])


class Spool:
    """JSON values, gathered by key."""

    def __init__(self) -> None:
        self._database = scratch_database(
            "CREATE TABLE items (key, place, value); CREATE INDEX keys ON items (key);"
        )

    def add(self, key: str, place: str, value: Any) -> None:
        row = [key, place, json.dumps(value)]
        self._database.execute("INSERT INTO items VALUES (?, ?, ?)", row)

    def under(self, key: str) -> Spooled:
        return Spooled(self._database, key)

    def groups(self) -> Iterator[Spooled]:
        query = "SELECT key FROM items GROUP BY key ORDER BY min(rowid)"
        for (key,) in self._database.execute(query):
            yield self.under(key)

    def close(self) -> None:
        self._database.close()
