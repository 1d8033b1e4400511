"""Deletions from stores outside the database, remembered until each one has succeeded."""

from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from memoryhub.core.health import tolerate
from memoryhub.stores import plugins, presence
from memoryhub.stores.backends import NamedBackend
from memoryhub.stores.models import PendingRemoval

Kind = PendingRemoval.Kind


def part_name(kind: str, store: str) -> str:
    return (
        f"{store} history backend"
        if kind == Kind.HISTORY
        else f"{store} long-term store"
    )


def schedule(
    kind: Kind,
    store: str,
    key: str,
    user_pk: int | None,
    *,
    holder: str = "",
    warnings: list[str] | None = None,
) -> None:
    """Call inside the transaction that deletes the record, so that a crash can't lose the removal."""
    removal = PendingRemoval.objects.create(
        kind=kind, store=store, key=key, user_pk=user_pk, holder=holder
    )
    transaction.on_commit(
        partial(drain, PendingRemoval.objects.filter(pk=removal.pk), warnings)
    )


def _remove(removal: PendingRemoval) -> None:
    if removal.kind == Kind.HISTORY:
        NamedBackend(removal.store).delete(removal.key)
    else:
        plugins.call(
            plugins.instance(settings.MEMORYHUB_STORES[removal.store]).delete,
            removal.key,
        )


def drain(
    removals: QuerySet[PendingRemoval], warnings: list[str] | None = None
) -> None:
    unreachable: set[str] = set()
    for removal in removals.order_by("pk"):
        part = part_name(removal.kind, removal.store)
        if part in unreachable or (
            removal.holder and removal.holder in presence.other_processes()
        ):
            continue
        with tolerate(
            part, "What was deleted will be removed from it when it returns.", warnings
        ) as attempt:
            _remove(removal)
        if attempt.failed:
            unreachable.add(part)
        else:
            PendingRemoval.objects.filter(pk=removal.pk).delete()
