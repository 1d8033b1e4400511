"""Makes and inserts thousands of rows.

Django would spend longer on building the rows and their statement than the database on
storing them. No signal is sent, and no field's `pre_save` is called.
"""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

from memoryhub.core.database import batches

Row = TypeVar("Row", bound=models.Model)
# The values of some columns, by name.
Columns = dict[str, Sequence[Any]]

# SQLite takes this many parameters in one statement.
MOST_PARAMETERS = 32_766
# The values of these fields are stored as they are.
PLAIN_FIELDS = (
    models.BooleanField,
    models.CharField,
    models.ForeignKey,
    models.IntegerField,
    models.TextField,
)


@cache
def _defaults(model: Any) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    """The defaults that are the same for every row, and the makers of the others."""
    fixed, made = {}, {}
    for field in model._meta.concrete_fields:
        if field.has_default() and callable(field.default):
            made[field.attname] = field.default
        else:
            fixed[field.attname] = field.get_default()
    return fixed, made


def new_row(model: type[Row], **values: Any) -> Row:
    """As `model(**values)`, for columns only: `user_id`, but not `user`."""
    fixed, made = _defaults(model)
    row = object.__new__(model)
    row.__dict__ = held = {"_state": ModelState(), **fixed, **values}
    for name, make in made.items():
        if name not in values:
            held[name] = make()
    return row


def link(rows: Sequence[models.Model], name: str, target: models.Model) -> None:
    """Sets the foreign key `name` of each row to `target`."""
    key, pk = f"{name}_id", target.pk
    for row in rows:
        vars(row)[key] = pk
        row._state.fields_cache[name] = target


def _json_text(value: Any) -> str | None:
    if value:
        return json.dumps(value)
    if isinstance(value, dict):
        return "{}"
    if isinstance(value, list):
        return "[]"
    return None if value is None else json.dumps(value)


def _time_text(moment: datetime | None) -> str | None:
    """As Django writes a time for SQLite."""
    if moment is None:
        return None
    return str(moment.astimezone(UTC)).removesuffix("+00:00")


def _as_stored(field: Any, values: Sequence[Any], database: Any) -> Sequence[Any]:
    if type(field) is models.JSONField:
        return list(map(_json_text, values))
    if isinstance(field, PLAIN_FIELDS):
        return values
    if type(field) is models.DateTimeField:
        if database.vendor == "postgresql":
            return values
        return list(map(_time_text, values))
    return [
        None if value is None else field.get_db_prep_save(value, database)
        for value in values
    ]


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _copy_to_postgres(
    cursor: Any, table: str, columns: Columns, count: int
) -> list[int]:
    # COPY returns nothing, so the keys are drawn first.
    sequence = "(SELECT pg_get_serial_sequence(%s, 'id')::regclass)"
    cursor.execute(
        f"SELECT nextval({sequence}) FROM generate_series(1, %s)", [table, count]
    )
    pks = [pk for (pk,) in cursor.fetchall()]
    statement = f'COPY "{table}" ({_quoted(["id", *columns])}) FROM STDIN'
    with cursor.db.wrap_database_errors, cursor.copy(statement) as copy:
        for row in zip(pks, *columns.values(), strict=True):
            copy.write_row(row)
    return pks


def _insert_in_sqlite(
    cursor: Any, table: str, columns: Columns, count: int
) -> list[int]:
    """Uses few statements, since a text index is written out after each one."""
    # Most columns hold one value throughout, which is then sent once.
    constant = {
        name: values[0]
        for name, values in columns.items()
        if values.count(values[0]) == count
    }
    varying = {name: columns[name] for name in columns if name not in constant}
    chosen = ["%s"] * len(constant) + [f"column{n + 1}" for n in range(len(varying))]
    insert = (
        f'INSERT INTO "{table}" ({_quoted([*constant, *varying])}) '
        f"SELECT {', '.join(chosen)}"
    )
    listed = list(varying.values()) or [range(count)]
    places = f"({','.join(['%s'] * len(listed))})"
    most_rows = (MOST_PARAMETERS - len(constant)) // len(listed)
    pks: list[int] = []
    for batch in batches(zip(*listed, strict=True), most_rows):
        cursor.execute(
            f"{insert} FROM (VALUES {','.join([places] * len(batch))})",
            [*constant.values(), *chain.from_iterable(batch)],
        )
        # There is one writer, so a statement's keys follow each other.
        pks += range(cursor.lastrowid - len(batch) + 1, cursor.lastrowid + 1)
    return pks


def insert_all(rows: Sequence[models.Model]) -> list[int]:
    """Inserts the rows, and returns their new primary keys."""
    database = connections[DEFAULT_DB_ALIAS]
    table = rows[0]._meta
    columns: Columns = {}
    for field in table.concrete_fields:
        if not field.primary_key:
            values = list(map(attrgetter(field.attname), rows))
            columns[str(field.column)] = _as_stored(field, values, database)
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            return _copy_to_postgres(cursor, table.db_table, columns, len(rows))
        return _insert_in_sqlite(cursor, table.db_table, columns, len(rows))
