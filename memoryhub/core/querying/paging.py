"""Pages by key, so that a deep page costs no more and no row is shown twice."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from memoryhub.core.errors import Invalid

# What decoding a made-up cursor, or filtering by it, can raise.
CURSOR_ERRORS = (
    ValueError,
    TypeError,
    KeyError,
    OverflowError,
    RecursionError,
    ValidationError,
)


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    next_cursor: str | None


def _later_lookup(field: str) -> str:
    """The lookup for what comes later in an order such as `seq` or `-id`."""
    if field.startswith("-"):
        return f"{field.lstrip('-')}__lt"
    return f"{field}__gt"


def _later_than(order: Sequence[str], values: Sequence[Any]) -> Q:
    later = Q()
    same_so_far = Q()
    for field, value in zip(order, values, strict=True):
        later |= same_so_far & Q((_later_lookup(field), value))
        same_so_far &= Q((field.lstrip("-"), value))
    # This repeats a bound, which lets a database start its index scan at the cursor.
    later_or_equal = _later_lookup(order[0]) + "e"
    return later & Q((later_or_equal, values[0]))


def between(
    order: Sequence[str], start: Sequence[Any] | None, end: Sequence[Any] | None
) -> Q:
    """Matches what follows the row with the values `start`, up to that with `end`."""
    stretch = Q()
    if start:
        stretch &= _later_than(order, start)
    if end:
        # The second test lets a database end its index scan there.
        first = order[0]
        not_later = "gte" if first.startswith("-") else "lte"
        stretch &= ~_later_than(order, end)
        stretch &= Q((f"{first.lstrip('-')}__{not_later}", end[0]))
    return stretch


def after(
    rows: QuerySet[Any], order: Sequence[str], cursor: str | None
) -> QuerySet[Any]:
    """The rows from the cursor on, or all of them if there is none."""
    if not cursor:
        return rows
    try:
        values = json.loads(urlsafe_base64_decode(cursor))
        return rows.filter(_later_than(order, values))
    except CURSOR_ERRORS as error:
        raise Invalid(
            "cursor is not one that this list gave out.", field="cursor"
        ) from error


def _cursor_at(row: Any, order: Sequence[str]) -> str:
    values = [getattr(row, field.lstrip("-")) for field in order]
    return urlsafe_base64_encode(json.dumps(values, default=str).encode())


def paginate(
    rows: QuerySet[Any],
    order: Sequence[str],
    cursor: str | None,
    size: int,
    shorten: Callable[[list[Any]], list[Any]] = list,
) -> Page:
    """Returns the page after the cursor. `order` must end in a unique field.

    `shorten` may end the page early, by returning only its first rows.
    """
    rows = after(rows, order, cursor)
    # One more than is shown tells whether another page follows.
    found = list(rows.order_by(*order)[: size + 1])
    shown = shorten(found[:size])
    if len(shown) == len(found):
        return Page(found, None)
    return Page(shown, _cursor_at(shown[-1], order))
