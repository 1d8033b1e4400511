"""Finds a part of a word, on each database's index of three-letter runs.

That is FTS5 or pg_trgm. Migrations create the indexes. PostgreSQL runs the same query
without one, if it lacks the extension.
"""

import re
from dataclasses import dataclass

from django.db import connection
from django.db.models.expressions import RawSQL

# The databases agree on the case of these characters, and of no others.
RUN = re.compile("[a-z0-9]{3,}")
# More would narrow the search no further.
LONGEST_TEXT = 100


@dataclass(frozen=True)
class TrigramIndex:
    name: str
    table: str
    # The indexed columns, joined as PostgreSQL's index has them.
    joined: str

    def holding(self, text: str) -> RawSQL | None:
        """Selects the ids of all rows that hold the text in any case, and a few more.

        None if the text has no three ASCII letters or digits in a row.
        """
        ascii_only = re.sub(r"[^\x00-\x7f]", " ", text[:LONGEST_TEXT])
        runs = RUN.findall(ascii_only.lower())
        if not runs:
            return None
        if connection.vendor == "postgresql":
            holds = " AND ".join([f"upper({self.joined}) LIKE %s"] * len(runs))
            patterns = [f"%{run.upper()}%" for run in runs]
            return RawSQL(f"SELECT id FROM {self.table} WHERE {holds}", patterns)
        trigrams = {run[at : at + 3] for run in runs for at in range(len(run) - 2)}
        return RawSQL(
            f"SELECT rowid FROM {self.name} WHERE {self.name} MATCH %s",
            [" ".join(f'"{trigram}"' for trigram in sorted(trigrams))],
        )


USER_TEXT = TrigramIndex(
    "user_trigrams", "accounts_enduser", "external_id || ' ' || name || ' ' || email"
)
MEMORY_TEXT = TrigramIndex(
    "memory_trigrams", "memories_memory", "name || ' ' || content"
)
