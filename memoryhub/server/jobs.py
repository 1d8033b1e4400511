"""Says which function does each background job, and lists the recurring chores."""

from collections.abc import Callable

from django.contrib.sessions.backends.db import SessionStore

from memoryhub.accounts.tokens import drop_expired_tokens
from memoryhub.api.idempotency import drop_old_records
from memoryhub.conversations import history, images
from memoryhub.core.queue import Job
from memoryhub.learning.labels import clause_classifier
from memoryhub.pipeline import jobs, sweep
from memoryhub.privacy import eraser, retention, storage, tallies
from memoryhub.privacy.ledger import mirror
from memoryhub.providers import retries
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.quality import counting
from memoryhub.recall.user_index import evict_stale
from memoryhub.relearning.rehearsal import discard_abandoned
from memoryhub.server.backups import drop_abandoned_dumps
from memoryhub.signals import wording
from memoryhub.signals.sweep import check_all
from memoryhub.stores import presence, removals
from memoryhub.stores.models import PendingRemoval
from memoryhub.webhooks import delivering

Chore = Callable[[], object]


def unless_importing(sweep: Chore) -> Chore:
    """Lets imports finish storing before the sweep takes up what they have stored."""

    def run() -> None:
        if not presence.is_anyone_importing():
            sweep()

    return run


HANDLERS: dict[Job, Callable[[int], object]] = {
    Job.EMBED: jobs.embed,
    Job.LEARN: jobs.finish_learning,
    Job.SUMMARIZE: jobs.summarize,
    Job.ERASE: eraser.resume,
    Job.DELIVER: delivering.deliver_due,
}
# These wait for someone else's server, so each row gets a thread of its own.
RUN_APART = {Job.DELIVER}
# These come one at a time, and someone is waiting, so they start at once.
NOT_GATHERED = {Job.ERASE}

# Each runs in its job's thread, between jobs, so the two never work on one row at once.
RECOVERY: dict[Job, list[Chore]] = {
    Job.EMBED: [unless_importing(sweep.resume_unread_messages)],
    Job.LEARN: [sweep.resume_long_messages, sweep.resume_messages_for_model],
    Job.ERASE: [eraser.resume_all, storage.finish_scrubbing],
}

# Every process owes these, since they concern what it holds in its memory and home.
OWN_CHORES: list[Chore] = [
    lambda: removals.drain(PendingRemoval.objects.all()),
    evict_stale,
    mirror.update,
    drop_abandoned_dumps,
]
MODEL_CHORES: list[Chore] = [
    lambda: embedder().load(),
    lambda: clause_classifier().fit_for_model(),
    wording.fit_for_model,
]
RETRY_CHORES: list[Chore] = [retries.enqueue_due, delivering.enqueue_due]
VECTOR_CHORES: list[Chore] = [unless_importing(sweep.VectorSweep().run)]
SIGNAL_CHORES: list[Chore] = [check_all]
PURGE_CHORES: list[Chore] = [tallies.resume_all]
COUNTING_CHORES: list[Chore] = [unless_importing(counting.catch_up)]
EXPIRY_CHORES: list[Chore] = [history.expire_idle]
SLOW_CHORES: list[Chore] = [
    retention.enforce_all,
    tallies.drop_old,
    images.drop_unused,
    drop_old_records,
    drop_expired_tokens,
    SessionStore.clear_expired,
    discard_abandoned,
    retries.drop_old_pauses,
    delivering.drop_old,
]
