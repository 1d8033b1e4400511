"""Deletes every row that some users own, a table at a time.

Django's `delete` would load each row and ask every other table about each batch. Here
each table goes before those that it points to, so as a rule there is nothing to ask.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import IntegrityError, models

from memoryhub.accounts.locks import lock_users_being_erased
from memoryhub.conversations import history
from memoryhub.conversations.models import Passage, Session
from memoryhub.core import bulk, pacing
from memoryhub.core.querying.text_index import PASSAGES, without_merging
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import OwnedModel, links_to, owned_models
from memoryhub.privacy import foreign_keys, inventory

KEYS_IN_MEMORY = 100_000


def _keys_until_none_is_left(rows: models.QuerySet[Any]) -> Iterator[list[int]]:
    while pks := bulk.columns(rows.order_by()[:KEYS_IN_MEMORY], "pk")[0]:
        # Neighbours share pages, which are then written once.
        yield sorted(pks)
        if len(pks) < KEYS_IN_MEMORY:
            return


def _let_go(link: Any, pks: Sequence[int]) -> None:
    rows = link.model._base_manager.filter(pk__in=bulk.listed(pks))
    if link.remote_field.on_delete is models.SET_NULL:
        rows.update(**{link.name: None})
    else:
        rows.delete()


@dataclass(frozen=True)
class _Wipe:
    user_pks: Collection[int]
    on_rows: Callable[[int], None]

    def _through(
        self, rows: models.QuerySet[Any], work: Callable[[Sequence[int]], None]
    ) -> None:
        def under_lock(pks: Sequence[int]) -> None:
            # As everyone does, or it could deadlock with a job that is storing vectors.
            lock_users_being_erased(self.user_pks)
            work(pks)

        for pks in _keys_until_none_is_left(rows):
            pacing.through(pks, under_lock)

    def _cut_links(self, model: OwnedModel, links: Iterable[Any]) -> None:
        for link in links:
            path = f"{link.name}__{model.ownership.user}"
            pointing = inventory.leading_to(link.model, path, self.user_pks)
            self._through(pointing, partial(_let_go, link))

    def _delete(self, model: OwnedModel, pks: Sequence[int]) -> None:
        if model is Session:
            history.discard_all_stored(Session.objects.filter(pk__in=bulk.listed(pks)))
        if model is Memory:
            memories = Memory.objects.filter(pk__in=bulk.listed(pks))
            indexing.remove_all_from_store(memories)
        with without_merging(PASSAGES.name) if model is Passage else nullcontext():
            foreign_keys.delete(model, pks)
        self.on_rows(len(pks))

    def _clear(self, model: OwnedModel) -> None:
        owned = inventory.leading_to(model, model.ownership.user, self.user_pks)
        links = links_to(model)
        # If any other link is left, the database refuses the batch.
        likely = [one for one in links if one.model is model or not one.db_constraint]
        self._cut_links(model, likely)
        try:
            self._through(owned, partial(self._delete, model))
        except IntegrityError:
            self._cut_links(model, links)
            self._through(owned, partial(self._delete, model))

    def run(self) -> None:
        for model in reversed(owned_models()):
            self._clear(model)


def delete_rows(user_pks: Collection[int], on_rows: Callable[[int], None]) -> None:
    """`on_rows` is told the size of each batch, inside its transaction."""
    wipe = _Wipe(user_pks, on_rows)
    try:
        wipe.run()
    except IntegrityError:
        # Work that was under way added yet another link.
        wipe.run()
