"""Keeps a conversation in the figures when it, or a part of it, is deleted."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db.models import Count, Exists, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

from memoryhub.conversations.models import Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core import pacing
from memoryhub.quality import counting
from memoryhub.quality.counting import Recount
from memoryhub.quality.marks import Marks, marks_of, still_lost
from memoryhub.quality.models import Change, Share
from memoryhub.quality.totals import Additions

# What decides which totals a share is in.
COUNTED_BY = ("project_id", "day", "agent", "version", "marks", "lost_marks")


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


def _count_for_the_last_time(session_pks: Collection[int]) -> None:
    counting.lock()
    changed = Change.objects.filter(session_pk__in=session_pks)
    noted = set(changed.values_list("session_pk", flat=True))
    if stale := set(session_pks) & noted:
        Recount(stale).save()
    shares = Share.objects.filter(session_pk__in=session_pks)
    # Shares that are alike move to the totals of deleted conversations together.
    additions = Additions()
    alike = shares.filter(deleted_at_seq=None).values(*COUNTED_BY)
    for fields in alike.annotate(times=Count("pk")):
        times = fields.pop("times")
        additions.add(Share(**fields), -times)
        additions.add(Share(**fields, deleted_at_seq=0), times)
    additions.save()
    last_seq = Session.objects.filter(pk=OuterRef("session_pk")).values("last_seq")
    shares.update(digest="", deleted_at_seq=Coalesce(Subquery(last_seq), Value(0)))


def _drop_shares(session_pks: Collection[int]) -> None:
    counting.lock()
    # Those whose session is still there belong to an erasure that is not so far yet.
    has_session = Exists(Session.objects.filter(pk=OuterRef("session_pk")))
    Share.objects.filter(~has_session, session_pk__in=session_pks).delete()


def before_erasing(user_pks: Collection[int]) -> None:
    """Counts the users' sessions for the last time, and drops their digests."""
    theirs = Session.objects.filter(user__in=user_pks).values_list("pk", flat=True)
    pacing.through(list(theirs), _count_for_the_last_time)


def after_erasing() -> None:
    """Deletes the shares of erased sessions. Only the daily totals remain."""
    erased = Share.objects.filter(digest="").values_list("session_pk", flat=True)
    pacing.through([pk for pk in erased if pk], _drop_shares)
