"""Each database's own index over a table's `terms`: FTS5 or GIN.

Migrations create them.
"""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import connection
from django.db.models.expressions import RawSQL


@dataclass(frozen=True)
class TextIndex:
    name: str
    table: str

    def holding(self, codes: Collection[str], column: str = "id") -> RawSQL:
        """Selects a column of the rows that hold every one of these term codes."""
        select = f"SELECT {column} FROM {self.table} WHERE"
        if connection.vendor == "postgresql":
            return RawSQL(
                f"{select} string_to_array(terms, ' ') @> %s::text[]", [list(codes)]
            )
        matching = f"SELECT rowid FROM {self.name} WHERE {self.name} MATCH %s"
        all_codes = " ".join(f'"{code}"' for code in codes)
        return RawSQL(f"{select} id IN ({matching})", [all_codes])

    def drop_deleted_terms(self) -> None:
        """Optimizes SQLite's index, which holds deleted terms until then."""
        with connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {self.name}({self.name}) VALUES ('optimize')")


PASSAGES = TextIndex("passage_search", "conversations_passage")
MEMORIES = TextIndex("memory_search", "memories_memory")
