"""Queries that are compiled once, for the busiest routes.

There, building a query takes longer than running it. Only this module and `building`
use Django's private compiler, so use it only where a benchmark shows that it pays.
`tests/core/test_prepared.py` compares all of it with the plain ORM.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet
from django.db.models.query import (
    FlatValuesListIterable,
    ModelIterable,
    ValuesListIterable,
)

from memoryhub.core.inserting import insert_all
from memoryhub.core.querying.building import ModelBuilder

Row = TypeVar("Row")
Argument = int | str

# These stand for the arguments while a query is compiled. No real query holds them.
NUMBER_MARK = 1_987_654_000
TEXT_MARK = "\x01argument "
# From this many rows, one long statement is faster than a kept plan.
MANY_ROWS = 30


def planned_cursor() -> Any:
    """Returns a cursor for whose statements PostgreSQL keeps the plans.

    Planning a short query costs more than running it. Django's own cursor writes the
    parameters into the text, so no two of its statements are alike.
    """
    connection: Any = connections[DEFAULT_DB_ALIAS]
    if connection.vendor != "postgresql":
        return connection.cursor()
    connection.ensure_connection()
    with connection.wrap_database_errors:
        cursor = connection.Database.Cursor(connection.connection)
        return connection._prepare_cursor(cursor)


@dataclass(frozen=True)
class _Compiled:
    """A query that was built with marks in place of its arguments."""

    sql: str
    parameters: Sequence[Any]
    marks: list[Argument]
    # By column: the functions that make a field's value of it, and its expression.
    converters: dict[int, tuple[list[Callable[..., Any]], Any]]
    shape: Callable[[list[Any]], Any]

    def fetch(self, arguments: Sequence[Argument]) -> list[Any]:
        by_mark = dict(zip(self.marks, arguments, strict=True))
        parameters = [by_mark.get(value, value) for value in self.parameters]
        with planned_cursor() as cursor:
            cursor.execute(self.sql, parameters)
            return cursor.fetchall()

    def convert(self, fetched: list[Any]) -> list[Any]:
        connection = connections[DEFAULT_DB_ALIAS]
        results = []
        for row in map(list, fetched):
            for column, (converters, expression) in self.converters.items():
                for converter in converters:
                    row[column] = converter(row[column], expression, connection)
            results.append(self.shape(row))
        return results


def _shape_of(queryset: Any, compiler: Any) -> Callable[[list[Any]], Any]:
    """The function that makes of a row what the queryset would yield."""
    kind = queryset._iterable_class
    if kind is ValuesListIterable:
        return tuple
    if kind is FlatValuesListIterable:
        return itemgetter(0)
    if kind is ModelIterable and not compiler.annotation_col_map:
        return ModelBuilder.of(compiler.klass_info, compiler.select).build
    raise TypeError("A prepared query gives plain models, or a `values_list`.")


def _mark(position: int, argument: Argument) -> Argument:
    if isinstance(argument, int):
        return NUMBER_MARK + position
    return f"{TEXT_MARK}{position}"


def _compile(build: Callable[..., Any], arguments: Sequence[Argument]) -> _Compiled:
    marks = [_mark(position, value) for position, value in enumerate(arguments)]
    queryset = build(*marks)
    if queryset.query.select_for_update:
        # Django checks that a lock is inside a transaction only as it compiles.
        raise TypeError("A locking query can't be prepared.")
    compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
    sql, parameters = compiler.as_sql()
    if not all(mark in parameters for mark in marks):
        raise TypeError("A prepared query must pass its arguments on unchanged.")
    columns = [column for column, *_ in compiler.select[: compiler.col_count]]
    converters = compiler.get_converters(columns)
    return _Compiled(sql, parameters, marks, converters, _shape_of(queryset, compiler))


class Prepared(Generic[Row]):
    """A read that gives `list(build(*arguments))`, but calls `build` only once.

    `build` takes whole numbers and strings, and may only pass them to lookups as they
    are. It may not lock rows.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self.build = build
        self._compiled: _Compiled | None = None

    def __call__(self, *arguments: Argument) -> list[Row]:
        if self._compiled is None:
            self._compiled = _compile(self.build, arguments)
        return self._compiled.convert(self._compiled.fetch(arguments))

    def first(self, *arguments: Argument) -> Row | None:
        return next(iter(self(*arguments)), None)


def _stored_values(row: Model, fields: Sequence[Any], connection: Any) -> list[Any]:
    return [
        field.get_db_prep_save(getattr(row, field.attname), connection)
        for field in fields
    ]


def update_row(row: Model, *names: str) -> None:
    """Does `save(update_fields=names)`, without signals, in a fraction of its time."""
    update_rows([row], *names)


def update_rows(rows: Sequence[Model], *names: str) -> None:
    if not rows:
        return
    table, connection = rows[0]._meta, connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [table.get_field(name) for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE "{table.db_table}" SET {assignments} WHERE "id" = %s'
    values = [[*_stored_values(row, fields, connection), row.pk] for row in rows]
    with planned_cursor() as cursor:
        if len(values) == 1:
            cursor.execute(sql, values[0])
        else:
            cursor.executemany(sql, values)


def _insert_each(rows: Sequence[Model]) -> list[int]:
    """Uses one statement, and so one plan, for any row count. Returns the keys."""
    connection = connections[DEFAULT_DB_ALIAS]
    table = rows[0]._meta
    fields = [field for field in table.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    places = ", ".join(["%s"] * len(fields))
    sql = f'INSERT INTO "{table.db_table}" ({columns}) VALUES ({places}) RETURNING "id"'
    values = [_stored_values(row, fields, connection) for row in rows]
    with planned_cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql" and len(rows) > 1:
            # In one round trip.
            cursor.cursor.executemany(sql, values, returning=True)
            return [result.fetchone()[0] for result in cursor.cursor.results()]
        return [cursor.execute(sql, one).fetchall()[0][0] for one in values]


def insert_rows(rows: Sequence[Model]) -> None:
    """Does `bulk_create`, in a fraction of its time."""
    if not rows:
        return
    pks = insert_all(rows) if len(rows) >= MANY_ROWS else _insert_each(rows)
    for row, pk in zip(rows, pks, strict=True):
        vars(row)["id"] = pk
        row._state.adding = False
        row._state.db = DEFAULT_DB_ALIAS
