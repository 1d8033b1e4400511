"""The `redis` history backend, through django-redis."""

import re
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django_redis.cache import RedisCache

from memoryhub.stores.contracts import HistoryBackend

# Named here, because inside the class `list` is the method.
Messages = list[dict[str, Any]]
Keys = list[str]

GLOB_CHARACTER = re.compile(r"[*?\[\]\\]")


def plain_key(key: str, prefix: str, version: int) -> str:
    """The history cache's KEY_FUNCTION: keys reach Redis with nothing added."""
    return key


class RedisHistory(HistoryBackend):
    """Keeps histories in the Redis of the settings, or in the one at `url`."""

    def __init__(self, url: str | None = None) -> None:
        self._own_cache = None
        if url:
            self._own_cache = RedisCache(url, settings.CACHES["history"])

    @property
    def _cache(self) -> Any:
        return self._own_cache or caches["history"]

    def get(self, key: str) -> Messages | None:
        return self._cache.get(key)

    def set(self, key: str, messages: Messages) -> None:
        self._cache.set(key, messages, timeout=None)

    def delete(self, key: str) -> None:
        self._cache.delete(key)

    def list(self, prefix: str) -> Keys:
        escaped_prefix = GLOB_CHARACTER.sub(r"\\\g<0>", prefix)
        client = self._cache.client.get_client()
        # A scan may return a key more than once.
        keys = set(client.scan_iter(f"{escaped_prefix}*", count=1000))
        return [key.decode() for key in keys]

    def expire(self, key: str, seconds: int) -> None:
        self._cache.expire(key, seconds)
