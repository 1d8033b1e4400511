"""With every Redis connection in use, one more caller waits for its turn."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.core.cache import caches

from memoryhub.core import queue
from memoryhub.stores.redis import RedisHistory


def once_a_connection_is_free(pool, work):
    taken = [pool.get_connection() for _ in range(pool.max_connections)]
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(work)
        wait([waiting], timeout=0.1)
        for connection in taken:
            pool.release(connection)
        return waiting.result()


@pytest.mark.parametrize("is_by_address", [False, True])
def test_the_history_backend_waits(redis, is_by_address):
    backend = RedisHistory(redis.url if is_by_address else None)
    backend.set("key", [{"role": "user"}])
    pool = caches["history"].client.get_client().connection_pool
    found = once_a_connection_is_free(pool, lambda: backend.get("key"))
    assert found == [{"role": "user"}]


def test_the_queue_waits(redis, settings):
    settings.MEMORYHUB_QUEUE = "redis"
    settings.REDIS_URL = redis.url
    storage = queue._storage.__wrapped__(queue.Job.EMBED)
    storage.enqueue(b"7")
    assert once_a_connection_is_free(storage.pool, storage.dequeue) == b"7"
