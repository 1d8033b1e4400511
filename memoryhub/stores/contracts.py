"""The public base classes. A class with the same methods needn't inherit from them."""

from __future__ import annotations

import builtins
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any


class HistoryBackend(ABC):
    """Keeps each session's window.

    It is built once per process, with no arguments, and shared by threads. Methods may
    be `async`. Whatever is lost or raised, history is rebuilt from the transcript.
    """

    #: True if entries live in one process, and history starts afresh after a restart.
    volatile = False

    @abstractmethod
    def get(self, key: str) -> builtins.list[dict[str, Any]] | None:
        """The messages as they were set, with every key they had, or None."""

    @abstractmethod
    def set(self, key: str, messages: builtins.list[dict[str, Any]]) -> None:
        """Replaces the entry. Messages are JSON values."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Removes the entry. A missing one is no error."""

    @abstractmethod
    def list(self, prefix: str) -> builtins.list[str]:
        """The keys that start with exactly this text, which is not a pattern."""

    def expire(self, key: str, seconds: int) -> None:  # noqa: B027 - optional
        """Lets a store drop the entry by itself, before MemoryHub's sweep does."""


class Store(ABC):
    """Finds memories by meaning. Two methods are enough.

    The database stays the record, and checks each result's owner and status. A store is
    built once per process, with no arguments, and shared by threads. Methods may be
    `async`.

    Without `delete` it keeps what it is given. Nothing deleted or corrected is recalled
    from it, and an erasure's receipt lists it as beyond reach.
    """

    @abstractmethod
    def save(self, content: str, metadata: dict[str, Any]) -> Any:
        """Adds an entry, whose `metadata` holds `id` and `scope`.

        An earlier entry with that id is deleted first, if the store can delete.
        """

    @abstractmethod
    def search(self, query: str, limit: int) -> Sequence[Any]:
        """The nearest entries, best first.

        Each is a dict or an object with `metadata`, and maybe a `score` from 0 to 1. A
        method that also takes `scopes` is given those that the caller may see.
        """


class LongTermStore(Store):
    """A store that deletions and erasures reach too."""

    @abstractmethod
    def delete(self, memory_id: str) -> None:
        """Removes the entry with this `id` in its metadata, if there is one."""
