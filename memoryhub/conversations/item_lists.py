"""Finds, reads and changes the lists of what recorded prompts used or left out."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import attrgetter

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.conversations.models import ContextItem, ItemList, item_links
from memoryhub.conversations.models.item_links import Held
from memoryhub.conversations.models.item_list import fill_in, original_texts
from memoryhub.conversations.models.item_packing import unpack
from memoryhub.core.database import batches

LISTS_AT_ONCE = 200


def with_links(links: Collection[str]) -> QuerySet[ItemList]:
    return ItemList.objects.filter(pk__in=item_links.holding(links))


def holding(refs: Iterable[str], ways: Iterable[Held] = Held) -> QuerySet[ItemList]:
    """The lists that hold any of these memories or messages in one of these ways."""
    return with_links(item_links.refs_by_link(refs, ways))


def with_other_text(ref: str, text: str) -> QuerySet[ItemList]:
    """The lists that showed this memory with another text than its present one."""
    copied = with_links([item_links.copy_link(ref)])
    return copied.exclude(links__contains=item_links.text_link(ref, text))


def uses_of(
    refs: Iterable[str], ways: Iterable[Held], *columns: str
) -> Iterator[tuple[str, Held, tuple[int | None, ...]]]:
    """Each time that a list holds one of these: which, how, and the list's columns."""
    for batch in batches(refs):
        wanted = item_links.refs_by_link(batch, ways)
        for links, *values in with_links(wanted).values_list("links", *columns):
            for link in wanted.keys() & links.split():
                yield wanted[link], Held(link[0]), tuple(values)


def _stored(context_pks: Collection[int]) -> dict[int, tuple[bytes, list[str]]]:
    lists = ItemList.objects.filter(context__in=context_pks)
    rows = lists.values_list("context", "packed", "texts")
    return {pk: (bytes(packed), texts) for pk, packed, texts in rows}


def items_by_context(context_pks: Collection[int]) -> dict[int, list[ContextItem]]:
    """The whole items of each of these prompts. It needs no lock."""
    stored = _stored(context_pks)
    while True:
        found = {pk: unpack(*stored[pk]) if pk in stored else [] for pk in context_pks}
        referring = [item for items in found.values() for item in items if item.span]
        if not referring:
            return found
        fill_in(referring, original_texts(item.ref for item in referring))
        # An original that changed meanwhile has changed its lists too.
        before, stored = stored, _stored(context_pks)
        if stored == before:
            return found


def items_of(context_pk: int) -> list[ContextItem]:
    return items_by_context([context_pk])[context_pk]


@transaction.atomic(savepoint=False)
def add(context_pk: int, items: Sequence[ContextItem]) -> None:
    """Stores more items of a prompt. Each has its position already."""
    if not items:
        return
    stored = ItemList.objects.select_for_update().filter(context=context_pk).first()
    if stored is None:
        ItemList.of(items, context_pk).save()
    else:
        stored.save_items(sorted([*stored.items, *items], key=attrgetter("position")))


@transaction.atomic(savepoint=False)
def change(
    lists: QuerySet[ItemList], changes_item: Callable[[ContextItem], bool]
) -> list[int]:
    """Shows each stored item to a function, which says if it has changed the item.

    Returns the keys of the contexts whose lists changed. The lists are locked, since
    one list holds a user's texts and the project's, which have different locks.
    """
    context_pks = []
    for pks in batches(sorted(lists.values_list("pk", flat=True)), LISTS_AT_ONCE):
        for stored in (
            ItemList.objects.select_for_update().filter(pk__in=pks).order_by("pk")
        ):
            items = stored.items
            if sum(map(changes_item, items)):
                stored.save_items(items)
                context_pks.append(stored.context_id)
    return context_pks
