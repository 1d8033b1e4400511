"""Runs a background job again after its model failed, once the wait is over.

A job asks `must_wait` before it calls a model, and tells `postpone` or `succeeded`
how the call went. Waits are rows, so no thread sleeps and a restart loses none.
`enqueue_due` puts each job back on the queue when its time has come.
"""

from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from memoryhub.core.errors import ModelFailure
from memoryhub.core.queue import Job, enqueue
from memoryhub.providers.chat.model import ChatModel
from memoryhub.providers.models import Pause, Retry

# The waits after a failure that names none. After the last, the job gives up.
BACKOFF_SECONDS = (2, 4, 8, 16, 32)
# Those that follow, for a job that may fail more often.
LONGEST_BACKOFF_SECONDS = 60
# A server that says when to come back is believed for this many failures in a row.
MOST_ASKED_WAITS = 20
SHORTEST_SECONDS = 1
# A job that was queued this long ago, and hasn't run since, was lost.
LOST_AFTER = timedelta(seconds=30)


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def _retry_of(job: Job, pk: int) -> QuerySet[Retry]:
    return Retry.objects.filter(job=job, row_pk=pk)


def pause(model_digest: str, seconds: float) -> None:
    """Keeps all background work away from a model for that long."""
    until = _after(seconds)
    Pause.objects.get_or_create(model=model_digest, defaults={"until": until})
    Pause.objects.filter(model=model_digest, until__lt=until).update(until=until)


def paused_until(model_digest: str) -> datetime | None:
    current = Pause.objects.filter(model=model_digest, until__gt=timezone.now())
    return current.values_list("until", flat=True).first()


def _enqueue_at(due_at: datetime, job: Job, pk: int, model: ChatModel) -> None:
    values = {"model": model.digest, "due_at": due_at, "queued_at": None}
    Retry.objects.update_or_create(job=job, row_pk=pk, defaults=values)


def must_wait(job: Job, pk: int, model: ChatModel) -> bool:
    """Whether it is too soon to ask the model. If so, the job will run again."""
    waiting = _retry_of(job, pk).filter(model=model.digest, due_at__gt=timezone.now())
    if waiting.exists():
        return True
    until = paused_until(model.digest)
    if until is None:
        return False
    _enqueue_at(until, job, pk, model)
    return True


def due_at(job: Job, pk: int) -> datetime | None:
    """When the job is to run again, if it has been postponed."""
    return _retry_of(job, pk).values_list("due_at", flat=True).first()


def _backoff(failures: int) -> float:
    if failures < len(BACKOFF_SECONDS):
        return BACKOFF_SECONDS[failures]
    return LONGEST_BACKOFF_SECONDS


def postpone(
    job: Job,
    pk: int,
    model: ChatModel,
    failure: ModelFailure,
    *,
    most_failures: float | None = None,
) -> bool:
    """Has the job run again after a wait. Returns False if that is no use.

    It is no use if the failure isn't transient, or the job has failed too often.
    `most_failures` takes the place of the usual limits, and may be infinite.
    """
    retry = _retry_of(job, pk)
    failures = retry.values_list("failures", flat=True).first() or 0
    wait: float | None = None
    if failure.retry_after is not None:
        pause(model.digest, failure.retry_after)
        if failures < (most_failures or MOST_ASKED_WAITS):
            wait = max(failure.retry_after, SHORTEST_SECONDS)
    elif failure.is_transient and failures < (most_failures or len(BACKOFF_SECONDS)):
        wait = _backoff(failures)
    if wait is None:
        retry.delete()
        return False
    _enqueue_at(_after(wait), job, pk, model)
    retry.update(failures=F("failures") + 1)
    return True


def succeeded(job: Job, pk: int) -> None:
    """Forgets the job's failures."""
    _delete(_retry_of(job, pk))


def ran(job: Job, pks: list[int], started: datetime) -> None:
    """Drops the retries that were due when these jobs began, unless postponed since."""
    _delete(Retry.objects.filter(job=job, row_pk__in=pks, due_at__lte=started))


def _delete(rows: QuerySet[Retry] | QuerySet[Pause]) -> None:
    # Usually there are none, and on SQLite a read doesn't wait for other writers.
    if rows.exists():
        rows.delete()


def enqueue_due() -> None:
    now = timezone.now()
    not_queued = Q(queued_at=None) | Q(queued_at__lt=now - LOST_AFTER)
    due = Retry.objects.filter(not_queued, due_at__lte=now)
    for retry in due:
        if due.filter(pk=retry.pk).update(queued_at=now):
            enqueue(Job(retry.job), retry.row_pk)


def drop_old_pauses() -> None:
    _delete(Pause.objects.filter(until__lt=timezone.now()))
