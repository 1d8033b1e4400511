"""Finds a part of a word, on each database's index of three-letter runs.

That is FTS5 or pg_trgm. Migrations create the indexes. PostgreSQL runs the same query
without one, if it lacks the extension.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection
from django.db.models.expressions import RawSQL

RUN_LENGTH = 3
# More would narrow the search no further.
LONGEST_TEXT = 100


@dataclass(frozen=True)
class TrigramIndex:
    name: str
    table: str
    # The indexed columns, joined as PostgreSQL's index has them.
    joined: str

    def holding(self, *parts: str) -> RawSQL | None:
        """Selects the ids of the rows that `icontains` all the parts, and a few more.

        None if each part is too short for the index.
        """
        usable = [part[:LONGEST_TEXT] for part in parts if len(part) >= RUN_LENGTH]
        if not usable:
            return None
        if connection.vendor == "postgresql":
            return self._where(f"upper({self.joined}) LIKE upper(%s)", usable)
        runs = {
            part[at : at + RUN_LENGTH].replace('"', '""')
            for part in usable
            for at in range(len(part) - RUN_LENGTH + 1)
        }
        return RawSQL(
            f"SELECT rowid FROM {self.name} WHERE {self.name} MATCH %s",
            [" ".join(f'"{run}"' for run in sorted(runs))],
        )

    def scanned_for(self, *parts: str) -> RawSQL:
        """The same for ASCII parts of any length, by reading the whole table."""
        if connection.vendor == "postgresql":
            # Several times faster than in the database's own locale.
            upper = f'upper(({self.joined}) COLLATE "C")'
            return self._where(f"{upper} LIKE %s", [part.upper() for part in parts])
        return self._where(f"{self.joined} LIKE %s ESCAPE '\\'", parts)

    def _where(self, holds: str, parts: Sequence[str]) -> RawSQL:
        holds_all = " AND ".join([holds] * len(parts))
        patterns = [f"%{connection.ops.prep_for_like_query(part)}%" for part in parts]
        return RawSQL(f"SELECT id FROM {self.table} WHERE {holds_all}", patterns)


USER_TEXT = TrigramIndex(
    "user_trigrams", "accounts_enduser", "external_id || ' ' || name || ' ' || email"
)
MEMORY_TEXT = TrigramIndex(
    "memory_trigrams", "memories_memory", "name || ' ' || content"
)
