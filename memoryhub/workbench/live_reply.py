"""The one reply that the playground is writing in a session.

The session's row names it, so that every tab and process can see it and stop it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.conversations import sessions
from memoryhub.conversations.models import Message, Session
from memoryhub.core import heartbeat
from memoryhub.core.errors import Conflict
from memoryhub.core.ids import new_epoch

BUSY = "A reply is still being written in this session. Wait for it, or stop it."


def is_being_written(session: Session) -> bool:
    return heartbeat.is_recent(session.reply_seen_at)


@transaction.atomic
def stop(session: Session) -> None:
    """Stops the reply in progress. From now on it changes and stores nothing."""
    sessions.lock(session)
    _clear(Session.objects.filter(pk=session.pk))


def _clear(rows: QuerySet[Session]) -> None:
    rows.update(reply_attempt=None, reply_seen_at=None)


class LiveReply:
    """One attempt at a reply. Give its `checkpoint` to the turn."""

    def __init__(self) -> None:
        self._attempt = new_epoch()
        self._session_pk: int | None = None

    def checkpoint(self, session: Session, reply: Message | None) -> None:
        """Claims the session at the first call, and later raises if it was stopped.

        The call that brings the `reply` is the last, and releases the session.
        """
        if self._session_pk is None:
            self._claim(session)
        elif session.reply_attempt != self._attempt:
            raise Conflict("This reply was stopped.", code="stopped")
        if reply is not None:
            _clear(self._row())

    @contextmanager
    def running(self) -> Iterator[None]:
        """Renews the claim while the block runs, and releases it if the block fails."""
        try:
            with _heartbeat.during(self):
                yield
        except BaseException:
            # If the database is what failed, the claim lapses for want of renewal.
            with suppress(DatabaseError):
                _clear(self._row())
            raise

    def renew(self) -> None:
        self._row().update(reply_seen_at=timezone.now())

    def _claim(self, session: Session) -> None:
        if is_being_written(session):
            raise Conflict(BUSY, code="in_progress")
        self._session_pk = session.pk
        Session.objects.filter(pk=session.pk).update(
            reply_attempt=self._attempt, reply_seen_at=timezone.now()
        )

    def _row(self) -> QuerySet[Session]:
        """The session's row, as long as this attempt still has the claim on it."""
        if self._session_pk is None:
            return Session.objects.none()
        return Session.objects.filter(pk=self._session_pk, reply_attempt=self._attempt)


def _renew(replies: list[LiveReply]) -> None:
    for reply in replies:
        reply.renew()


_heartbeat = heartbeat.Heartbeat(_renew)
