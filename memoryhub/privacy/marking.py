"""Leaves the digests by which an erased user's resent conversation is refused."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter

from memoryhub.accounts.models import EndUser
from memoryhub.chat import erased
from memoryhub.chat.models import ErasedExchanges
from memoryhub.conversations.models import ErasedMark, Message
from memoryhub.conversations.sessions import erased_session_mark, erased_user_mark
from memoryhub.core import bulk, pacing
from memoryhub.core.database import batches, in_order

BATCH = 500
# About how many messages are in memory at once.
STRETCH = 5000
MARKS_IN_MEMORY = 50_000


def _groups(user: EndUser) -> Iterator[list[dict]]:
    """The user's sessions, as many at a time as make up one stretch."""
    group: list[dict] = []
    length = 0
    sessions = user.sessions.values("pk", "external_id", "last_seq")
    for session in in_order(sessions, size=BATCH):
        group.append(session)
        length += session["last_seq"]
        if length >= STRETCH or len(group) == BATCH:
            yield group
            group, length = [], 0
    if group:
        yield group


def _marks_of(user: EndUser) -> Iterator[str]:
    yield erased_user_mark(user.project_id, user.external_id)
    for group in _groups(user):
        for session in group:
            yield erased_session_mark(user.project_id, session["external_id"])


def _exchanges_of(user: EndUser) -> Iterator[tuple[str, str]]:
    spoken = Message.objects.filter(replaced=False).exclude(origin="tool").order_by()
    for group in _groups(user):
        in_group = spoken.filter(session__in=[session["pk"] for session in group])
        longest = max(session["last_seq"] for session in group)
        for first in range(0, longest + 1, STRETCH):
            # The stretches share a message, so that no exchange falls between two.
            stretch = in_group.filter(seq__range=(first, first + STRETCH))
            fields = bulk.columns(stretch, "session", "seq", "role", "fingerprints")
            for _, rows in groupby(sorted(zip(*fields, strict=True)), itemgetter(0)):
                yield from erased.exchanges_in(map(itemgetter(2, 3), rows))


def leave_marks(user_pks: Collection[int]) -> None:
    insert = partial(bulk.insert_missing, ErasedMark, "digest")
    for user in EndUser.objects.filter(pk__in=user_pks):
        for marks in batches(_marks_of(user), MARKS_IN_MEMORY):
            # In order, so that each page of the index is written once.
            pacing.through(sorted(marks), insert)
        for exchanges in batches(_exchanges_of(user), MARKS_IN_MEMORY):
            rows = erased.packed(user, exchanges)
            with pacing.step():
                ErasedExchanges.objects.bulk_create(rows, ignore_conflicts=True)
