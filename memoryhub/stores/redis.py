"""The `redis` history backend, through django-redis."""

import re
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django_redis.cache import RedisCache

from memoryhub.stores.contracts import HistoryBackend

Messages = list[dict[str, Any]]
Keys = list[str]


def plain_key(key: str, prefix: str, version: int) -> str:
    return key


class RedisHistory(HistoryBackend):
    def __init__(self, url: str | None = None) -> None:
        self._elsewhere = RedisCache(url, settings.CACHES["history"]) if url else None

    @property
    def _cache(self) -> Any:
        return self._elsewhere or caches["history"]

    def get(self, key: str) -> Messages | None:
        return self._cache.get(key)

    def set(self, key: str, messages: Messages) -> None:
        self._cache.set(key, messages, timeout=None)

    def delete(self, key: str) -> None:
        self._cache.delete(key)

    def list(self, prefix: str) -> Keys:
        pattern = re.sub(r"([*?\[\]\\])", r"\\\1", prefix) + "*"
        return list(
            {
                key.decode()
                for key in self._cache.client.get_client().scan_iter(
                    pattern, count=1000
                )
            }
        )

    def expire(self, key: str, seconds: int) -> None:
        self._cache.expire(key, seconds)
