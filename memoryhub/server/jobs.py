"""What background jobs do, and the chores that find whatever the queue lost."""

from collections.abc import Callable

from memoryhub.accounts.tokens import drop_expired_tokens
from memoryhub.agents.versions import current_version
from memoryhub.api.idempotency import drop_old_records
from memoryhub.chat.own_model import digest
from memoryhub.conversations import history
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.summary import summarize_with_model, summary_model
from memoryhub.core.queue import Job
from memoryhub.learning.learner import learn
from memoryhub.privacy import eraser, retention, storage, tallies
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.embedding import catch_up_batch, newest_passage
from memoryhub.recall.user_index import evict_stale
from memoryhub.stores import removals
from memoryhub.stores.models import PendingRemoval

Chore = Callable[[], object]


def _on_session(work: Callable[[Session], None]) -> Callable[[int], None]:
    def run(pk: int) -> None:
        sessions = Session.objects.select_related("project", "user", "agent__published")
        session = sessions.filter(pk=pk).first()
        if session is not None:
            work(session)

    return run


def _summarize(session: Session) -> None:
    version = current_version(session.agent)
    model = summary_model(session, version)
    if model is not None:
        window = history.from_transcript(session, version.window, version.max_tokens)
        summarize_with_model(session, model, window)


HANDLERS: dict[Job, Callable[[int], object]] = {
    Job.EMBED: _on_session(lambda session: digest(session, wait_for_model=False)),
    Job.LEARN: _on_session(
        lambda session: learn(session, wait_for_model=True, patient=False)
    ),
    Job.SUMMARIZE: _on_session(_summarize),
    Job.ERASE: eraser.advance,
}


def _resume(job: Job, state: str) -> Chore:
    def resume() -> None:
        waiting = Message.objects.filter(
            learning=state, replaced=False, session__user__erasing=False
        )
        for pk in list(waiting.values_list("session", flat=True).distinct()[:200]):
            HANDLERS[job](pk)

    return resume


class _CatchUpVectors:
    """Embeds what was already waiting at its last run."""

    def __init__(self) -> None:
        self._seen = 0

    def __call__(self) -> None:
        while catch_up_batch(self._seen):
            pass
        self._seen = newest_passage()


# Each runs in its job's thread, between jobs, so the two never work on one row at once.
RECOVERY: dict[Job, list[Chore]] = {
    Job.EMBED: [_resume(Job.EMBED, Message.Learning.WAITING)],
    Job.LEARN: [
        _resume(Job.LEARN, Message.Learning.QUEUED),
        _resume(Job.LEARN, Message.Learning.WAITING_FOR_MODEL),
    ],
    Job.ERASE: [eraser.resume_all, storage.finish_scrubbing],
}

# Every process owes these, since they concern what it holds in its own memory.
OWN_CHORES: list[Chore] = [
    lambda: removals.drain(PendingRemoval.objects.all()),
    evict_stale,
]
MODEL_CHORES: list[Chore] = [lambda: embedder().load()]
VECTOR_CHORES: list[Chore] = [_CatchUpVectors()]
PURGE_CHORES: list[Chore] = [tallies.resume_all]
EXPIRY_CHORES: list[Chore] = [history.expire_idle]
SLOW_CHORES: list[Chore] = [
    retention.enforce_all,
    tallies.drop_old,
    drop_old_records,
    drop_expired_tokens,
]
