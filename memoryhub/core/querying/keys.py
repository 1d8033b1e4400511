"""Works with selections of primary keys, which are `RawSQL` of one column."""

from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import BooleanField, F, Func, Subquery
from django.db.models.expressions import RawSQL

from memoryhub.core.bulk import is_among

# So many keys can be read from an index and compared in a few milliseconds.
MANY = 50_000


class HasKey(Func):
    """Fetches the rows that have one of these keys, in the order of their index."""

    output_field = BooleanField()

    def __init__(self, keys: RawSQL | Subquery) -> None:
        super().__init__(F("pk"), keys)

    def as_sql(self, compiler: Any, *_: Any, **__: Any) -> Any:
        (column, _params), (select, params) = map(
            compiler.compile, self.get_source_expressions()
        )
        # Without its brackets, or it would be a single value.
        return self.condition(column, select[1:-1]), params

    def condition(self, column: str, select: str) -> str:
        return is_among(column, select)


class KeyIsIn(HasKey):
    """The same test for rows that were found another way. It uses no index."""

    def condition(self, column: str, select: str) -> str:
        return f"({column} IN ({select})) IS TRUE"


def first(keys: RawSQL, most: int) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(f"{keys.sql} LIMIT {most}", keys.params)
        return [pk for (pk,) in cursor.fetchall()]


def are_many(keys: RawSQL) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"{keys.sql} LIMIT 1 OFFSET {MANY}", keys.params)
        return cursor.fetchone() is not None


def shared_by(selections: Sequence[RawSQL]) -> RawSQL:
    parts = [f"SELECT * FROM ({part.sql}) AS part" for part in selections]
    values = [value for part in selections for value in part.params]
    return RawSQL(" INTERSECT ".join(parts), values)
