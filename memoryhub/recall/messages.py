"""Searches a user's past messages: which may be shown, and the best of those as hits."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import searchable_text
from memoryhub.core.prepared import Prepared
from memoryhub.memories.scopes import Scope
from memoryhub.recall.hits import Hit
from memoryhub.recall.query import Query, evidence
from memoryhub.recall.ranking import Ranking
from memoryhub.recall.user_index import index_for

# A fact that was learned from a message ranks above that message.
BELOW_MEMORIES = 0.9


@lru_cache(maxsize=64)
def _fetching(count: int) -> Prepared[Message]:
    """One query for each number of rows."""
    columns = (
        "public_id",
        "seq",
        "role",
        "body",
        "metadata",
        "created_at",
        "session__external_id",
    )
    return Prepared(
        lambda *pks: (
            Message.objects.select_related("session").only(*columns).filter(pk__in=pks)
        )
    )


def search_messages(
    scope: Scope,
    query: Query,
    limit: int,
    *,
    only_relevant: bool = True,
    for_prompt: bool = False,
    skip: tuple[int, Collection[int]] = (0, ()),
    within: tuple[int, int] | None = None,
) -> list[Hit]:
    """`for_prompt` keeps to what was said and still holds.
    `skip` is a session and seqs to leave out; `within` is a session and the first seq to search.
    """
    if scope.user is None or not len((index := index_for(scope.user)).rows):
        return []
    messages = index.messages
    private_to, agent_pk = messages["private_to"], scope.agent.pk if scope.agent else 0
    allowed = ~messages["retracted"] & ((private_to == 0) | (private_to == agent_pk))
    if skip[1]:
        allowed &= ~(
            (messages["session"] == skip[0]) & np.isin(messages["seq"], list(skip[1]))
        )
    if within:
        allowed &= (messages["session"] == within[0]) & (messages["seq"] >= within[1])
    if for_prompt:
        allowed &= messages["spoken"] & ~messages["superseded"]
    ranking = Ranking(index, query, allowed)
    relevant = ranking.relevant()
    eligible = np.flatnonzero(allowed & relevant if only_relevant else allowed)
    # Rounded, so that float noise doesn't order equals differently on two databases. Newer wins a tie.
    best = eligible[np.lexsort((-eligible, -ranking.total[eligible].round(4)))[:limit]]
    if not len(best):
        return []
    # Standardized scores only order; the strongest absolute evidence sets the scale.
    ceiling = BELOW_MEMORIES * max(
        evidence(ranking.similarity[best], ranking.coverage[best]).max(), 0.01
    )
    totals = ranking.total[best]
    totals = np.minimum(
        totals, totals[ranking.parts["exact"][best] == 0].max(initial=-50) + 1
    )
    scores = (ceiling / (1 + (totals[0] - totals) / 8)).round(4).tolist()
    pks = messages["message"][best].tolist()
    found = {message.pk: message for message in _fetching(len(pks))(*pks)}
    hits = []
    for position, pk, score, signals in zip(
        best.tolist(), pks, scores, ranking.signals(best), strict=True
    ):
        if message := found.get(pk):
            passage = ranking.best_passage(position)
            start, end = int(passage["start"]), int(passage["end"])
            excerpt = searchable_text(message)[start:end].strip()
            is_relevant = bool(relevant[position])
            hits.append(
                Hit(message, excerpt, score, signals, is_relevant, (start, end))
            )
    return hits
