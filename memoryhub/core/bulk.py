"""Statements for thousands of rows, which take their values as one parameter.

Django would spend longer on building such a statement than the database on running it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, models, transaction
from django.db.models.expressions import RawSQL

Keys = Sequence[int] | Sequence[str]


def listed(keys: Keys) -> RawSQL:
    """Selects these keys. As one parameter, they cost far less than as thousands.

    An empty list is taken for one of numbers.
    """
    as_json = json.dumps(keys, ensure_ascii=False)
    if connection.vendor != "postgresql":
        return RawSQL("SELECT value FROM json_each(%s)", [as_json])
    if keys and isinstance(keys[0], str):
        return RawSQL("SELECT json_array_elements_text(%s::json)", [as_json])
    # The planner knows an array's length, but not that of a list in JSON.
    return RawSQL("SELECT unnest(%s::bigint[])", ["{" + as_json[1:-1] + "}"])


def is_among(column: str, select: str) -> str:
    """SQL that goes once through the column's index, in order, for what is selected.

    With IN, PostgreSQL would join instead, which takes three times as long.
    """
    if connection.vendor == "postgresql":
        return f"{column} = ANY(ARRAY({select}))"
    return f"{column} IN ({select})"


@contextmanager
def by_index() -> Iterator[None]:
    """Keeps PostgreSQL from scanning a table for `is_among`, if it has an index.

    It guesses that ten keys are selected, and would compare each row with thousands.
    """
    if connection.vendor != "postgresql":
        yield
        return
    is_nested = connection.in_atomic_block
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        # Before version 18, a scan that it can't avoid seems worth compiling.
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        yield
        if is_nested:
            cursor.execute(
                "SET LOCAL enable_seqscan = DEFAULT; SET LOCAL jit = DEFAULT"
            )


def columns(rows: models.QuerySet[Any], *names: str) -> list[list[Any]]:
    """A list of the rows' values for each of these number or text fields.

    They come as one row. Python's SQLite driver gives up the interpreter for each row,
    and on a busy server has to wait to get it back.
    """
    select, params = rows.values(*names).query.sql_with_params()
    gather = 'json_group_array("{}")'
    if connection.vendor == "postgresql":
        gather = """coalesce(json_agg("{}"), '[]')::text"""
    gathered = ", ".join(map(gather.format, names))
    with by_index(), connection.cursor() as cursor:
        cursor.execute(f"SELECT {gathered} FROM ({select}) AS found", params)
        return [json.loads(values) for values in cursor.fetchone()]


def delete_where(model: type[models.Model], column: str, values: Keys) -> None:
    """Deletes the rows that have one of the values, and nothing that points to them."""
    if not values:
        return
    keys = listed(values)
    condition = is_among(f'"{column}"', keys.sql)
    with connection.cursor() as cursor:
        cursor.execute(
            f'DELETE FROM "{model._meta.db_table}" WHERE {condition}', keys.params
        )


def insert_missing(
    model: type[models.Model], column: str, values: Sequence[str]
) -> None:
    """Adds a row for each value that a table of one unique column lacks."""
    keys = listed(values)
    with connection.cursor() as cursor:
        # Without a WHERE, SQLite would take ON for the start of a join's condition.
        cursor.execute(
            f'INSERT INTO "{model._meta.db_table}" ("{column}") '
            f"SELECT * FROM ({keys.sql}) AS given WHERE true ON CONFLICT DO NOTHING",
            keys.params,
        )
