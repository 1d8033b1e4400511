"""Fetches the records of a ranking's best results."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet

from memoryhub.core.database import batches
from memoryhub.core.querying.prepared import Prepared

Record = TypeVar("Record", bound=Model)
MOST_AT_ONCE = 256


@lru_cache(maxsize=64)
def _by_keys(rows: Callable[[], QuerySet[Record]], count: int) -> Prepared[Record]:
    return Prepared(lambda *pks: rows().filter(pk__in=pks))


def padded(pks: list[int]) -> list[int]:
    """Filled up to a power of two, so that a few prepared queries serve all."""
    count = 1 << (len(pks) - 1).bit_length()
    return pks + pks[:1] * (count - len(pks))


class Fetcher(Generic[Record]):
    """Fetches each record once, however often a search is ranked anew."""

    def __init__(self, rows: Callable[[], QuerySet[Record]]) -> None:
        self._rows = rows
        self._fetched: dict[int, Record] = {}

    def __call__(self, pks: Sequence[int]) -> dict[int, Record]:
        """By key. One that was deleted since it was ranked is missing."""
        missing = [pk for pk in pks if pk not in self._fetched]
        for batch in batches(missing, MOST_AT_ONCE):
            keys = padded(batch)
            for record in _by_keys(self._rows, len(keys))(*keys):
                self._fetched[record.pk] = record
        return self._fetched
