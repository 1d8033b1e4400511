"""Finds sessions by their metadata, on each database's own index.

That is GIN on PostgreSQL, and on SQLite a table that triggers keep. A migration of
`conversations` creates them.
"""

import json
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Q
from django.db.models.expressions import RawSQL

from memoryhub.core.querying.narrowing import Condition


def _candidates(key: str, values: Sequence[Any]) -> RawSQL:
    if connection.vendor == "postgresql":
        contains = " OR ".join(["metadata @> %s::jsonb"] * len(values))
        return RawSQL(
            f"SELECT id FROM conversations_session WHERE {contains}",
            [json.dumps({key: value}) for value in values],
        )
    return RawSQL(
        "SELECT session_id FROM session_metadata WHERE key = %s "
        "AND value IN (SELECT coalesce(atom, '') FROM json_each(%s))",
        [key, json.dumps(list(values))],
    )


def has_entry(key: str, values: Sequence[Any]) -> Condition:
    """Holds for a session whose metadata has exactly one of the values at this key."""
    holds = Q()
    for value in values:
        holds |= Q(metadata__has_entry=(key, value))
    # Either index tells texts apart, but may confuse lists, or true and 1.
    is_exact = all(isinstance(value, str) and value for value in values)
    return Condition(holds, _candidates(key, values), is_exact)
