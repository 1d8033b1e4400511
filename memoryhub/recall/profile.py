"""Chooses a user's profile: the standing facts that are in every prompt.

Nothing of it is stored. It is chosen afresh from the memories as they are.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.recall.memories import MemorySearch
from memoryhub.recall.memory_index import STATUSES
from memoryhub.recall.queries.query import Query, local_today
from memoryhub.recall.standing import Tier

# The share of the memory's tokens up to which each tier may fill the profile.
SHARES = {
    Tier.PINNED: 0.9,
    Tier.NEED: 0.6,
    Tier.STANDING: 0.2,
    Tier.BACKGROUND: 0.15,
}
# However many needs there are, the tier after them has this share to itself.
LEAST_FOR_STANDING = 0.1
# What a line's marks cost, and a day's heading.
LINE_TOKENS = 3
DAY_TOKENS = 8
MOST_LEFT_OUT = 5


@dataclass
class Profile:
    # The most needed first.
    memories: list[Memory] = field(default_factory=list)
    # The first few that it had no room for.
    left_out: list[Memory] = field(default_factory=list)
    # Of all these, by primary key.
    tiers: dict[int, Tier] = field(default_factory=dict)


def _in_order(search: MemorySearch, by_query: bool) -> NDArray[np.intp]:
    """The places of the standing facts: by tier, then by score, then the newest."""
    columns = search.columns
    # A day to spare for time zones. `has_ended` decides.
    yesterday = search.query.today.toordinal() - 1
    is_current = (columns["last_day"] == 0) | (columns["last_day"] >= yesterday)
    is_active = columns["status"] == STATUSES.index(Memory.Status.ACTIVE)
    places = np.flatnonzero((columns["tier"] > Tier.NONE) & is_active & is_current)
    scores = np.zeros(len(places))
    if by_query and search.scores is not None:
        scores = search.scores[places]
    return places[np.lexsort((-places, -scores, -columns["tier"][places]))]


def choose(search: MemorySearch, tokens: int, *, by_query: bool = False) -> Profile:
    """The profile for a memory of so many tokens.

    `by_query` settles an overflow by the search's scores, if it has been ranked.
    """
    if len(search) == 0:
        return Profile()
    columns = search.columns
    chosen: list[int] = []
    left_out: list[int] = []
    days = set()
    spent = 0
    order = _in_order(search, by_query)
    for tier, share in SHARES.items():
        limit = share * tokens
        if tier == Tier.STANDING and spent <= SHARES[Tier.NEED] * tokens:
            limit = max(limit, spent + LEAST_FOR_STANDING * tokens)
        misses = 0
        for place in order[columns["tier"][order] == tier].tolist():
            # The prompt has these anyway, so they take none of the profile's room.
            if columns["always_on"][place]:
                chosen.append(place)
                continue
            day = int(columns["hour"][place]) // 24
            cost = int(columns["tokens"][place]) + LINE_TOKENS
            if day not in days:
                cost += DAY_TOKENS
            if spent + cost <= limit or (not spent and cost <= tokens):
                chosen.append(place)
                days.add(day)
                spent += cost
                continue
            left_out.append(place)
            misses += 1
            if misses == MOST_LEFT_OUT:
                break

    def is_current(memory: Memory) -> bool:
        return memory.status == Memory.Status.ACTIVE and not memory.has_ended

    found = search.at(chosen + left_out[:MOST_LEFT_OUT])
    profile = Profile()
    for place, memory in found.items():
        if is_current(memory):
            listed = profile.left_out if place in left_out else profile.memories
            listed.append(memory)
            profile.tiers[memory.pk] = Tier(columns["tier"][place])
    return profile


def profile_of(user: EndUser, version: AgentVersion | None = None) -> Profile:
    """The profile as it stands with no query, for this version of an agent.

    With no version, it is of the memories that all agents share, at the default budget.
    """
    settings = version or AgentVersion()
    if user.erasing or not settings.memory or not settings.recall_limit:
        return Profile()
    scope = Scope(user.project, user, version.agent if version else None)
    search = MemorySearch(scope, Query("", local_today(user)), 0)
    return choose(search, min(settings.memory_tokens, settings.context_tokens))
