"""An export has a record for each item of a prompt. The database has one list."""

from collections import defaultdict
from collections.abc import Iterator
from types import NoneType
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from memoryhub.conversations import item_lists
from memoryhub.conversations.models import ContextItem, ItemList
from memoryhub.core.database import batches, in_order

Json = dict[str, Any]
# A record's fields in their order, each with the types that it may have.
TYPES: dict[str, tuple[type, ...]] = {
    "position": (int,),
    "kind": (str,),
    "part": (str, NoneType),
    "ref": (str,),
    "version": (int, NoneType),
    "content": (str,),
    "rendered": (str,),
    "score": (float, int, NoneType),
    "signals": (dict,),
    "dropped": (str,),
    "scrubbed": (bool,),
}
LISTS_AT_ONCE = 20
# That of a memory's or a message's id.
LONGEST_REF = 40


def records_of(lists: QuerySet[ItemList]) -> Iterator[Json]:
    rows = in_order(lists.values("pk", "context", "context__public_id"))
    for batch in batches(rows, LISTS_AT_ONCE):
        found = item_lists.items_by_context([row["context"] for row in batch])
        for row in batch:
            for item in found[row["context"]]:
                values = {name: getattr(item, name) for name in TYPES}
                yield {"context": row["context__public_id"], **values}


def by_prompt(records: list[Json]) -> list[Json]:
    """One record for each prompt, with those of its items as `items`."""
    grouped = defaultdict(list)
    for record in records:
        grouped[record.get("context")].append(record)
    return [{"context": context, "items": items} for context, items in grouped.items()]


def _checked_item(record: Json) -> ContextItem:
    values = {name: record[name] for name in TYPES if name in record}
    item = ContextItem(**values)
    fits = (
        all(type(value) in TYPES[name] for name, value in values.items())
        and "position" in values
        and item.position >= 0
        and (item.version or 0) >= 0
        and len(item.ref) <= LONGEST_REF
        and item.kind in ContextItem.Kind.values
        and item.part in (None, "", *ContextItem.Part.values)
        and item.dropped in ("", *ContextItem.Dropped.values)
    )
    if not fits:
        raise ValidationError("An item has a value that its field doesn't allow.")
    return item


def unsaved_list(record: Json) -> ItemList:
    """Takes a record that `by_prompt` made."""
    items = [_checked_item(one) for one in record["items"]]
    return ItemList.of(sorted(items, key=lambda item: item.position))
