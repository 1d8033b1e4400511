"""Brings the daily totals into line with the conversations that have changed.

A conversation is counted by taking its old share out of the totals and putting its new
one in, so counting it twice does no harm. One process counts at a time. It takes no
user's lock, and chat never takes its lock.
"""

import time
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db import connection
from django.db.models import Exists, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from memoryhub.conversations.models import ModelUsage, Session
from memoryhub.core import pacing
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import batches
from memoryhub.quality import days
from memoryhub.quality.marks import Marks, marks_of, still_lost
from memoryhub.quality.models import Change, Share
from memoryhub.quality.totals import Additions
from memoryhub.uses import totals as memory_totals

BATCH = 500
COUNTING_LOCK = 0x636F756E


class Conversation(NamedTuple):
    """What counting needs of a session. `_read` selects these, in this order."""

    pk: int
    project_pk: int
    external_id: str
    created_at: datetime
    last_message_at: datetime
    last_seq: int
    is_test: bool | None
    agent: str
    # Of its newest message. None if it has never had one.
    version: int | None

    @property
    def digest(self) -> str:
        # With the start, so that a new conversation under a used id is a new one.
        start = self.created_at.timestamp()
        return keyed_digest("counted", f"{self.project_pk}:{start}:{self.external_id}")


def lock() -> None:
    """Held until the transaction ends. On SQLite, a transaction is lock enough."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [COUNTING_LOCK])


def _read(session_pks: Collection[int]) -> dict[int, Conversation]:
    rows = Session.objects.filter(pk__in=session_pks).values_list(
        "pk",
        "project",
        "external_id",
        "created_at",
        "last_message_at",
        "last_seq",
        "user__is_test",
        Coalesce("agent_version__agent__name", "agent__name"),
        "agent_version__number",
    )
    return {row[0]: Conversation(*row) for row in rows}


def _usages() -> QuerySet[ModelUsage]:
    return ModelUsage.objects.prefetch_related("agent_version__agent").order_by("pk")


class Recount:
    """Counts some sessions again. Make it under `lock`, and end with `save`."""

    def __init__(self, session_pks: Collection[int]) -> None:
        self._additions = Additions()
        stored = Share.objects.filter(session_pk__in=session_pks)
        self.shares = {share.session_pk: share for share in stored}
        self._replaced = [share.pk for share in self.shares.values()]
        for share in self.shares.values():
            self._additions.take_back(share)

        self._conversations = _read(session_pks)
        for session_pk in self.shares.keys() - self._conversations.keys():
            self._part_from_session(session_pk)
        real = []
        for conversation in self._conversations.values():
            if conversation.is_test:
                self.shares.pop(conversation.pk, None)
            elif not self._is_being_deleted(conversation):
                real.append(conversation)
        self._take_up_returned(real)
        marks = marks_of([conversation.pk for conversation in real])
        for conversation in real:
            self._update(conversation, marks[conversation.pk])
        self._add_new_usage([conversation.pk for conversation in real])

    def _part_from_session(self, session_pk: int | None) -> None:
        share = self.shares[session_pk]
        share.session_pk = None
        share.deleted_at_seq = 0

    def _is_being_deleted(self, conversation: Conversation) -> bool:
        """A message that arrives during a deletion keeps its session, and ends this."""
        share = self.shares.get(conversation.pk)
        return share is not None and share.deleted_at_seq == conversation.last_seq

    def _take_up_returned(self, conversations: list[Conversation]) -> None:
        """Gives a conversation that was deleted, and imported again, its old share."""
        new = {one.digest: one for one in conversations if one.pk not in self.shares}
        has_session = Exists(Session.objects.filter(pk=OuterRef("session_pk")))
        for share in Share.objects.filter(~has_session, digest__in=new):
            if share.pk in self._replaced:
                # Its session's deletion is in this batch too.
                del self.shares[share.session_pk]
            else:
                self._additions.take_back(share)
                self._replaced.append(share.pk)
            share.session_pk = new[share.digest].pk
            share.deleted_at_seq = 0
            share.has_returned = True
            self.shares[share.session_pk] = share

    def _update(self, conversation: Conversation, marks: Marks) -> None:
        share = self.shares.get(conversation.pk)
        if share is None:
            share = Share(
                project_id=conversation.project_pk,
                session_pk=conversation.pk,
                version=0,
            )
            self.shares[conversation.pk] = share
        if share.deleted_at_seq is not None:
            share.lost_marks |= share.marks
            share.deleted_at_seq = None
        share.digest = conversation.digest
        share.day = days.day_of(conversation.last_message_at)
        share.agent = conversation.agent
        share.version = conversation.version or share.version
        share.marks = marks
        share.lost_marks = still_lost(Marks(share.lost_marks), marks)

    def _add_new_usage(self, session_pks: list[int]) -> None:
        # A session's calls are stored under its lock, so they commit in key order.
        counted = Share.objects.filter(session_pk=OuterRef("session"))
        newest_counted = Coalesce(Subquery(counted.values("last_usage_pk")), 0)
        for usage in _usages().filter(session__in=session_pks, pk__gt=newest_counted):
            share = self.shares[usage.session_id]
            share.last_usage_pk = usage.pk
            is_later = not share.last_usage_at or usage.created_at > share.last_usage_at
            if is_later:
                share.last_usage_at = usage.created_at
            if is_later or not share.has_returned:
                self._additions.add_usage(usage)

    def add_usage_without_session(self, usage_pks: Collection[int]) -> None:
        for usage in _usages().filter(pk__in=usage_pks):
            self._additions.add_usage(usage)

    def freeze(self) -> None:
        """Counts the sessions as deleted, whatever of them is still there."""
        for conversation in self._conversations.values():
            if share := self.shares.get(conversation.pk):
                share.deleted_at_seq = conversation.last_seq

    def save(self) -> None:
        for share in self.shares.values():
            self._additions.add(share)
        self._additions.save()
        # Two statements, where `bulk_update` would build a CASE for every field.
        Share.objects.filter(pk__in=self._replaced).delete()
        # An erased conversation can't return, so it leaves nothing but the totals.
        Share.objects.bulk_create(
            share for share in self.shares.values() if share.session_pk or share.digest
        )


def _count_batch(due: QuerySet[Change]) -> bool:
    """Counts the oldest changes, and says whether there may be more."""
    lock()
    changes = list(due.order_by("pk")[:BATCH])
    session_pks = {change.session_pk for change in changes if change.session_pk}
    # One recount covers all of a session's notes that were written before it began.
    covered = Change.objects.filter(session_pk__in=session_pks)
    done = {*covered.values_list("pk", flat=True), *(change.pk for change in changes)}
    memory_totals.recount(session_pks)
    recount = Recount(session_pks)
    recount.add_usage_without_session(
        [change.usage_pk for change in changes if change.usage_pk]
    )
    recount.save()
    # By key and not by range: on PostgreSQL a lower one may have committed meanwhile.
    for pks in batches(done, BATCH):
        Change.objects.filter(pk__in=pks).delete()
    return len(changes) == BATCH


def catch_up(seconds: float = float("inf")) -> bool:
    """Counts all that has changed until now. False if the time ran out first."""
    newest = Change.objects.aggregate(newest=Max("pk"))["newest"]
    if newest is None:
        return True
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with pacing.step():
            has_more = _count_batch(Change.objects.filter(pk__lte=newest))
        if not has_more:
            return True
    return False
