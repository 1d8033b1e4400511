"""Keeps the indexes that were used last, within one limit for each process."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sized
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Index = TypeVar("Index", bound=Sized)

# What an index costs beside its rows, counted in rows.
EMPTY_INDEX_SIZE = 10


class IndexCache(Generic[Key, Index]):
    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._held = 0
        self._indexes: OrderedDict[Key, Index] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key) -> Index | None:
        return self._indexes.get(key)

    def snapshot(self) -> dict[Key, Index]:
        with self._lock:
            return dict(self._indexes)

    def keep(self, key: Key, index: Index) -> None:
        """Stores it as the newest, which stays even if it alone is over the limit."""
        with self._lock:
            self._remove(key)
            self._indexes[key] = index
            self._held += len(index) + EMPTY_INDEX_SIZE
            while self._held > self._most_rows and len(self._indexes) > 1:
                self._remove(next(iter(self._indexes)))

    def drop(self, key: Key) -> None:
        with self._lock:
            self._remove(key)

    def _remove(self, key: Key) -> None:
        index = self._indexes.pop(key, None)
        if index is not None:
            self._held -= len(index) + EMPTY_INDEX_SIZE
