"""Pages a list of memories by their counts, from an index."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef, Q

from memoryhub.core.querying.narrowing import Condition, Narrowed, selected
from memoryhub.core.querying.paging import Page, paginate
from memoryhub.memories.models import Memory
from memoryhub.uses.models import MemoryUse

# For each order, the count that it goes by.
COUNTS = {"used": "replies", "bad": "bad_replies"}
NEWEST_FIRST = ("-id",)
# Begins a cursor among the memories whose count is 0, which follow the others.
UNCOUNTED = "rest."


def _uncounted(
    found: Narrowed[Memory], count: str, cursor: str | None, size: int
) -> Page:
    counted = MemoryUse.objects.filter(pk=OuterRef("pk"), **{f"{count}__gt": 0})
    rest = replace(
        found, conditions=[*found.conditions, Condition(~Q(Exists(counted)))]
    )
    rows = rest.for_page(NEWEST_FIRST, cursor, size).select_related("user", "agent")
    page = paginate(rows, NEWEST_FIRST, cursor, size)
    return Page(page.rows, page.next_cursor and UNCOUNTED + page.next_cursor)


def sorted_page(
    found: Narrowed[Memory], project_pk: int, by: str, cursor: str | None, size: int
) -> Page:
    """The highest count first, and then the newest."""
    count = COUNTS[by]
    if cursor and cursor.startswith(UNCOUNTED):
        return _uncounted(found, count, cursor.removeprefix(UNCOUNTED), size)
    memories = found.all()
    is_listed = Exists(memories.filter(pk=OuterRef("pk")))
    totals = Narrowed(
        MemoryUse.objects.filter(project_pk=project_pk, **{f"{count}__gt": 0}),
        [Condition(is_listed, selected(memories))],
    )
    order = (f"-{count}", "-memory_pk")
    page = paginate(totals.for_page(order, cursor, size), order, cursor, size)
    loaded = Memory.objects.defer("vector").select_related("user", "agent")
    by_pk = loaded.in_bulk([total.pk for total in page.rows])
    rows = [by_pk[total.pk] for total in page.rows if total.pk in by_pk]
    if page.next_cursor:
        return Page(rows, page.next_cursor)
    rest = _uncounted(found, count, None, max(size - len(rows), 1))
    return Page(rows + rest.rows, rest.next_cursor)


def with_uses(memories: Sequence[Memory]) -> None:
    """Gives each memory its total as `use`, which is None if no reply has used it."""
    totals = MemoryUse.objects.in_bulk([memory.pk for memory in memories])
    for memory in memories:
        vars(memory)["use"] = totals.get(memory.pk)
