"""What differs between SQLite and PostgreSQL, in one place."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from django.db import OperationalError, connection, models
from django.db.backends.signals import connection_created
from django.db.transaction import TransactionManagementError
from django.dispatch import receiver
from numpy.typing import NDArray

from memoryhub.core import vector_blobs

Vector = NDArray[np.float32]
T = TypeVar("T")
Row = TypeVar("Row", bound=models.Model)


class VectorField(models.Field):
    """A pgvector `halfvec` of any width on PostgreSQL, and a blob on SQLite.

    The column is made as `vector`. A migration halves it, unless pgvector is too old.
    """

    def db_type(self, connection: Any) -> str:
        if connection.vendor == "postgresql":
            return "vector"
        return "blob"

    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        # Parsing pgvector's text form costs far more than the search itself.
        if compiler.connection.vendor == "postgresql":
            sql = f"vector_send({sql}::vector)"
        return sql, params

    def from_db_value(
        self, value: Any, expression: Any, connection: Any
    ) -> Vector | None:
        if value is None:
            return None
        if connection.vendor == "postgresql":
            return np.frombuffer(value, dtype=">f4", offset=4).astype(np.float32)
        return vector_blobs.decode(value)

    def get_db_prep_value(
        self, value: Any, connection: Any, prepared: bool = False
    ) -> Any:
        if value is None:
            return None
        if connection.vendor != "postgresql":
            return vector_blobs.encode(np.asarray(value, dtype=np.float32))
        # Five digits hold a float16 exactly. One format call is several times faster
        # than pgvector's own.
        halves = np.asarray(value, dtype=np.float16)
        template = ",".join(["%.5g"] * len(halves))
        numbers = template % tuple(halves.tolist())
        return f"[{numbers}]"


@models.JSONField.register_lookup
class HasItem(models.Lookup):
    """`tags__has_item="x"`: the list holds that string.

    Django's `contains` doesn't work on SQLite.
    """

    lookup_name = "has_item"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        params = (*params, self.rhs)
        if connection.vendor == "postgresql":
            return f"{column} ? %s", params
        return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value = %s)", params


def _same_json(left: Any, right: Any) -> bool:
    """Equality as PostgreSQL's jsonb has it: 1 is 1.0, but is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        if left.keys() != right.keys():
            return False
        return all(_same_json(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def _has_entry(document: str, key: str, value: str) -> bool:
    entries = json.loads(document)
    return key in entries and _same_json(entries[key], json.loads(value))


def _close_after_refused_begin(
    execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
) -> Any:
    """Closes the cursor of a failed BEGIN, the only one that Django leaves open.

    Otherwise the garbage collector closes it, on any thread, and has to wait for the
    cursor's connection. If that thread holds the write lock while the connection is
    waiting for the lock, all writing stops until the wait times out.
    """
    try:
        return execute(sql, params, many, context)
    except OperationalError:
        if sql.startswith("BEGIN"):
            context["cursor"].close()
        raise


@receiver(connection_created)
def _set_up_sqlite(connection: Any, **_: Any) -> None:
    if connection.vendor != "sqlite":
        return
    connection.connection.create_function("has_entry", 3, _has_entry)
    if _close_after_refused_begin not in connection.execute_wrappers:
        # At the front, since `execute_wrapper` removes its own from the end.
        connection.execute_wrappers.insert(0, _close_after_refused_begin)


@models.JSONField.register_lookup
class HasEntry(models.Lookup):
    """`metadata__has_entry=(key, value)`: the object has exactly that value there.

    Django's key lookups take "2024" for an index, and on SQLite "true" for true.
    """

    lookup_name = "has_entry"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        key, value = self.rhs
        # Several times faster than a call into Python.
        if connection.vendor == "sqlite" and isinstance(value, str):
            is_entry = "key = %s AND type = 'text' AND atom = %s"
            sql = f"EXISTS (SELECT 1 FROM json_each({column}) WHERE {is_entry})"
            return sql, (*params, key, value)
        params = (*params, key, json.dumps(value))
        if connection.vendor == "postgresql":
            return f"({column} -> %s::text) = %s::jsonb", params
        return f"has_entry({column}, %s, %s)", params


@models.CharField.register_lookup
class HasPrefix(models.Lookup):
    """As `startswith`, but case counts on SQLite too, as ids and keys need."""

    lookup_name = "has_prefix"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        return f"substr({column}, 1, %s) = %s", [*params, len(self.rhs), self.rhs]


def locked_row(model: type[Row], pk: int) -> Row | None:
    """Locks a row until the transaction ends, and returns it as it is stored now.

    This is `select_for_update(no_key=True)` in plain SQL, since every write takes two
    locks, and building those queries would be a third of an append's time.
    """
    if not connection.in_atomic_block:
        raise TransactionManagementError("A lock needs a transaction.")
    sql = f'SELECT * FROM "{model._meta.db_table}" WHERE "id" = %s'
    # On SQLite, a transaction holds the whole database already.
    if connection.vendor == "postgresql":
        sql += " FOR NO KEY UPDATE"
    rows = list(model._default_manager.raw(sql, [pk]))
    return rows[0] if rows else None


@contextmanager
def sqlite_set(**pragmas: int | str) -> Iterator[None]:
    """Changes these settings of this thread's SQLite connection within the block."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        usual = {
            name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas
        }
        try:
            for name, value in pragmas.items():
                cursor.execute(f"PRAGMA {name}={value}")
            yield
        finally:
            for name, value in usual.items():
                cursor.execute(f"PRAGMA {name}={value}")


def waiting_at_most(milliseconds: int) -> AbstractContextManager[None]:
    """Limits how long SQLite waits for others within the block."""
    return sqlite_set(busy_timeout=milliseconds)


@contextmanager
def checkpoint_afterwards() -> Iterator[None]:
    """SQLite copies its log to its file after the block, and not as part of a commit.

    Others can write while it does, so that time needn't count as holding them up.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with sqlite_set(wal_autocheckpoint=0):
        yield
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")


def limit_lock_waits(milliseconds: int) -> None:
    """Until the transaction ends, a longer wait for one of PostgreSQL's locks fails."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = {milliseconds}")


def release_connection() -> None:
    """Returns a pooled connection before a long wait, such as for a model."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def let_others_write(seconds: float) -> None:
    """Pauses between the transactions of a long job.

    SQLite has one writer and no queue for it, so chat could starve.
    """
    if connection.vendor == "sqlite":
        time.sleep(seconds)


def in_order(
    rows: models.QuerySet[Any, Any], key: str = "pk", size: int = 200
) -> Iterator[Any]:
    """Yields rows in batches, by a unique `key`.

    No cursor stays open between batches, so a slow reader blocks no checkpoint.
    """
    batch = list(rows.order_by(key)[:size])
    yield from batch
    while len(batch) == size:
        last = batch[-1]
        if isinstance(last, dict):
            reached = last[key]
        else:
            reached = getattr(last, key)
        batch = list(rows.filter(**{f"{key}__gt": reached}).order_by(key)[:size])
        yield from batch


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
