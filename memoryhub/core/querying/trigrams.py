"""Finds a part of a word, on each database's index of three-letter runs.

That is FTS5 or pg_trgm. Migrations create the indexes. PostgreSQL runs the same query
without one, if it lacks the extension.
"""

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
            return self.scanned_for(*usable)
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
        """The same for parts of any length, if need be by reading the whole table."""
        holds = f"{self.joined} LIKE %s ESCAPE '\\'"
        if connection.vendor == "postgresql":
            holds = f"upper({self.joined}) LIKE upper(%s)"
        holds_all = " AND ".join([holds] * len(parts))
        patterns = [f"%{connection.ops.prep_for_like_query(part)}%" for part in parts]
        return RawSQL(f"SELECT id FROM {self.table} WHERE {holds_all}", patterns)


USER_TEXT = TrigramIndex(
    "user_trigrams", "accounts_enduser", "external_id || ' ' || name || ' ' || email"
)
MEMORY_TEXT = TrigramIndex(
    "memory_trigrams", "memories_memory", "name || ' ' || content"
)
