"""Carries out an approved erasure.

Every step can be repeated, so it resumes after any interruption.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import OperationalError
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.audit import log as audit
from memoryhub.core import outages, pacing
from memoryhub.core.database import sqlite_set
from memoryhub.ownership.registry import owned_models
from memoryhub.privacy import checking, marking, wiping
from memoryhub.privacy.erasure import LOCK_PATIENCE_MS, announce
from memoryhub.privacy.models import Erasure
from memoryhub.quality import keeping
from memoryhub.recall.user_index import evict_stale
from memoryhub.webhooks.models import Event

# Is told how far the work has got, in percent.
Watcher = Callable[[int], object]
Status = Erasure.Status
# The rest is for the checks, which follow the rows.
MOST_PERCENT = 95
# SQLite keeps a batch's pages (32,000 KiB), and its means to undo it, in memory. It
# waits for the disk only at checkpoints: a batch that a power cut loses is done again.
FOR_LARGE_BATCHES = {
    "cache_size": "-32000",
    "temp_store": "MEMORY",
    "synchronous": "NORMAL",
}
_running = threading.Lock()


def _nobody(percent: int) -> None:
    """The watcher of work that nobody is waiting for."""


def _rows_counted(erasure: Erasure) -> int:
    # The items of a prompt share one row.
    counts = erasure.counts | {"context_items": erasure.counts.get("contexts", 0)}
    return sum(counts.get(model.ownership.kind, 0) for model in owned_models())


def _remove(erasure: Erasure, on_rows: Callable[[int], None]) -> None:
    """Removes the user from the database. `on_rows` hears of each batch's size."""
    total = max(_rows_counted(erasure), 1)
    percent_before = erasure.percent_done
    rows_gone = 0

    def note_progress(rows: int) -> None:
        nonlocal rows_gone
        rows_gone += rows
        percent = min(percent_before + MOST_PERCENT * rows_gone // total, MOST_PERCENT)
        if percent > erasure.percent_done:
            erasure.percent_done = percent
            # Another process may be working on it too, and be further.
            behind = Erasure.objects.filter(pk=erasure.pk, percent_done__lt=percent)
            behind.update(percent_done=percent, waiting_for=[])
        on_rows(rows)

    marking.leave_marks(erasure.user_pks)
    keeping.before_erasing(erasure.user_pks)
    wiping.delete_rows(erasure.user_pks, note_progress)
    keeping.after_erasing()


@pacing.step()
def _save_progress(erasure: Erasure) -> None:
    # Another process may have completed it meanwhile.
    still_running = Erasure.objects.filter(pk=erasure.pk, status=Status.RUNNING)
    saved = still_running.update(
        status=erasure.status,
        completed_at=erasure.completed_at,
        waiting_for=erasure.waiting_for,
        checks=erasure.checks,
    )
    if saved and erasure.status == Status.COMPLETE:
        audit.record(
            system_actor(erasure.project, "erasure"),
            "erasure.complete",
            erasure.public_id,
            subject=erasure.subject,
            counts=erasure.counts,
        )
        announce(Event.ERASURE_COMPLETED, erasure)


def _check(erasure: Erasure) -> None:
    erasure.waiting_for = checking.obstacles(erasure)
    if not erasure.waiting_for:
        erasure.status = Status.COMPLETE
        erasure.completed_at = timezone.now()
    _save_progress(erasure)


@contextmanager
def _unless_locked_out(erasure: Erasure) -> Iterator[None]:
    """If the block meets a lock that isn't given up, the erasure waits and says so."""
    try:
        yield
    except OperationalError as error:
        if outages.outage_of(error) is not outages.LOCKED:
            raise
        erasure.status, erasure.completed_at = Status.RUNNING, None
        erasure.waiting_for = [outages.LOCKED.cause]
        # Whoever holds that lock may hold the erasure's own row too.
        with suppress(OperationalError):
            _save_progress(erasure)


def advance_all(erasure_pks: Sequence[int], watch: Watcher = _nobody) -> list[Erasure]:
    """Does all that can be done now.

    Afterwards each erasure is complete, or says what it is waiting for.
    """
    with _running, pacing.impatient(LOCK_PATIENCE_MS):
        with_project = Erasure.objects.select_related("project")
        erasures = [with_project.get(pk=pk) for pk in erasure_pks]
        running = [one for one in erasures if one.status == Status.RUNNING]
        total = max(sum(map(_rows_counted, running)), 1)
        rows_gone = 0

        def tell_watcher(rows: int) -> None:
            nonlocal rows_gone
            rows_gone += rows
            watch(min(MOST_PERCENT * rows_gone // total, MOST_PERCENT))

        removed = []
        for erasure in running:
            with _unless_locked_out(erasure), sqlite_set(**FOR_LARGE_BATCHES):
                _remove(erasure, tell_watcher)
                removed.append(erasure)
        evict_stale()
        # After all the removals, so that SQLite's search index is rewritten only once.
        for erasure in removed:
            with _unless_locked_out(erasure):
                _check(erasure)
        return erasures


def advance(erasure_pk: int, watch: Watcher = _nobody) -> Erasure:
    return advance_all([erasure_pk], watch)[0]


def check_again(actor: Actor, erasure: Erasure) -> None:
    """Asks every store once more, as after a restore.

    A complete erasure reopens if one of them fails.
    """
    actor.require(Permission.ADMINISTER)
    audit.record(actor, "erasure.check", erasure.public_id, subject=erasure.subject)
    if erasure.status == Status.COMPLETE:
        obstacles = checking.obstacles(erasure)
        if obstacles:
            Erasure.objects.filter(pk=erasure.pk).update(
                status=Status.RUNNING,
                completed_at=None,
                waiting_for=obstacles,
                checks=erasure.checks,
            )
    advance(erasure.pk)


def resume(erasure_pk: int) -> None:
    """The queue's job. A queue may outlive the database that had this erasure."""
    if Erasure.objects.filter(pk=erasure_pk).exists():
        advance(erasure_pk)


def resume_all() -> None:
    running = Erasure.objects.filter(status=Status.RUNNING)
    for pk in running.values_list("pk", flat=True):
        advance(pk)
