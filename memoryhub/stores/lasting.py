"""Long-term stores that have no `delete`, and so keep whatever they are given.

What they return is checked against the database, so nothing deleted comes back. But an
erasure can't empty them, and its receipt must say so.
"""

from collections.abc import Collection
from typing import Any

from memoryhub.stores import objects
from memoryhub.stores.models import LastingCopy


def can_delete(store: Any) -> bool:
    if isinstance(store, objects.Handed):
        return store.can_delete
    return callable(getattr(store, "delete", None))


def note(store_name: str, user_pk: int | None) -> None:
    """Call it before the write, so that a crash can't leave an unrecorded copy."""
    if user_pk is None:
        return
    if objects.is_object(store_name):
        store_name = objects.family_of(store_name)
    LastingCopy.objects.get_or_create(store=store_name, user_pk=user_pk)


def holding(user_pks: Collection[int]) -> list[str]:
    """The names of those that were given a memory of one of these users."""
    copies = LastingCopy.objects.filter(user_pk__in=user_pks)
    return sorted(set(copies.values_list("store", flat=True)))
