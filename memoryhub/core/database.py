"""What differs between SQLite and PostgreSQL, in one place."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from django.db import connection, models
from numpy.typing import NDArray

Vector = NDArray[np.float32]
T = TypeVar("T")


class VectorField(models.Field):
    """A pgvector `vector` of any width on PostgreSQL, and a blob of float32 on SQLite."""

    def db_type(self, connection: Any) -> str:
        return "vector" if connection.vendor == "postgresql" else "blob"

    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        # Parsing pgvector's text form costs far more than the search itself.
        if compiler.connection.vendor == "postgresql":
            sql = f"vector_send({sql})"
        return sql, params

    def from_db_value(
        self, value: Any, expression: Any, connection: Any
    ) -> Vector | None:
        if value is None:
            return None
        if connection.vendor == "postgresql":
            return np.frombuffer(value, dtype=">f4", offset=4).astype(np.float32)
        return np.frombuffer(value, dtype="<f4")

    def get_db_prep_value(
        self, value: Any, connection: Any, prepared: bool = False
    ) -> Any:
        if value is None:
            return None
        vector = np.asarray(value, dtype="<f4")
        if connection.vendor != "postgresql":
            return vector.tobytes()
        # Nine digits hold a float32 exactly, and one format call is several times faster than pgvector's own.
        return "[" + ("%.9g," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


@models.JSONField.register_lookup
class HasItem(models.Lookup):
    """`tags__has_item="x"`: Django's `contains` doesn't work on SQLite."""

    lookup_name = "has_item"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        if connection.vendor == "postgresql":
            return f"{column} ? %s", [*params, self.rhs]
        return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value = %s)", [
            *params,
            self.rhs,
        ]


@models.CharField.register_lookup
class HasPrefix(models.Lookup):
    """`startswith` ignores case on SQLite; ids and keys don't."""

    lookup_name = "has_prefix"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        return f"substr({column}, 1, %s) = %s", [*params, len(self.rhs), self.rhs]


def release_connection() -> None:
    """Returns a pooled connection before a long wait, such as for a model."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def let_others_write(seconds: float) -> None:
    """Between the transactions of a long job. SQLite has one writer and no queue, so chat could starve."""
    if connection.vendor == "sqlite":
        time.sleep(seconds)


def in_order(
    rows: models.QuerySet[Any, Any], key: str = "pk", size: int = 200
) -> Iterator[Any]:
    """Holds no cursor open between batches, so a slow reader blocks no checkpoint. `key` must be unique."""
    batch = list(rows.order_by(key)[:size])
    while batch:
        yield from batch
        last = (
            batch[-1][key] if isinstance(batch[-1], dict) else getattr(batch[-1], key)
        )
        batch = (
            list(rows.filter(**{f"{key}__gt": last}).order_by(key)[:size])
            if len(batch) == size
            else []
        )


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
