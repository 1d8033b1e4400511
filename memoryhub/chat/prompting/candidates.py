"""Finds the facts and past messages from which a prompt's memory is filled."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models import Message
from memoryhub.core.database import batches
from memoryhub.core.querying.prepared import Prepared
from memoryhub.memories.models import Memory, Source
from memoryhub.recall import finding
from memoryhub.recall.fetching import MOST_AT_ONCE, padded
from memoryhub.recall.hits import Hit
from memoryhub.recall.memories import MemorySearch
from memoryhub.recall.messages import MessageSearch
from memoryhub.recall.profile import LINE_TOKENS
from memoryhub.text.tokens import CHARACTERS_A_TOKEN

# How many more are ranked than may be shown, to make up for repeats and for the record.
SPARE = 10
MOST_RANKED = 2000
# A query for a message's sources names no session with this key.
NO_SESSION = 0


class Citation(NamedTuple):
    """A message's sentence, and the state of the memory that was learned from it."""

    message_pk: int
    session_pk: int
    seq: int
    sentence: str
    ref: str
    fact: str
    status: str
    in_profile: bool | None
    expires_at: datetime | None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


@dataclass
class Candidates:
    """Facts and messages are each best first."""

    facts: list[Hit] = field(default_factory=list)
    messages: list[Hit] = field(default_factory=list)
    # By the message's primary key, for those messages and the window's.
    citations: dict[int, list[Citation]] = field(default_factory=dict)


def _sources(session: int, first_seq: int, *pks: int) -> QuerySet[Source, Any]:
    in_window = Message.objects.filter(session=session, seq__gte=first_seq)
    wanted = Q(message__in=pks) | Q(message__in=in_window.values("pk"))
    return Source.objects.filter(wanted).values_list(
        "message",
        "message__session",
        "message__seq",
        "sentence",
        "memory__public_id",
        "memory__content",
        "memory__status",
        "memory__in_profile",
        "memory__expires_at",
    )


@cache
def _sources_for(count: int) -> Prepared[Any]:
    """One compiled query for each number of keys."""
    return Prepared(_sources)


def citations(
    messages: list[Hit], session_pk: int, window_seqs: Collection[int]
) -> dict[int, list[Citation]]:
    """What was learned from these messages, and from a session's window."""
    if not messages and not window_seqs:
        return {}
    found = defaultdict(list)
    pks = [hit.record.pk for hit in messages] or [0]
    for batch in batches(pks, MOST_AT_ONCE):
        keys = padded(batch)
        first_seq = min(window_seqs, default=0)
        for row in _sources_for(len(keys))(session_pk, first_seq, *keys):
            found[row[0]].append(Citation(*row))
        session_pk = NO_SESSION
    return found


def _counts_to_fill(
    of_facts: MemorySearch, of_messages: MessageSearch, tokens: int
) -> tuple[int, int]:
    """About as many facts, and as many messages, as the tokens may hold."""
    message_tokens = of_messages.usual_length / CHARACTERS_A_TOKEN + LINE_TOKENS
    messages = tokens / message_tokens
    facts = 0.0
    if len(of_facts) > 0:
        # Where messages could fill it all, they get at least half.
        for_messages = min(of_messages.count * message_tokens, tokens) / 2
        fact_tokens = float(of_facts.columns["tokens"].mean()) + LINE_TOKENS
        facts = (tokens - for_messages) / fact_tokens
    return min(int(facts), MOST_RANKED), min(int(messages), MOST_RANKED)


def ranked(
    of_facts: MemorySearch,
    version: AgentVersion,
    tokens: int,
    skip: tuple[int, Collection[int]],
) -> Candidates:
    """Enough of each to fill the tokens, past the relevance cut too.

    `skip` is a session's primary key, and the seqs in it to leave out.
    """
    of_messages = MessageSearch(
        of_facts.scope, of_facts.query, of_facts.limit, for_prompt=True, skip=skip
    )
    cap = version.recall_cap
    if cap is None:
        fact_count, message_count = _counts_to_fill(of_facts, of_messages, tokens)
    else:
        fact_count, message_count = 2 * cap, cap
    fact_count += SPARE
    message_count += SPARE

    def best() -> finding.Found:
        messages = of_messages.best(limit=message_count)
        if cap is not None:
            # One past the cut may outrank one that passes it, but not take its place.
            relevant = of_messages.best(only_relevant=True, limit=message_count)
            messages = relevant + [hit for hit in messages if not hit.relevant]
        return finding.Found(of_facts.best(fact_count), messages)

    found = finding.in_two_steps(of_facts.query, best)
    return Candidates(found.facts, found.messages)


def is_asked_for_only(memory: Memory) -> bool:
    """Whether it never fills spare room, and so is shown only if it is relevant."""
    return bool(memory.name) or memory.in_profile is False
