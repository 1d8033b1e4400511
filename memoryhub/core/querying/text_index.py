"""Each database's own index over a table's `terms`: FTS5 or GIN.

Migrations create them.
"""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import connection
from django.db.models.expressions import RawSQL


def _all_of(codes: Collection[str]) -> str:
    """The FTS5 query for rows that hold every one of the codes."""
    return " ".join(f'"{code}"' for code in codes)


@dataclass(frozen=True)
class TextIndex:
    name: str
    table: str

    def matching(
        self, codes: Collection[str], select: str, *, phrase: str = ""
    ) -> RawSQL:
        """Selects from the rows that hold every one of these term codes.

        A LIMIT after it stops the work, and on SQLite the newest come first.
        `select` is a column or a subquery, which calls the table's row `found`. With
        `phrase`, the row's terms must also hold those codes side by side.
        """
        in_order = "found.terms LIKE %s"
        if connection.vendor == "postgresql":
            return RawSQL(
                f"SELECT {select} FROM {self.table} AS found "
                f"WHERE string_to_array(terms, ' ') @> %s::text[] AND {in_order}",
                [list(codes), f"%{phrase}%"],
            )
        return RawSQL(
            f"SELECT {select} FROM {self.name} "
            f"CROSS JOIN {self.table} AS found ON found.id = {self.name}.rowid "
            f"WHERE {self.name} MATCH %s AND {in_order} "
            f"ORDER BY {self.name}.rowid DESC",
            [_all_of(codes), f"%{phrase}%"],
        )


def drop_deleted_terms(index_name: str) -> None:
    """Optimizes one of SQLite's text indexes, which holds deleted terms until then."""
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {index_name}({index_name}) VALUES ('optimize')")


PASSAGES = TextIndex("passage_search", "conversations_passage")
MEMORIES = TextIndex("memory_search", "memories_memory")
