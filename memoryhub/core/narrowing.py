"""Filters a long list in a time that doesn't grow with its table.

What is rare is best found from its own index, and what is common by going down the
list and testing each row. SQLite can't tell which it has been given, so this looks.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryhub.core.paging import after

Row = TypeVar("Row", bound=Model)
# So many rows can be fetched and sorted, or tested, in a few milliseconds.
FEW = 2000
GROWTH = 4


@dataclass(frozen=True)
class Condition:
    # Tests one row.
    holds: Q | Exists
    # Selects from an index the primary key of every row that passes, perhaps twice.
    candidates: RawSQL | None = None
    # False if there may be candidates that don't pass.
    is_exact: bool = True


def selected(rows: QuerySet[Any], field: str = "pk") -> RawSQL:
    """One field of these rows, as the candidates of a condition."""
    return RawSQL(*rows.values_list(field).query.sql_with_params())


def has_row(related: QuerySet[Any], field: str) -> Condition:
    """Holds for the rows that one of `related` points to with this field."""
    holds = Exists(related.filter(**{field: OuterRef("pk")}))
    return Condition(holds, selected(related, field))


def either(*candidates: RawSQL) -> RawSQL:
    """Selects what any of them selects."""
    sql = " UNION ALL ".join(part.sql for part in candidates)
    return RawSQL(sql, [value for part in candidates for value in part.params])


def _first(candidates: RawSQL, most: int) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(f"{candidates.sql} LIMIT {most}", candidates.params)
        return [pk for (pk,) in cursor.fetchall()]


def _listed(pks: list[int]) -> RawSQL:
    """Selects these keys. As one parameter, they cost far less than as thousands."""
    if connection.vendor == "postgresql":
        array = "{" + ",".join(map(str, pks)) + "}"
        return RawSQL("SELECT unnest(%s::bigint[])", [array])
    return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(pks)])


@dataclass
class Narrowed(Generic[Row]):
    """Those of `rows` for which all the conditions hold.

    An index must give `rows` in the list's order. Put the condition that is likely
    to be rarest first.
    """

    rows: QuerySet[Row]
    conditions: Sequence[Condition] = ()

    def all(self) -> QuerySet[Row]:
        """Every matching row, for an exact count or an action."""
        if not self._indexed:
            return self._tested()
        if self._rarest:
            return self._among(*self._rarest)
        return self._among(*self._indexed[0])

    def where(self, test: Q) -> "Narrowed[Row]":
        """With one more condition, which no index serves."""
        return Narrowed(self.rows, [*self.conditions, Condition(test)])

    def for_page(
        self, order: Sequence[str], cursor: str | None, size: int
    ) -> QuerySet[Row]:
        """Matching rows that include this page's and, if there is one, the next."""
        if self._rarest or not self._indexed:
            return self.all()
        # The matches may lie together, far down the list. So both ways are tried by
        # turns, each time further, and the shorter one ends it.
        condition, candidates = self._indexed[0]
        reach = FEW
        while (near := self._near(order, cursor, size + 1, reach)) is None:
            reach *= GROWTH
            pks = _first(candidates, reach)
            if len(pks) < reach:
                return self._among(condition, _listed(pks))
        return self.rows.model._default_manager.filter(pk__in=near)

    def count_up_to(self, most: int) -> int:
        """How many rows match, or `most` + 1 if more do."""
        if self._rarest or not self._indexed:
            return self.all()[: most + 1].count()
        condition, candidates = self._indexed[0]
        sample, sample_size = self._first_sample, FEW
        while True:
            count = self._among(condition, _listed(sample))[: most + 1].count()
            if count > most or len(sample) < sample_size:
                return count
            sample_size *= GROWTH
            sample = _first(candidates, sample_size)

    @cached_property
    def _indexed(self) -> list[tuple[Condition, RawSQL]]:
        return [(one, one.candidates) for one in self.conditions if one.candidates]

    @cached_property
    def _first_sample(self) -> list[int]:
        _, candidates = self._indexed[0]
        return _first(candidates, FEW)

    @cached_property
    def _rarest(self) -> tuple[Condition | None, RawSQL] | None:
        """The condition with the fewest candidates, and those, if they are few."""
        if not self._indexed:
            return None
        rarest: Condition | None = self._indexed[0][0]
        fewest = self._first_sample
        for condition, candidates in [*self._indexed[1:], (None, selected(self.rows))]:
            pks = _first(candidates, len(fewest))
            if len(pks) < len(fewest):
                rarest, fewest = condition, pks
        return (rarest, _listed(fewest)) if len(fewest) < FEW else None

    def _tested(self, *, passed: Condition | None = None) -> QuerySet[Row]:
        left = [one for one in self.conditions if one is not passed or not one.is_exact]
        return self.rows.filter(*(one.holds for one in left))

    def _among(self, condition: Condition | None, pks: RawSQL) -> QuerySet[Row]:
        """The matching rows among a condition's candidates."""
        # Nested, or SQLite would go through the list's index in search of them.
        matches = self._tested(passed=condition).filter(pk=OuterRef("pk"))
        return self.rows.model._default_manager.filter(Exists(matches), pk__in=pks)

    def _near(
        self, order: Sequence[str], cursor: str | None, wanted: int, reach: int
    ) -> list[int] | None:
        """The keys of the next matches, if the next `reach` rows hold enough.

        `order` must be descending.
        """
        field = order[0].removeprefix("-")
        ahead = after(self.rows, order, cursor).order_by(*order)
        edge = ahead.values_list(field, flat=True)[reach : reach + 1].first()
        near = after(self._tested(), order, cursor).order_by(*order)
        if edge is not None:
            near = near.filter(**{f"{field}__gte": edge})
        pks = list(near.values_list("pk", flat=True)[:wanted])
        return pks if edge is None or len(pks) == wanted else None
