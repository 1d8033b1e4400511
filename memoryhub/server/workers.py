"""The threads that run jobs and chores. They may die: rows record unfinished work."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, partial

from django.db import connection
from django.utils import timezone

from memoryhub.core import health, outages, queue
from memoryhub.core.database import release_connection
from memoryhub.core.queue import Job
from memoryhub.providers import retries
from memoryhub.server import jobs, readiness
from memoryhub.stores import presence
from memoryhub.transfer.imports.uploads import work_on_uploads

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 5
SLOW_SWEEP_SECONDS = 60
HEARTBEAT_SECONDS = 20
POLL_SECONDS = 0.5
SIGNAL_SECONDS = 1
# Lets a burst of appends to one session become one job.
GATHER_SECONDS = 0.2

_running_apart: set[tuple[Job, int]] = set()


def attempt(work: Callable[[], object]) -> None:
    """Runs background work. A failure is reported, and never ends the thread."""
    try:
        work()
        health.report_recovery(outages.DATABASE)
    except Exception as error:
        outage = outages.outage_of(error)
        if outage is None:
            logger.exception("A background job failed. The next sweep tries it again.")
            return
        if outage.part is None:
            logger.warning("%s Background work waits.", outage.cause)
        outages.report(outage)
        connection.close()
    finally:
        release_connection()


def _repeat(chores: Sequence[jobs.Chore], seconds: float) -> None:
    while True:
        for chore in chores:
            attempt(chore)
        time.sleep(seconds)


def _run(job: Job, pk: int) -> None:
    work = partial(jobs.HANDLERS[job], pk)
    if job not in jobs.RUN_APART:
        attempt(work)
        return

    def run_apart() -> None:
        try:
            attempt(work)
            connection.close()
        finally:
            _running_apart.discard((job, pk))

    # If the running one is just ending, a chore queues what it has missed.
    if (job, pk) not in _running_apart:
        _running_apart.add((job, pk))
        _in_background(run_apart)


def _consume(job: Job) -> None:
    next_sweep = 0.0
    while True:
        queue.arrivals[job].clear()
        taken = queue.take(job)
        started = timezone.now()
        for pk in taken:
            _run(job, pk)
        if taken:
            attempt(partial(retries.ran, job, taken, started))
        if time.monotonic() >= next_sweep:
            for chore in jobs.RECOVERY.get(job, []):
                attempt(chore)
            next_sweep = time.monotonic() + SWEEP_SECONDS
        is_busy = taken or queue.arrivals[job].wait(POLL_SECONDS)
        if is_busy and job not in jobs.NOT_GATHERED:
            time.sleep(GATHER_SECONDS)


def _in_background(loop: Callable[[], None]) -> None:
    threading.Thread(target=loop, name="memoryhub-jobs", daemon=True).start()


@cache
def stay_present(role: str) -> None:
    """Lets other processes find this one from now on. Starts only once."""
    announce = partial(presence.announce, role)
    attempt(announce)
    _in_background(partial(_repeat, [announce], HEARTBEAT_SECONDS))
    _in_background(partial(_repeat, jobs.OWN_CHORES, SWEEP_SECONDS))


def start(role: str, *, run_jobs: bool = True) -> None:
    # Or each full collection would walk all of Django, and stall every request.
    gc.freeze()
    stay_present(role)
    loops: list[Callable[[], None]] = [
        partial(_repeat, jobs.MODEL_CHORES, SWEEP_SECONDS),
        partial(_repeat, [readiness.look_for_recovery], SWEEP_SECONDS),
        partial(_repeat, [work_on_uploads], POLL_SECONDS),
    ]
    if run_jobs:
        loops += [
            *(partial(_consume, job) for job in jobs.HANDLERS),
            partial(_repeat, jobs.RETRY_CHORES, POLL_SECONDS),
            partial(_repeat, jobs.VECTOR_CHORES, SWEEP_SECONDS),
            partial(_repeat, jobs.SIGNAL_CHORES, SIGNAL_SECONDS),
            partial(_repeat, jobs.PURGE_CHORES, SWEEP_SECONDS),
            partial(_repeat, jobs.COUNTING_CHORES, SWEEP_SECONDS),
            partial(_repeat, jobs.EXPIRY_CHORES, SWEEP_SECONDS),
            partial(_repeat, jobs.SLOW_CHORES, SLOW_SWEEP_SECONDS),
        ]
    for loop in loops:
        _in_background(loop)
