"""Finds the stored fact that each rehearsed one is, in the same words or in others."""

from collections import defaultdict

from memoryhub.relearning.ground import Fact
from memoryhub.text.terms import content_terms

# Of the terms of the shorter of two facts from one message.
LEAST_SHARED = 0.5


def _likeness(one: Fact, other: Fact) -> float:
    ours = set(content_terms(one.memory.content))
    theirs = set(content_terms(other.memory.content))
    shared = len(ours & theirs)
    if not shared or shared < LEAST_SHARED * min(len(ours), len(theirs)):
        return 0
    return shared / len(ours | theirs)


def _by_text(rehearsed: list[Fact], stored: list[Fact]) -> dict[Fact, Fact]:
    by_digest = defaultdict(list)
    for fact in stored:
        by_digest[fact.memory.digest].append(fact)
    pairs = {}
    # An agent's memory may have become private or shared since, so any scope will do
    # once the facts of the same scope have been paired.
    for any_scope in (False, True):
        for fact in rehearsed:
            twins = by_digest[fact.memory.digest]
            fitting = [
                twin
                for twin in twins
                if any_scope or twin.memory.agent_id == fact.memory.agent_id
            ]
            if fitting and fact not in pairs:
                pairs[fact] = fitting[0]
                twins.remove(fitting[0])
    return pairs


def _by_wording(rehearsed: list[Fact], stored: list[Fact]) -> dict[Fact, Fact]:
    by_message = defaultdict(list)
    for fact in stored:
        for message_pk in fact.sentences:
            by_message[message_pk].append(fact)
    claimants = defaultdict(list)
    for fact in rehearsed:
        related = [other for pk in fact.sentences for other in by_message[pk]]
        scores = {other: _likeness(fact, other) for other in related}
        if any(scores.values()):
            claimants[max(scores, key=scores.__getitem__)].append(fact)
    # A stored fact that is now read as two facts is neither of them.
    return {found[0]: fact for fact, found in claimants.items() if len(found) == 1}


def pair_up(rehearsed: list[Fact], stored: list[Fact]) -> dict[Fact, Fact]:
    """The stored fact for each rehearsed one that has one. None is given twice."""
    pairs = _by_text(rehearsed, stored)
    taken = set(pairs.values())
    return pairs | _by_wording(
        [fact for fact in rehearsed if fact not in pairs],
        [fact for fact in stored if fact not in taken],
    )
