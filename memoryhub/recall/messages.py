"""Searches a user's past messages."""

from collections.abc import Collection

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import searchable_text
from memoryhub.memories.scopes import Scope
from memoryhub.recall.bm25 import Mask
from memoryhub.recall.fetching import Fetcher
from memoryhub.recall.filters import UNFILTERED, Filters
from memoryhub.recall.hits import Hit
from memoryhub.recall.queries.query import Query
from memoryhub.recall.ranking import Ranking
from memoryhub.recall.relevance import evidence, with_date
from memoryhub.recall.user_index import UserIndex, index_for

# A fact that was learned from a message ranks above that message.
BELOW_MEMORIES = 0.9
LEAST_EVIDENCE = 0.01
# A message this far behind the best, in the ranking's total, gets half its score.
HALVING_DISTANCE = 8
# Lower than any total that a message can have.
LOWEST_TOTAL = -50
COLUMNS = (
    "public_id",
    "seq",
    "role",
    "body",
    "metadata",
    "created_at",
    "utc_offset",
    "session__external_id",
    "session__user",
)


def _with_sessions() -> QuerySet[Message]:
    return Message.objects.select_related("session").only(*COLUMNS)


def _allowed(
    index: UserIndex,
    scope: Scope,
    for_prompt: bool,
    skip: tuple[int, Collection[int]],
    within: tuple[int, int] | None,
) -> Mask:
    """Which of the user's messages this search may return."""
    messages = index.messages
    is_visible = messages["private_to"] == 0
    if scope.agent:
        is_visible |= messages["private_to"] == scope.agent.pk
    allowed = is_visible & ~messages["retracted"]

    skipped_session, skipped_seqs = skip
    if skipped_seqs:
        in_session = messages["session"] == skipped_session
        allowed &= ~(in_session & np.isin(messages["seq"], list(skipped_seqs)))
    if within:
        session_pk, first_seq = within
        allowed &= (messages["session"] == session_pk) & (messages["seq"] >= first_seq)
    if for_prompt:
        allowed &= messages["spoken"] & ~messages["superseded"]
    return allowed


def _best_positions(ranking: Ranking, eligible: Mask, limit: int) -> NDArray[np.intp]:
    """Where the best messages stand in the index. The newer wins a tie."""
    positions = np.flatnonzero(eligible)
    # Rounded, so that float noise doesn't order equals differently on two databases.
    totals = ranking.total[positions].round(4)
    best_first = np.lexsort((-positions, -totals))
    return positions[best_first[:limit]]


def _scores(ranking: Ranking, best: NDArray[np.intp]) -> list[float]:
    """Turns the ranking's totals, which only order, into scores from 0 to 1."""
    fit = evidence(ranking.similarity[best], ranking.coverage[best])
    strongest = with_date(fit, ranking.parts["date"][best]).max()
    top_score = BELOW_MEMORIES * max(strongest, LEAST_EVIDENCE)
    # An exact match is so far ahead that it would press the other scores to nothing.
    totals = ranking.total[best]
    is_inexact = ranking.parts["exact"][best] == 0
    best_inexact = totals[is_inexact].max(initial=LOWEST_TOTAL)
    totals = np.minimum(totals, best_inexact + 1)
    behind = totals[0] - totals
    return (top_score / (1 + behind / HALVING_DISTANCE)).round(4).tolist()


class MessageSearch:
    """`for_prompt` keeps to what was said and still holds.

    `skip` is a session and the seqs to leave out of it. `within` is the only session to
    search, and its first seq.
    """

    def __init__(
        self,
        scope: Scope,
        query: Query,
        limit: int,
        *,
        filters: Filters = UNFILTERED,
        for_prompt: bool = False,
        skip: tuple[int, Collection[int]] = (0, ()),
        within: tuple[int, int] | None = None,
    ) -> None:
        self.scope = scope
        self.limit = limit
        self._fetch = Fetcher(_with_sessions)
        self._ranking: Ranking | None = None
        # How many messages may be returned, and the usual length of their passages.
        self.count = 0
        self.usual_length = 0.0
        if scope.user is None:
            return
        index = index_for(scope.user)
        if len(index) == 0:
            return
        allowed = _allowed(index, scope, for_prompt, skip, within)
        self._eligible = allowed & filters.of_messages(scope, index.messages)
        self.count = int(self._eligible.sum())
        if self.count:
            self.usual_length = index.usual_length
            # A filter chooses the results. Their neighbours still help to find them.
            self._ranking = Ranking(index, query, allowed)

    def best(self, only_relevant: bool = False, limit: int | None = None) -> list[Hit]:
        """Best first, whether relevant or not."""
        ranking = self._ranking
        if ranking is None:
            return []
        ranking.follow_leads(self._eligible)
        relevant = ranking.relevant()
        eligible = self._eligible & relevant if only_relevant else self._eligible
        best = _best_positions(ranking, eligible, limit or self.limit)
        if len(best) == 0:
            return []

        scores = _scores(ranking, best)
        pks = ranking.index.messages["message"][best].tolist()
        found = self._fetch(pks)
        signals = ranking.signals(best)
        spans = ranking.best_spans(best)
        hits = []
        for place, position in enumerate(best.tolist()):
            message = found.get(pks[place])
            # It may have been deleted since the index was loaded.
            if message is None:
                continue
            # So that its local time takes no query.
            message.session.user = self.scope.user
            start, end = spans[place]
            hit = Hit(
                record=message,
                excerpt=searchable_text(message)[start:end].strip(),
                score=scores[place],
                signals=signals[place],
                relevant=bool(relevant[position]),
                span=(start, end),
            )
            hits.append(hit)
        return hits
