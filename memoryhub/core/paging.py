"""Pages by key, so that a page costs the same however deep it is and no row is shown twice."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from memoryhub.core.errors import Invalid


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    next_cursor: str | None


def _after(rows: QuerySet[Any], order: Sequence[str], cursor: str) -> QuerySet[Any]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        later, same = Q(), Q()
        for field, value in zip(order, values, strict=True):
            name, side = field.lstrip("-"), "lt" if field.startswith("-") else "gt"
            later |= same & Q(**{f"{name}__{side}": value})
            same &= Q(**{name: value})
        # The repeated bound is what lets a database start its index scan at the cursor.
        bound = {
            f"{order[0].lstrip('-')}__{'lte' if order[0].startswith('-') else 'gte'}": values[
                0
            ]
        }
        return rows.filter(later, **bound)
    except (
        ValueError,
        TypeError,
        KeyError,
        OverflowError,
        RecursionError,
        ValidationError,
    ) as error:
        raise Invalid(
            "cursor is not one that this list gave out.", field="cursor"
        ) from error


def paginate(
    rows: QuerySet[Any], order: Sequence[str], cursor: str | None, size: int
) -> Page:
    """`order` must end in a unique field."""
    found = list(
        (_after(rows, order, cursor) if cursor else rows).order_by(*order)[: size + 1]
    )
    if len(found) <= size:
        return Page(found, None)
    key = json.dumps(
        [getattr(found[size - 1], field.lstrip("-")) for field in order], default=str
    )
    return Page(
        found[:size], base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
    )
