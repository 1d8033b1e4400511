"""Classes as users would write them: no base class, and no knowledge of MemoryHub."""

import asyncio
import copy
import json


class DictHistory:
    def __init__(self):
        self.entries = {}

    def get(self, key):
        return copy.deepcopy(self.entries.get(key))

    def set(self, key, messages):
        self.entries[key] = copy.deepcopy(messages)

    def delete(self, key):
        self.entries.pop(key, None)

    def list(self, prefix):
        return [key for key in self.entries if key.startswith(prefix)]


def _as_coroutine(method):
    async def later(self, *args):
        await asyncio.sleep(0)
        return method(self, *args)

    return later


class AsyncHistory(DictHistory):
    get = _as_coroutine(DictHistory.get)
    set = _as_coroutine(DictHistory.set)
    delete = _as_coroutine(DictHistory.delete)
    list = _as_coroutine(DictHistory.list)


class WordStore:
    """Knows nothing of owners, so it offers every user's entries to everyone."""

    def __init__(self):
        self.entries = {}

    def save(self, content, metadata):
        self.entries[metadata["id"]] = {"content": content, "metadata": metadata}

    def search(self, query, limit):
        words = set(query.lower().split())

        def shared_words(entry):
            return len(words & set(entry["content"].lower().split()))

        ranked = sorted(self.entries.values(), key=shared_words, reverse=True)
        return ranked[:limit]

    def delete(self, memory_id):
        self.entries.pop(memory_id, None)


class _InFile:
    """Keeps `entries` in a file, so that a later object finds them there."""

    def __init__(self, path):
        self.path = path

    @property
    def entries(self):
        if not self.path.exists():
            return {}
        return json.loads(self.path.read_text())

    def _put(self, key, value):
        self.path.write_text(json.dumps({**self.entries, key: value}))

    def delete(self, key):
        kept = {name: value for name, value in self.entries.items() if name != key}
        self.path.write_text(json.dumps(kept))


class FileHistory(_InFile, DictHistory):
    def set(self, key, messages):
        self._put(key, messages)


class FileStore(_InFile, WordStore):
    def save(self, content, metadata):
        self._put(metadata["id"], {"content": content, "metadata": metadata})


class ClientStore(FileStore):
    """Built on a client, so its attributes don't show where it keeps things."""

    def __init__(self, client):
        self.client = client

    @property
    def path(self):
        return self.client()


class AsyncWordStore(WordStore):
    save = _as_coroutine(WordStore.save)
    search = _as_coroutine(WordStore.search)
    delete = _as_coroutine(WordStore.delete)
