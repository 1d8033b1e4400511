"""Filters a long list in a time that doesn't grow with its table.

What is rare is best found from its own index, and what is common by going down the
list and testing each row. SQLite can't tell which it has been given, so this looks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import connection
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import Combinable, RawSQL

from memoryhub.core.bulk import listed
from memoryhub.core.querying.paging import after

Row = TypeVar("Row", bound=Model)
# So many rows can be fetched and sorted, or tested, in a few milliseconds.
FEW = 2000
GROWTH = 4
# So many keys can be read from an index and compared in that time.
MANY = 50_000


@dataclass(frozen=True, eq=False)
class Condition:
    # Tests one row.
    holds: Q | Combinable
    # Selects from an index the primary key of every row that passes, perhaps twice.
    candidates: RawSQL | None = None
    # False if there may be candidates that don't pass.
    is_exact: bool = True
    # True if each candidate takes more than a step in an index to select.
    is_costly: bool = False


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


def _has_many(candidates: RawSQL) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"{candidates.sql} LIMIT 1 OFFSET {MANY}", candidates.params)
        return cursor.fetchone() is not None


def _shared_by(candidates: list[RawSQL]) -> RawSQL:
    parts = [f"SELECT * FROM ({part.sql}) AS part" for part in candidates]
    values = [value for part in candidates for value in part.params]
    return RawSQL(" INTERSECT ".join(parts), values)


class Candidates(NamedTuple):
    """Selects the keys of all the matching rows, and of others."""

    pks: RawSQL
    # The conditions from whose indexes they came.
    of: Sequence[Condition]


@dataclass
class Narrowed(Generic[Row]):
    """Those of `rows` for which all the conditions hold.

    An index must give `rows` in the list's order. Put the condition that is likely
    to be rarest first.
    """

    rows: QuerySet[Row]
    conditions: Sequence[Condition] = ()
    # True if `rows` are only a stretch of the list, such as a week's.
    is_bounded: bool = False

    def where(self, test: Q) -> "Narrowed[Row]":
        """With one more condition, which no index serves."""
        return replace(self, conditions=[*self.conditions, Condition(test)])

    def all(self) -> QuerySet[Row]:
        """Every matching row, for an exact count or an action."""
        if not self._indexed:
            return self._tested()
        return self._among(self._few or self._indexed[0])

    def for_page(
        self, order: Sequence[str], cursor: str | None, size: int
    ) -> QuerySet[Row]:
        """This page's rows and the next row, if any. `order` must be descending."""
        # Keys first, so that whole rows are neither joined nor sorted in vain.
        ahead = after(self._holding_page(order, cursor, size + 1), order, cursor)
        return self._with_keys(ahead.order_by(*order).values("pk")[: size + 1])

    def count_up_to(self, most: int) -> int:
        """How many rows match, or `most` + 1 if more do."""
        if self._few or not self._indexed:
            return self.all()[: most + 1].count()
        first = self._indexed[0]
        sample, reach = self._first_sample, FEW
        while True:
            matches = self._among(Candidates(listed(sample), first.of))
            count = matches[: most + 1].count()
            if count > most or len(sample) < reach:
                return count
            reach *= GROWTH
            sample = _first(first.pks, reach)

    @cached_property
    def _indexed(self) -> list[Candidates]:
        return [
            Candidates(one.candidates, [one])
            for one in self.conditions
            if one.candidates
        ]

    @cached_property
    def _first_sample(self) -> list[int]:
        return _first(self._indexed[0].pks, FEW)

    @cached_property
    def _few(self) -> Candidates | None:
        """Few enough candidates to test them all, if the indexes can give such."""
        if not self._indexed:
            return None
        rarest, fewest = self._indexed[0], self._first_sample
        for other in [*self._indexed[1:], Candidates(selected(self.rows), [])]:
            pks = _first(other.pks, len(fewest))
            if len(pks) < len(fewest):
                rarest, fewest = other, pks
        if len(fewest) < FEW:
            return Candidates(listed(fewest), rarest.of)
        return self._shared()

    def _shared(self) -> Candidates | None:
        """The candidates that several conditions share, if those are fairly few."""
        sources = [one for one in self._indexed if not one.of[0].is_costly]
        if self.is_bounded:
            sources.append(Candidates(selected(self.rows), []))
        if len(sources) > 1:
            sources = [one for one in sources if not _has_many(one.pks)]
        if len(sources) < 2:
            return None
        pks = _first(_shared_by([one.pks for one in sources]), FEW * GROWTH)
        if len(pks) == FEW * GROWTH:
            return None
        return Candidates(listed(pks), [of for one in sources for of in one.of])

    def _with_keys(self, pks: Any) -> QuerySet[Row]:
        return self.rows.model._default_manager.filter(pk__in=pks)

    def _tested(self, *, passed: Sequence[Condition] = ()) -> QuerySet[Row]:
        known = [one for one in passed if one.is_exact]
        left = [one.holds for one in self.conditions if one not in known]
        return self.rows.filter(*left)

    def _among(self, candidates: Candidates) -> QuerySet[Row]:
        # A subquery for each, or either database may go through the list to find them.
        matches = self._tested(passed=candidates.of).filter(pk=OuterRef("pk"))
        return self._with_keys(candidates.pks).filter(pk=Subquery(matches.values("pk")))

    def _holding_page(
        self, order: Sequence[str], cursor: str | None, wanted: int
    ) -> QuerySet[Row]:
        """Matching rows that include the next `wanted` ones."""
        if self._few or not self._indexed:
            return self.all()
        # The matches may lie together, far down the list. So both ways are tried by
        # turns, each time further, and the shorter one ends it.
        first, reach = self._indexed[0], FEW
        while (near := self._near(order, cursor, wanted, reach)) is None:
            reach *= GROWTH
            pks = _first(first.pks, reach)
            if len(pks) < reach:
                return self._among(Candidates(listed(pks), first.of))
        return self._with_keys(near)

    def _near(
        self, order: Sequence[str], cursor: str | None, wanted: int, reach: int
    ) -> list[int] | None:
        """The keys of the next matches, if the next `reach` rows hold enough."""
        field = order[0].removeprefix("-")
        ahead = after(self.rows, order, cursor).order_by(*order)
        edge = ahead.values_list(field, flat=True)[reach : reach + 1].first()
        near = after(self._tested(), order, cursor).order_by(*order)
        if edge is not None:
            near = near.filter(**{f"{field}__gte": edge})
        pks = list(near.values_list("pk", flat=True)[:wanted])
        return pks if edge is None or len(pks) == wanted else None
