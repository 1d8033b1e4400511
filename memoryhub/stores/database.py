"""The `database` history backend."""

from typing import Any

from memoryhub.core import database  # noqa: F401 - registers has_prefix
from memoryhub.stores.contracts import HistoryBackend
from memoryhub.stores.models import StoredHistory

Messages = list[dict[str, Any]]
Keys = list[str]


class DatabaseHistory(HistoryBackend):
    def get(self, key: str) -> Messages | None:
        return next(iter(StoredHistory.objects.filter(key=key).values_list("messages", flat=True)), None)

    def set(self, key: str, messages: Messages) -> None:
        StoredHistory.objects.bulk_create(
            [StoredHistory(key=key, messages=messages)],
            update_conflicts=True,
            unique_fields=["key"],
            update_fields=["messages"],
        )

    def delete(self, key: str) -> None:
        StoredHistory.objects.filter(key=key).delete()

    def list(self, prefix: str) -> Keys:
        return list(StoredHistory.objects.filter(key__has_prefix=prefix).values_list("key", flat=True))
