"""Queries that are compiled once. On the busiest routes, building them took longer than running them."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet

T = TypeVar("T")
# Stand for the arguments while the query is compiled. No real query holds these.
NUMBER_MARK, TEXT_MARK = 1_987_654_000, "\x01argument "


def planned_cursor() -> Any:
    """PostgreSQL keeps the plan of what runs on it. Planning a short query costs more than running it."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    if connection.vendor != "postgresql":
        return connection.cursor()
    connection.ensure_connection()
    with connection.wrap_database_errors:
        # Django's own cursor writes the parameters into the text, so no two statements are alike.
        return connection._prepare_cursor(
            connection.Database.Cursor(connection.connection)
        )


class Prepared(Generic[T]):
    """`build` takes whole numbers and strings, and may only pass them to lookups as they are."""

    def __init__(self, build: Callable[..., QuerySet[Any, T]]) -> None:
        self._build = build
        self._compiled: tuple[Any, ...] | None = None

    def _compile(self, arguments: tuple[int | str, ...]) -> tuple[Any, ...]:
        marks = [
            NUMBER_MARK + n if isinstance(value, int) else f"{TEXT_MARK}{n}"
            for n, value in enumerate(arguments)
        ]
        rows = self._build(*marks)
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        assert all(mark in parameters for mark in marks)
        converters = compiler.get_converters(
            [column for column, *_ in compiler.select[: compiler.col_count]]
        )
        compiler.get_converters = lambda *_: converters
        return rows, compiler, sql, parameters, marks

    def __call__(self, *arguments: int | str) -> list[T]:
        self._compiled = self._compiled or self._compile(arguments)
        template, compiled, sql, parameters, marks = self._compiled
        given = dict(zip(marks, arguments, strict=True))
        compiler = copy(compiled)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        with planned_cursor() as cursor:
            cursor.execute(
                sql, [given.get(parameter, parameter) for parameter in parameters]
            )
            found = cursor.fetchall()
        compiler.execute_sql = lambda *_, **__: [found]
        # Not copy(), which would run the query in order to pickle it.
        rows = object.__new__(type(template))
        vars(rows).update(vars(template), _query=copy(template.query))
        rows.query.get_compiler = lambda *_, **__: compiler
        return list(rows._iterable_class(rows))

    def first(self, *arguments: int | str) -> T | None:
        return next(iter(self(*arguments)), None)


def update_row(row: Model, *names: str) -> None:
    """As `save(update_fields=names)`, without signals, in a fraction of its time."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [row._meta.get_field(name) for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    values = [
        field.get_db_prep_save(getattr(row, field.attname), connection)
        for field in fields
    ]
    with planned_cursor() as cursor:
        cursor.execute(
            f'UPDATE "{row._meta.db_table}" SET {assignments} WHERE "id" = %s',
            [*values, row.pk],
        )


def insert_rows(rows: Sequence[Model]) -> None:
    """As `bulk_create`, but one statement serves any number of rows, so its plan is kept."""
    if not rows:
        return
    connection, table = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in table.concrete_fields if not field.primary_key]
    columns, places = (
        ", ".join(f'"{field.column}"' for field in fields),
        ", ".join(["%s"] * len(fields)),
    )
    sql = f'INSERT INTO "{table.db_table}" ({columns}) VALUES ({places}) RETURNING "id"'
    values = [
        [
            field.get_db_prep_save(getattr(row, field.attname), connection)
            for field in fields
        ]
        for row in rows
    ]
    with planned_cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql" and len(rows) > 1:
            # In one round trip.
            cursor.cursor.executemany(sql, values, returning=True)
            pks = [result.fetchone()[0] for result in cursor.cursor.results()]
        else:
            pks = [cursor.execute(sql, one).fetchall()[0][0] for one in values]
    for row, pk in zip(rows, pks, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS
