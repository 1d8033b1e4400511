"""Lets a message's neighbours in its conversation count for it.

Each array has a value for each message, in conversation order. `groups` numbers the
sessions, beyond which nothing carries.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.recall.bm25 import Scores

# How much a word counts for a message when it is said this many turns earlier (or, if
# negative, later). The most that applies is kept.
REACH = {-2: 0.5, -1: 0.6, 0: 1.0, 1: 0.8, 2: 0.6}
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
    terms, holders = np.nonzero(counts)
    # A row for each distance, and a column for each use of a term.
    wanted = holders + np.array([*REACH])[:, None]
    # Wrapped round so that it can be looked up; what wrapped is left out.
    neighbours = wanted % len(groups)
    exists = (neighbours == wanted) & (groups[neighbours] == groups[holders])
    shares = exists * np.array([*REACH.values()])[:, None]
    reach = np.zeros(counts.size)
    np.maximum.at(reach, (terms * len(groups) + neighbours).ravel(), shares.ravel())
    return reach.reshape(counts.shape)


def around(values: Scores, groups: NDArray[Any]) -> Scores:
    """Each value together with those near it."""
    near = [earlier(values, groups, turns) for turns in MEANING_REACH]
    return np.array([*MEANING_REACH.values()]) @ near


def best_before(values: Scores, groups: NDArray[Any]) -> Scores:
    """The highest earlier value in the group, or 0. No value may be negative."""
    # Each group is raised above those before it, so that one pass serves them all.
    floors = groups * (values.max() + 1)
    return earlier(np.maximum.accumulate(values + floors) - floors, groups, 1)
