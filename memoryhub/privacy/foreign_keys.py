"""Deletes a batch of rows, and checks each foreign key once for the whole batch.

PostgreSQL runs a query for each deleted row and each foreign key that could point to
it. For messages, that takes twenty times as long as deleting them.
"""

from collections.abc import Sequence
from typing import Any

from django.db import IntegrityError, connection, models

from memoryhub.core import bulk

# Turning the checks off also turns off triggers, so the table must have none for
# deletions, which are the 8 in `tgtype`.
MAY_TAKE_OVER = """
    SELECT has_parameter_privilege('session_replication_role', 'SET') AND NOT EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = %s::regclass AND NOT tgisinternal AND tgtype & 8 > 0
    )
"""
# From the catalog, which also knows the tables that Django doesn't. The last column
# says whether it is a plain check of the primary key, with no cascade.
LINKS = """
    SELECT conrelid::regclass::text, quote_ident(attname), confdeltype = 'a'
        AND confkey = (
            SELECT own.conkey FROM pg_constraint AS own
            WHERE own.conrelid = link.confrelid AND own.contype = 'p'
        )
    FROM pg_constraint AS link
    JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
    WHERE confrelid = %s::regclass
"""
FIRST_WITH_PARAMETER_PRIVILEGES = 150_000


def _links_to_check(cursor: Any, table: str) -> list[tuple[str, str]]:
    """Each table and column that points here. Empty if the database must check them."""
    database: Any = connection
    if database.vendor != "postgresql":
        return []
    if database.pg_version < FIRST_WITH_PARAMETER_PRIVILEGES:
        return []
    links = cursor.execute(LINKS, [table]).fetchall()
    if not links or not all(is_plain for _, _, is_plain in links):
        return []
    if not cursor.execute(MAY_TAKE_OVER, [table]).fetchone()[0]:
        return []
    return [(other, column) for other, column, _ in links]


@bulk.by_index()
def _is_pointed_to(
    cursor: Any, links: list[tuple[str, str]], pks: Sequence[int]
) -> bool:
    keys = bulk.listed(pks)
    tests = [
        f"EXISTS (SELECT FROM {other} WHERE {bulk.is_among(column, 'TABLE gone')})"
        for other, column in links
    ]
    cursor.execute(
        f"WITH gone AS ({keys.sql}) SELECT {' OR '.join(tests)}", keys.params
    )
    return cursor.fetchone()[0]


def delete(model: type[models.Model], pks: Sequence[int]) -> None:
    """Call it in a transaction, which fails if anything still points to the rows."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        links = _links_to_check(cursor, table)
        if not links:
            bulk.delete_where(model, "id", pks)
            return
        cursor.execute("SET LOCAL session_replication_role = replica")
        bulk.delete_where(model, "id", pks)
        cursor.execute("SET LOCAL session_replication_role = DEFAULT")
        # Whoever adds a link locks the row that it points to. So the delete has waited
        # for those who came first, whose links show now, and later ones will fail.
        if _is_pointed_to(cursor, links, pks):
            raise IntegrityError(f"A row still points to one of {table}.")
