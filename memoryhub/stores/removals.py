"""Deletions from stores outside the database, remembered until each has succeeded."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from memoryhub.core import bulk
from memoryhub.core.database import batches
from memoryhub.core.health import tolerate
from memoryhub.stores import lasting, objects, plugins, presence
from memoryhub.stores.backends import NamedBackend
from memoryhub.stores.models import PendingRemoval, StoredHistory

Kind = PendingRemoval.Kind
LATER = "What was deleted will be removed from it when it returns."
RECORDS_PER_DELETE = 200


def part_name(kind: str, store: str) -> str:
    """What the health report calls this backend or store."""
    if kind == Kind.HISTORY:
        return f"{store} history backend"
    return f"{store} long-term store"


def _recorded_name(store: str) -> str:
    if objects.is_object(store):
        return objects.family_of(store)
    return store


def schedule(
    kind: Kind,
    store: str,
    key: str,
    user_pk: int | None,
    *,
    holder: str = "",
) -> None:
    """Records a removal, and tries it on commit.

    Call it in the transaction that deletes the record, so that a crash can't lose it.
    """
    stores = {_recorded_name(store)}
    if kind == Kind.MEMORY:
        # A memory names only the last store that it was copied to.
        stores |= objects.families_holding(kind, key)
    for name in sorted(stores):
        removal = PendingRemoval.objects.create(
            kind=kind, store=name, key=key, user_pk=user_pk, holder=holder
        )
        just_this = PendingRemoval.objects.filter(pk=removal.pk)
        transaction.on_commit(partial(drain, just_this))


class History(NamedTuple):
    backend: str
    key: str
    user_pk: int | None
    holder: str


def discard_histories(histories: Sequence[History]) -> None:
    """Deletes those that the database holds, and records the removal of the others.

    Call it in the transaction that deletes their sessions.
    """
    in_database = [one.key for one in histories if one.backend == "database"]
    bulk.delete_where(StoredHistory, "key", in_database)
    PendingRemoval.objects.bulk_create(
        PendingRemoval(
            kind=Kind.HISTORY,
            store=_recorded_name(one.backend),
            key=one.key,
            user_pk=one.user_pk,
            holder=one.holder,
        )
        for one in histories
        if one.backend != "database"
    )


def _remove(removal: PendingRemoval) -> bool:
    """Deletes the entry. False if a copy is left in another process's object."""
    if objects.is_object(removal.store):
        return objects.remove(removal.kind, removal.store, removal.key)
    if removal.kind == Kind.HISTORY:
        NamedBackend(removal.store).delete(removal.key)
    else:
        store = plugins.instance(settings.MEMORYHUB_STORES[removal.store])
        if lasting.can_delete(store):
            plugins.call(store.delete, removal.key)
    return True


def _carry_out(removals: QuerySet[PendingRemoval]) -> Iterator[int]:
    """Yields the key of each removal that succeeds."""
    unreachable: set[str] = set()
    for removal in removals.order_by("pk"):
        part = part_name(removal.kind, removal.store)
        if part in unreachable:
            continue
        if removal.holder and removal.holder in presence.other_processes():
            continue
        is_removed = False
        with tolerate(part, LATER) as attempt:
            is_removed = _remove(removal)
        if attempt.failed:
            unreachable.add(part)
        if is_removed:
            yield removal.pk


def drain(removals: QuerySet[PendingRemoval]) -> None:
    """Tries these removals, and deletes the record of each that succeeds.

    It skips those that another live process must do, and a store that has just failed.
    """
    for pks in batches(_carry_out(removals), RECORDS_PER_DELETE):
        PendingRemoval.objects.filter(pk__in=pks).delete()
