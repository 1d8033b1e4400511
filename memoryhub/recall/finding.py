"""Ranks a user's facts and past messages for one query, with its second step."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.recall.filters import UNFILTERED, Filters
from memoryhub.recall.hits import Hit
from memoryhub.recall.memories import MemorySearch
from memoryhub.recall.messages import MessageSearch
from memoryhub.recall.queries import second_step
from memoryhub.recall.queries.query import Query


@dataclass
class Found:
    """Each best first. `Hit.relevant` says which pass the relevance cut."""

    facts: list[Hit]
    messages: list[Hit]


def find(
    scope: Scope,
    query: Query,
    *,
    facts: int,
    messages: int,
    relevant_messages_only: bool = False,
    filters: Filters = UNFILTERED,
    statuses: Collection[str] = (Memory.Status.ACTIVE,),
    for_prompt: bool = False,
    skip: tuple[int, Collection[int]] = (0, ()),
) -> Found:
    """Returns up to so many facts and messages, and sets the query's `leads`.

    Relevant facts come before the others. Messages are in the order of their rank, so
    one past the cut may stand before one that passes it. `for_prompt` keeps to messages
    that were said and still hold. `skip` is a session's key, and the seqs to leave out.
    """
    of_facts = None
    of_messages = None
    if facts:
        of_facts = MemorySearch(scope, query, facts, filters=filters, statuses=statuses)
    if messages:
        of_messages = MessageSearch(
            scope, query, messages, filters=filters, for_prompt=for_prompt, skip=skip
        )

    def best() -> Found:
        return Found(
            of_facts.best() if of_facts else [],
            of_messages.best(relevant_messages_only) if of_messages else [],
        )

    return in_two_steps(query, best)


def in_two_steps(query: Query, best: Callable[[], Found]) -> Found:
    """Takes the best, and again if they give names to follow."""
    query.leads = []
    found = best()
    # A former landlord's name leads to the wrong number.
    current = [hit for hit in found.facts if hit.is_current]
    query.leads = second_step.leads_from(
        query, current[: second_step.SOURCES], found.messages[: second_step.SOURCES]
    )
    if not query.leads:
        return found
    return best()
