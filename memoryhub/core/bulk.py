"""Statements for thousands of rows, which take their values as one parameter.

Django would spend longer on building such a statement than the database on running it.
"""

import json
from collections.abc import Sequence

from django.db import connection, models


def delete_where(
    model: type[models.Model], column: str, values: Sequence[int] | Sequence[str]
) -> None:
    """Deletes the rows that have one of the values, and nothing that points to them."""
    delete = f'DELETE FROM "{model._meta.db_table}" WHERE "{column}"'
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"{delete} = ANY(%s)", [list(values)])
        else:
            listed = "SELECT value FROM json_each(%s)"
            cursor.execute(f"{delete} IN ({listed})", [json.dumps(values)])


def insert_missing(
    model: type[models.Model], column: str, values: Sequence[str]
) -> None:
    """Adds a row for each value that a table of one unique column lacks."""
    listed = "json_each(%s)"
    if connection.vendor == "postgresql":
        listed = "json_array_elements_text(%s::json)"
    with connection.cursor() as cursor:
        # Without a WHERE, SQLite would take ON for the start of a join's condition.
        cursor.execute(
            f'INSERT INTO "{model._meta.db_table}" ("{column}") '
            f"SELECT value FROM {listed} WHERE true ON CONFLICT DO NOTHING",
            [json.dumps(values)],
        )
