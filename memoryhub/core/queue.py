"""The job queue. Jobs are row ids, and may be lost: rows record what is unfinished."""

from array import array
from collections.abc import Iterator, MutableSequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from functools import cache, partial
from threading import Event
from typing import Any

from django.conf import settings
from django.db import transaction
from huey import RedisHuey, SqliteHuey
from redis import BlockingConnectionPool

from memoryhub.core.environment import private_file
from memoryhub.core.health import tolerate


class Job(StrEnum):
    EMBED = "embed"
    LEARN = "learn"
    SUMMARIZE = "summarize"
    ERASE = "erase"
    DELIVER = "deliver"


PART = "job queue"
CONSEQUENCE = "Background work waits for the next sweep."

# Wakes this process's worker at once, before its next look at the queue.
arrivals = {job: Event() for job in Job}


# Kept only by a process that takes jobs too, so a burst for one row is queued once.
_pushed_since_take: dict[Job, set[int]] = {}
_postponed: ContextVar[tuple[Job, MutableSequence[int]] | None] = ContextVar(
    "postponed", default=None
)


@cache
def _storage(job: Job) -> Any:
    if settings.MEMORYHUB_QUEUE == "redis":
        pool = BlockingConnectionPool.from_url(
            settings.REDIS_URL,
            socket_connect_timeout=1,
            socket_timeout=1,
            **settings.REDIS_POOL,
        )
        name = f"memoryhub{job.value}"
        huey = RedisHuey(name, connection_pool=pool, results=False, blocking=False)
    else:
        path = private_file(settings.MEMORYHUB_HOME / "queue.sqlite3")
        huey = SqliteHuey(job.value, filename=str(path), results=False, fsync=False)
    return huey.storage


def enqueue(job: Job, pk: int) -> None:
    transaction.on_commit(partial(_push, job, pk))


@contextmanager
def postponing(job: Job) -> Iterator[None]:
    """Keeps this thread's jobs of one kind off the queue until the block ends."""
    pks = array("q")
    token = _postponed.set((job, pks))
    try:
        yield
    finally:
        _postponed.reset(token)
        for pk in pks:
            _push(job, pk)


def _push(job: Job, pk: int) -> None:
    postponed = _postponed.get()
    if postponed and postponed[0] == job:
        pks = postponed[1]
        if not pks or pks[-1] != pk:
            pks.append(pk)
        return
    pushed = _pushed_since_take.get(job, set())
    if pk not in pushed:
        with tolerate(PART, CONSEQUENCE):
            _storage(job).enqueue(str(pk).encode())
            pushed.add(pk)
            arrivals[job].set()


def take(job: Job, most: int = 200) -> list[int]:
    """Takes the next waiting row ids off the queue, and returns each once."""
    taken: list[int] = []
    with tolerate(PART, CONSEQUENCE):
        while len(taken) < most:
            item = _storage(job).dequeue()
            if item is None:
                break
            taken.append(int(item))
    _pushed_since_take[job] = set()
    return list(dict.fromkeys(taken))
