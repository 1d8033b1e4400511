"""Resumes work whose job was lost. Each row records how far its own work got."""

from memoryhub.conversations.models import Message
from memoryhub.pipeline import jobs
from memoryhub.pipeline.embedding import catch_up_batch, newest_passage

SESSIONS_PER_SWEEP = 200


def _sessions_with(learning_state: str) -> list[int]:
    waiting = Message.objects.filter(
        learning=learning_state, replaced=False, session__user__erasing=False
    )
    session_pks = waiting.values_list("session", flat=True).distinct()
    return list(session_pks[:SESSIONS_PER_SWEEP])


def resume_unread_messages() -> None:
    for session_pk in _sessions_with(Message.Learning.WAITING):
        jobs.embed(session_pk)


def resume_long_messages() -> None:
    for session_pk in _sessions_with(Message.Learning.QUEUED):
        jobs.finish_learning(session_pk)


def resume_messages_for_model() -> None:
    for session_pk in _sessions_with(Message.Learning.WAITING_FOR_MODEL):
        jobs.finish_learning(session_pk)


class VectorSweep:
    """Embeds what was already waiting at its last run. Newer passages have a job."""

    def __init__(self) -> None:
        self._newest_seen = 0

    def run(self) -> None:
        while catch_up_batch(through=self._newest_seen):
            pass
        self._newest_seen = newest_passage()
