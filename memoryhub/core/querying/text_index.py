"""Each database's own index over a table's `terms`: FTS5 or GIN.

Migrations create them.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import connection
from django.db.models.expressions import RawSQL

from memoryhub.core.querying.terms_field import holds_phrase, integers_of

# FTS5's default: it merges segments once it has so many of one size.
USUAL_AUTOMERGE = 4

# So many matches tell a frequency well enough.
EVIDENCE = 25
# GIN reads all of a term's entries before it gives the first. For terms in this share
# of the rows, reading so many of the newest rows finds a few thousand sooner.
WORTH_A_SCAN = 0.06
SCANNED_ROWS = 50_000


def _all_of(codes: Collection[str]) -> str:
    """The FTS5 query for rows that hold every one of the codes."""
    return " ".join(f'"{code}"' for code in codes)


@dataclass(frozen=True)
class TextIndex:
    name: str
    table: str
    # The column that says what a row is about. `select` may use no other.
    key: str

    def is_frequent(self, codes: Collection[str], phrase: str, *, share: float) -> bool:
        """Whether about this share of the rows match, going by the newest ones."""
        newest = self._scanned(codes, "1", phrase, rows=round(EVIDENCE / share))
        with connection.cursor() as cursor:
            cursor.execute(f"{newest.sql} LIMIT {EVIDENCE}", newest.params)
            return len(cursor.fetchall()) == EVIDENCE

    def matching(
        self, codes: Collection[str], select: str, *, phrase: str = ""
    ) -> RawSQL:
        """Selects from the rows that hold every one of these term codes.

        A LIMIT after it stops the work. `select` is a column or a subquery, which calls
        the table's row `found`. With `phrase`, the row's terms must also hold those
        codes side by side.
        """
        if connection.vendor == "postgresql":
            return self._on_postgres(codes, select, phrase)
        return RawSQL(
            f"SELECT {select} FROM {self.name} "
            f"CROSS JOIN {self.table} AS found ON found.id = {self.name}.rowid "
            f"WHERE {self.name} MATCH %s AND found.terms LIKE %s "
            f"ORDER BY {self.name}.rowid DESC",
            [_all_of(codes), f"%{phrase}%"],
        )

    def _scanned(
        self, codes: Collection[str], select: str, phrase: str, *, rows: int
    ) -> RawSQL:
        """Like `matching`, but only among the newest rows, and without the index."""
        parts = [phrase] if phrase else codes
        tests = [holds_phrase("found.terms", one, connection.vendor) for one in parts]
        holds = " AND ".join(sql for sql, _ in tests)
        newest = (
            f"SELECT {self.key}, terms FROM {self.table} ORDER BY id DESC LIMIT {rows}"
        )
        return RawSQL(
            f"SELECT {select} FROM ({newest}) AS found WHERE {holds}",
            [value for _, values in tests for value in values],
        )

    def _on_postgres(self, codes: Collection[str], select: str, phrase: str) -> RawSQL:
        in_order, values = holds_phrase("terms", phrase, connection.vendor)
        # The extension intarray has an operator of that name, which the index lacks.
        in_index = (
            f"SELECT {select} FROM {self.table} AS found "
            f"WHERE terms OPERATOR(pg_catalog.@>) %s::integer[] AND {in_order}"
        )
        # This hides a LIMIT from the planner, which would scan the table for its sake.
        from_index = RawSQL(
            f"WITH hits AS MATERIALIZED ({in_index}) SELECT * FROM hits",
            [list(integers_of(" ".join(codes))), *values],
        )
        if not self.is_frequent(codes, phrase, share=WORTH_A_SCAN):
            return from_index
        # The index is read only if more are asked for, and gives these again.
        newest = self._scanned(codes, select, phrase, rows=SCANNED_ROWS)
        return RawSQL(
            f"{newest.sql} UNION ALL ({from_index.sql})",
            [*newest.params, *from_index.params],
        )


@contextmanager
def without_merging(index_name: str) -> Iterator[None]:
    """For deletions that `drop_deleted_terms` will follow, since it merges everything.

    The setting is stored, so call this in a transaction: then nobody else ever sees it.
    """
    if connection.vendor != "sqlite":
        yield
        return
    change = f"INSERT INTO {index_name}({index_name}, rank) VALUES ('automerge', %s)"
    with connection.cursor() as cursor:
        cursor.execute(change, [0])
        yield
        cursor.execute(change, [USUAL_AUTOMERGE])


def drop_deleted_terms(index_name: str) -> None:
    """Optimizes one of SQLite's text indexes, which holds deleted terms until then."""
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {index_name}({index_name}) VALUES ('optimize')")


PASSAGES = TextIndex("passage_search", "conversations_passage", "message_id")
MEMORIES = TextIndex("memory_search", "memories_memory", "id")
