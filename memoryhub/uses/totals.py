"""Brings the memories' totals into line with conversations that have changed."""

from collections.abc import Collection

from memoryhub.conversations.models import Message
from memoryhub.core.database import batches
from memoryhub.memories.models import Memory
from memoryhub.uses.models import MemoryUse, SessionUse
from memoryhub.uses.replies import counted_lists, counted_refs, went_badly


def _uses_in(session_pks: Collection[int]) -> tuple[list[SessionUse], dict[int, int]]:
    """The sessions' uses as they are now, and the project of each memory."""
    replies = Message.objects.filter(session__in=session_pks, context__isnull=False)
    lists = counted_lists().filter(context__replies__session__in=session_pks)
    rows = lists.values_list("packed", "context__replies__session", "context__replies")
    used = {
        (ref, session_pk, reply_pk)
        for packed, session_pk, reply_pk in rows
        for ref in counted_refs(bytes(packed))
    }
    if not used:
        return [], {}
    bad = set(replies.filter(went_badly()).values_list("pk", flat=True))
    memory_pks = {}
    project_pks = {}
    for refs in batches({ref for ref, _, _ in used}):
        found = Memory.objects.filter(public_id__in=refs)
        for ref, pk, project_pk in found.values_list("public_id", "pk", "project"):
            memory_pks[ref] = pk
            project_pks[pk] = project_pk

    uses: dict[tuple[str, int], SessionUse] = {}
    for ref, session_pk, reply_pk in used:
        if ref not in memory_pks:
            continue
        if (ref, session_pk) not in uses:
            uses[ref, session_pk] = SessionUse(
                session_pk=session_pk,
                memory_pk=memory_pks[ref],
                replies=0,
                bad_replies=0,
            )
        uses[ref, session_pk].replies += 1
        uses[ref, session_pk].bad_replies += reply_pk in bad
    return list(uses.values()), project_pks


def _figures(use: SessionUse) -> tuple[int, int, int, int]:
    return use.session_pk, use.memory_pk, use.replies, use.bad_replies


def recount(session_pks: Collection[int]) -> None:
    """Takes the sessions' old uses out of the totals, and puts their new ones in.

    Call it in a transaction, under a lock that lets one process count at a time.
    """
    stored = SessionUse.objects.filter(session_pk__in=session_pks)
    before = {_figures(use): use for use in stored}
    current, project_pks = _uses_in(session_pks)
    after = {_figures(use): use for use in current}
    # Only what differs is written, since PostgreSQL keeps replaced rows for a while.
    old = [use for figures, use in before.items() if figures not in after]
    new = [use for figures, use in after.items() if figures not in before]
    if not old and not new:
        return
    touched = {use.memory_pk for use in old + new}
    totals = MemoryUse.objects.in_bulk(touched)
    for use in old:
        totals[use.memory_pk].replies -= use.replies
        totals[use.memory_pk].bad_replies -= use.bad_replies
    for use in new:
        pk = use.memory_pk
        total = totals.setdefault(pk, MemoryUse(pk, project_pks[pk]))
        total.replies += use.replies
        total.bad_replies += use.bad_replies

    for pks in batches(use.pk for use in old):
        SessionUse.objects.filter(pk__in=pks).delete()
    SessionUse.objects.bulk_create(new, batch_size=500)
    for pks in batches(touched):
        MemoryUse.objects.filter(pk__in=pks).delete()
    in_use = [total for total in totals.values() if total.replies]
    MemoryUse.objects.bulk_create(in_use, batch_size=500)
