"""Draws conversations at random, without reading all of those that it draws from.

It tries random row numbers, and keeps those that are in the list. Unlike "the next row
after a random number", that favours no row behind a gap. Where few numbers hit, it
reads the list's numbers after all. Either way, every row has the same chance.
"""

import random

from memoryhub.conversations.models import Session
from memoryhub.core.querying.narrowing import Narrowed

# A list up to this long is simply read.
SHORT_LIST = 2000
TRIES_PER_ROUND = 900
MOST_ROUNDS = 12


def draw(listed: Narrowed[Session], count: int, chance: random.Random) -> list[int]:
    """The primary keys of `count` of the rows, or of all if they are fewer."""
    found = []
    if listed.count_up_to(SHORT_LIST) > SHORT_LIST:
        found = _hits(listed, count, chance)
    found = found or _every_pk(listed)
    return chance.sample(sorted(found), min(count, len(found)))


def _every_pk(listed: Narrowed[Session]) -> list[int]:
    return list(listed.all().order_by().values_list("pk", flat=True))


def _hits(listed: Narrowed[Session], count: int, chance: random.Random) -> list[int]:
    """At least `count` rows that random numbers hit, or none if that takes too long."""
    in_table = Session.objects.order_by("pk").values_list("pk", flat=True)
    numbers = range(in_table.first() or 0, (in_table.last() or 0) + 1)
    tries = chance.sample(numbers, min(len(numbers), TRIES_PER_ROUND * MOST_ROUNDS))
    hits: list[int] = []
    for start in range(0, len(tries), TRIES_PER_ROUND):
        end = start + TRIES_PER_ROUND
        tried = listed.rows.filter(pk__in=tries[start:end])
        hits += _every_pk(Narrowed(tried, listed.conditions))
        if len(hits) >= count:
            return hits
        expected_in_all = len(hits) * len(tries) / end
        if expected_in_all < count:
            break
    return []
