"""The `memory` history backend: per process, and volatile on purpose."""

import json
from typing import Any

from memoryhub.stores.contracts import HistoryBackend

# Named here, because inside the class `list` is the method.
Messages = list[dict[str, Any]]
Keys = list[str]


class ProcessHistory(HistoryBackend):
    volatile = True

    def __init__(self) -> None:
        # Kept as JSON so that no caller shares a list with the store.
        self._entries: dict[str, str] = {}

    def get(self, key: str) -> Messages | None:
        return json.loads(self._entries.get(key, "null"))

    def set(self, key: str, messages: Messages) -> None:
        self._entries[key] = json.dumps(messages)

    def delete(self, key: str) -> None:
        self._entries.pop(key, None)

    def list(self, prefix: str) -> Keys:
        return [key for key in self._entries.copy() if key.startswith(prefix)]
