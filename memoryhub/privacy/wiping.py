"""Deletes every row that some users own, a table at a time.

Django's `delete` would load each row and ask every other table about each batch. Here
each table goes before those that it points to, so there is nothing to ask.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

from django.db import IntegrityError, models

from memoryhub.conversations import history
from memoryhub.conversations.models import Session
from memoryhub.core import bulk, pacing
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import OwnedModel, links_to, owned_models, rows_of

KEYS_IN_MEMORY = 100_000


def _keys_until_none_is_left(rows: models.QuerySet[Any]) -> Iterator[list[int]]:
    while pks := list(rows.order_by().values_list("pk", flat=True)[:KEYS_IN_MEMORY]):
        # Neighbours share pages, which are then written once.
        yield sorted(pks)
        if len(pks) < KEYS_IN_MEMORY:
            return


def _let_go(link: Any, pks: Sequence[int]) -> None:
    rows = link.model._base_manager.filter(pk__in=pks)
    if link.remote_field.on_delete is models.SET_NULL:
        rows.update(**{link.name: None})
    else:
        rows.delete()


def _cut_links(owned: models.QuerySet[Any]) -> None:
    """Deals with what still points to these rows: others of their table, as a rule."""
    for link in links_to(owned.model):
        pointing = link.model._base_manager.filter(**{f"{link.name}__in": owned})
        for pks in _keys_until_none_is_left(pointing):
            pacing.through(pks, partial(_let_go, link))


def _delete(
    model: OwnedModel, on_rows: Callable[[int], None], pks: Sequence[int]
) -> None:
    if model is Session:
        history.discard_all_stored(Session.objects.filter(pk__in=pks))
    if model is Memory:
        for memory in Memory.objects.filter(pk__in=pks).defer("vector"):
            indexing.remove_from_store(memory)
    bulk.delete_where(model, "id", pks)
    on_rows(len(pks))


def _delete_tables(user_pks: Collection[int], on_rows: Callable[[int], None]) -> None:
    for model in reversed(owned_models()):
        owned = rows_of(model, user_pks)
        _cut_links(owned)
        for pks in _keys_until_none_is_left(owned):
            pacing.through(pks, partial(_delete, model, on_rows))


def delete_rows(user_pks: Collection[int], on_rows: Callable[[int], None]) -> None:
    """`on_rows` is told the size of each batch, inside its transaction."""
    try:
        _delete_tables(user_pks, on_rows)
    except IntegrityError:
        # Work that was under way added a row to a table that was already done.
        _delete_tables(user_pks, on_rows)
