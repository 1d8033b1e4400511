"""Keeps a conversation in the figures when it, or a part of it, is deleted."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from memoryhub.conversations.models import Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core import pacing
from memoryhub.core.database import batches
from memoryhub.quality import counting
from memoryhub.quality.counting import BATCH, Recount
from memoryhub.quality.marks import Marks, marks_of, still_lost
from memoryhub.quality.models import Share


def _is_counted(session: Session) -> bool:
    # A copy is locked after its original, so it must not wait for the counting lock.
    return session.user is None or not session.user.is_test


def before_deleting(session: LockedSession) -> None:
    """Counts the session for the last time."""
    if _is_counted(session):
        counting.lock()
        recount = Recount([session.pk])
        recount.freeze()
        recount.save()


@contextmanager
def deleting_messages(session: LockedSession) -> Iterator[None]:
    """The ratings and signals that go with messages in this block stay counted."""
    before = marks_of([session.pk])[session.pk]
    yield
    if not before or not _is_counted(session):
        return
    counting.lock()
    recount = Recount([session.pk])
    share = recount.shares[session.pk]
    share.lost_marks |= still_lost(before, Marks(share.marks))
    recount.save()


def before_erasing(user_pks: Collection[int]) -> None:
    """Counts the users' sessions for the last time, and drops their digests."""
    theirs = Session.objects.filter(user__in=user_pks).values_list("pk", flat=True)
    for session_pks in batches(list(theirs), BATCH):
        with pacing.step():
            counting.lock()
            recount = Recount(session_pks)
            recount.freeze()
            for share in recount.shares.values():
                share.digest = ""
            recount.save()


def after_erasing() -> None:
    """Deletes the shares of erased sessions. Only the daily totals remain."""
    erased = Share.objects.filter(digest="").values_list("session_pk", flat=True)
    for session_pks in batches(filter(None, list(erased)), BATCH):
        with pacing.step():
            counting.lock()
            Recount(session_pks).save()
