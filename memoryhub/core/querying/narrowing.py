"""Filters a long list in a time that doesn't grow with its table.

What is rare is best found from its own index, and what is common by going down the
list and testing each row. SQLite can't tell which it has been given, so this looks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import Combinable, RawSQL
from django.db.models.lookups import IsNull

from memoryhub.core.bulk import listed
from memoryhub.core.querying import keys
from memoryhub.core.querying.paging import after, between

Row = TypeVar("Row", bound=Model)
# So many rows can be fetched and sorted, or tested, in a few milliseconds.
FEW = 2000
GROWTH = 4
# How many rows show whether most of a list matches.
PROBE = 50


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
    # Whether a few thousand rows hold a page of matches, if that is known.
    is_common: bool | None = None


def selected(rows: QuerySet[Any], field: str = "pk") -> RawSQL:
    """One field of these rows, as the candidates of a condition."""
    return RawSQL(*rows.values_list(field).query.sql_with_params())


def exists_for_row(related: QuerySet[Any]) -> Q:
    """As `Exists`, but looked up for each row.

    PostgreSQL turns that into a join, for which it may read a whole table.
    """
    return Q(IsNull(Subquery(related.values("pk")[:1]), False))


def either(*candidates: RawSQL) -> RawSQL:
    """Selects what any of them selects."""
    sql = " UNION ALL ".join(part.sql for part in candidates)
    return RawSQL(sql, [value for part in candidates for value in part.params])


class Candidates(NamedTuple):
    """Selects the keys of all the matching rows, and of others."""

    pks: RawSQL
    # The conditions from whose indexes they came.
    of: Sequence[Condition]
    # How many there are, if they have been read.
    number: int = 0

    def read(self, pks: list[int]) -> "Candidates":
        return Candidates(listed(pks), self.of, len(pks))

    def up_to(self, most: int) -> "Candidates | None":
        """All of them, read once. None if there are so many."""
        pks = keys.first(self.pks, most)
        return self.read(pks) if len(pks) < most else None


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
        candidates = self._few or self._indexed[0]
        # Not `_among`, which is slow inside a subquery that runs for each row.
        return self._passing(self._table.filter(pk__in=candidates.pks), candidates.of)

    def for_page(
        self, order: Sequence[str], cursor: str | None, size: int
    ) -> QuerySet[Row]:
        """This page's rows and the next row, if any. `order` must be descending."""
        # Keys first, so that whole rows are neither joined nor sorted in vain.
        if not self._indexed:
            ahead = after(self._tested(), order, cursor).order_by(*order)
            return self._table.filter(pk__in=ahead.values("pk")[: size + 1])
        return self._with_keys(listed(self._next(order, cursor, size + 1)))

    def count_up_to(self, most: int) -> int:
        """How many rows match, or `most` + 1 if more do."""
        if not self._indexed:
            return self._tested()[: most + 1].count()
        if self._few:
            return self._among(self._few)[: most + 1].count()
        first = self._indexed[0]
        sample, reach = self._first_sample, FEW
        # A word's index gives a conversation once for each message that has it.
        is_repetitive = len(set(sample)) <= min(most, len(sample) / 2)
        if is_repetitive and self._matches_mostly(more_than=most):
            return most + 1
        while True:
            count = self._among(first.read(sample))[: most + 1].count()
            if count > most or len(sample) < reach:
                return count
            # As many as should be enough, with a quarter to spare.
            shortfall = 1.25 * (most + 1) / max(count, 1)
            reach = math.ceil(reach * min(max(shortfall, 1.5), GROWTH**2))
            sample = keys.first(first.pks, reach)

    def _matches_mostly(self, *, more_than: int) -> bool:
        """True if half of the rows tried match, and those are more than so many."""
        for enough in (PROBE // 2, more_than + 1):
            some = self._with_keys(Subquery(self.rows.values("pk")[: 2 * enough]))
            if self._passing(some, [])[:enough].count() < enough:
                return False
        return True

    @property
    def _table(self) -> QuerySet[Row]:
        return self.rows.model._default_manager.all()

    @cached_property
    def _indexed(self) -> list[Candidates]:
        return [
            Candidates(one.candidates, [one])
            for one in self.conditions
            if one.candidates
        ]

    @cached_property
    def _first_sample(self) -> list[int]:
        return keys.first(self._indexed[0].pks, FEW)

    @cached_property
    def _few(self) -> Candidates | None:
        """Few enough candidates to test them all, if the indexes can give such."""
        if not self._indexed:
            return None
        rarest, fewest = self._indexed[0], self._first_sample
        for other in [*self._indexed[1:], Candidates(selected(self.rows), [])]:
            if not fewest:
                break
            pks = keys.first(other.pks, len(fewest))
            if len(pks) < len(fewest):
                rarest, fewest = other, pks
        if len(fewest) < FEW:
            return rarest.read(fewest)
        return self._shared()

    def _shared(self) -> Candidates | None:
        """The candidates that several conditions share, if those are fairly few."""
        sources = [one for one in self._indexed if not one.of[0].is_costly]
        if self.is_bounded:
            sources.append(Candidates(selected(self.rows), []))
        if len(sources) > 1:
            sources = [one for one in sources if not keys.are_many(one.pks)]
        if len(sources) < 2:
            return None
        shared = Candidates(
            keys.shared_by([one.pks for one in sources]),
            [of for one in sources for of in one.of],
        )
        return shared.up_to(FEW * GROWTH)

    def _with_keys(self, pks: RawSQL | Subquery) -> QuerySet[Row]:
        return self._table.filter(keys.HasKey(pks))

    def _tested(self, *, passed: Sequence[Condition] = ()) -> QuerySet[Row]:
        known = [one for one in passed if one.is_exact]
        left = [one.holds for one in self.conditions if one not in known]
        return self.rows.filter(*left)

    def _passing(self, rows: QuerySet[Row], of: Sequence[Condition]) -> QuerySet[Row]:
        # A subquery for each, or either database may go through the list to find them.
        matches = self._tested(passed=of).filter(pk=OuterRef("pk"))
        return rows.filter(pk=Subquery(matches.values("pk")))

    def _among(self, candidates: Candidates) -> QuerySet[Row]:
        return self._passing(self._with_keys(candidates.pks), candidates.of)

    def _next(self, order: Sequence[str], cursor: str | None, wanted: int) -> list[int]:
        """The keys of the next matches."""
        first = self._indexed[0]
        is_common = first.of[0].is_common
        few = None
        if is_common is None:
            few = self._few
        elif not is_common:
            few = first.up_to(keys.MANY)
        if few:
            return self._next_among(few, order, cursor, wanted)
        return self._walk(order, cursor, wanted)

    def _walk(self, order: Sequence[str], cursor: str | None, wanted: int) -> list[int]:
        """The same, by going down the list a stretch at a time.

        The matches may lie together, far down. So after a stretch with hardly any, the
        index is tried, and the shorter way ends it.
        """
        ahead = after(self.rows, order, cursor).order_by(*order)
        places = ahead.values_list(*(field.removeprefix("-") for field in order))
        matches = after(self._tested(), order, cursor).order_by(*order)
        found: list[int] = []
        start, reach = None, FEW
        while True:
            further = places.filter(between(order, start, None))
            end = next(iter(further[reach - 1 : reach]), None)
            stretch = matches.filter(between(order, start, end))
            near = list(stretch.values_list("pk", flat=True)[: wanted - len(found)])
            found += near
            if len(found) == wanted or end is None:
                return found
            start, reach = end, reach * GROWTH
            is_promising = len(near) * GROWTH >= wanted - len(found)
            if not is_promising and (few := self._indexed[0].up_to(reach * GROWTH)):
                return self._next_among(few, order, cursor, wanted)

    def _next_among(
        self,
        candidates: Candidates,
        order: Sequence[str],
        cursor: str | None,
        wanted: int,
    ) -> list[int]:
        """The same, from all the candidates. Sorting costs less than testing."""
        ahead = after(self._with_keys(candidates.pks), order, cursor).order_by(*order)
        found: list[int] = []
        reach, tested = 2 * wanted, 0
        while len(found) < wanted and tested < candidates.number:
            nearest = self._with_keys(Subquery(ahead.values("pk")[:reach]))
            matches = self._passing(nearest, candidates.of).order_by(*order)
            found = list(matches.values_list("pk", flat=True)[:wanted])
            reach, tested = reach * GROWTH**2, reach
        return found
