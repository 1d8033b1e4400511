"""Lets a message's neighbours in its conversation count for it.

Each array has a value for each message, in conversation order. `groups` numbers the
sessions, beyond which nothing carries.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.recall.bm25 import Scores

# How much a word counts for a message when it is said this many turns earlier (or, if
# negative, later). In rising order, since the last that applies is kept.
REACH = {-2: 0.5, 2: 0.6, -1: 0.6, 1: 0.8, 0: 1.0}
# The same for closeness in meaning. A reply often names what it replies to.
MEANING_REACH = {-2: 0.3, -1: 0.5, 0: 1.0, 1: 0.3, 2: 0.3}


def earlier(values: NDArray[Any], groups: NDArray[Any], turns: int) -> Scores:
    """The value so many turns earlier in the group (if negative, later), or 0."""
    if turns == 0:
        return values
    if turns < 0:
        return earlier(values[::-1], groups[::-1], -turns)[::-1]
    moved = np.zeros(len(values))
    moved[turns:] = np.where(groups[turns:] == groups[:-turns], values[:-turns], 0)
    return moved


def word_reach(counts: Scores, groups: NDArray[Any]) -> Scores:
    """How much each term (a row) counts for each message, by how near it was said."""
    reach = np.zeros(counts.shape)
    terms, holders = np.nonzero(counts)
    for turns, share in REACH.items():
        wanted = holders + turns
        # Wrapped round so that it can be looked up; what wrapped is left out.
        neighbours = wanted % len(groups)
        exists = (neighbours == wanted) & (groups[neighbours] == groups[holders])
        reach[terms[exists], neighbours[exists]] = share
    return reach


def around(values: Scores, groups: NDArray[Any]) -> Scores:
    """Each value together with those near it."""
    near = [
        share * earlier(values, groups, turns) for turns, share in MEANING_REACH.items()
    ]
    return np.sum(near, axis=0)


def best_before(values: Scores, groups: NDArray[Any]) -> Scores:
    """The highest earlier value in the group, or 0. No value may be negative."""
    # Each group is raised above those before it, so that one pass serves them all.
    floors = groups * (values.max() + 1)
    return earlier(np.maximum.accumulate(values + floors) - floors, groups, 1)
