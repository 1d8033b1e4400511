"""Follows a query's lookup on a row that is already loaded."""

from typing import Any


def follow(row: Any, lookup: str) -> Any:
    """The value at a lookup such as `session__user`. None if a link is missing.

    An empty lookup gives the row itself.
    """
    if not lookup:
        return row
    for name in lookup.split("__"):
        row = getattr(row, name, None)
    return row
