"""The `database` history backend."""

import json
from typing import Any

from memoryhub.core import database  # noqa: F401 - registers has_prefix
from memoryhub.core.querying.prepared import Prepared, planned_cursor
from memoryhub.stores.contracts import HistoryBackend
from memoryhub.stores.models import StoredHistory

# Named here, because inside the class `list` is the method.
Messages = list[dict[str, Any]]
Keys = list[str]

UPSERT = (
    "INSERT INTO stores_storedhistory (key, messages) VALUES (%s, %s) "
    "ON CONFLICT (key) DO UPDATE SET messages = excluded.messages"
)
_entry = Prepared(
    lambda key: StoredHistory.objects.filter(key=key).values_list("messages", flat=True)
)


class DatabaseHistory(HistoryBackend):
    def get(self, key: str) -> Messages | None:
        return _entry.first(key)

    def set(self, key: str, messages: Messages) -> None:
        with planned_cursor() as cursor:
            cursor.execute(UPSERT, [key, json.dumps(messages)])

    def delete(self, key: str) -> None:
        StoredHistory.objects.filter(key=key).delete()

    def list(self, prefix: str) -> Keys:
        entries = StoredHistory.objects.filter(key__has_prefix=prefix)
        return list(entries.values_list("key", flat=True))
