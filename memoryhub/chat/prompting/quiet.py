"""Keeps a fact that must stay out of a prompt from coming in with its message.

These facts have no retraction, which would take their messages out of the search.
"""

from memoryhub.chat.prompting.candidates import Citation
from memoryhub.chat.prompting.repeats import GAP, says, without_gap_runs
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.memories.models import Memory

Dropped = ContextItem.Dropped


class Quiet:
    """An expired fact stays out. The others do unless their message is relevant."""

    def __init__(self, citations: dict[int, list[Citation]]) -> None:
        # By a session's key and a seq: the facts of that message and the one before it.
        self._near: dict[tuple[int, int], list[Citation]] = {}
        for cited in citations.values():
            for citation in cited:
                for seq in (citation.seq, citation.seq + 1):
                    place = (citation.session_pk, seq)
                    self._near.setdefault(place, []).append(citation)

    def _facts_near(self, message: Message) -> list[Citation]:
        near = self._near.get((message.session_id, message.seq), [])
        if message.role == "user":
            return [citation for citation in near if citation.seq == message.seq]
        return near

    def why_not(self, message: Message, is_relevant: bool) -> str:
        """The reason to leave out a fact's message, or the reply to it. Or else ""."""
        near = self._facts_near(message)
        if any(citation.has_expired for citation in near):
            return Dropped.EXPIRED
        if not is_relevant and any(one.in_profile is False for one in near):
            return Dropped.KEPT_OUT
        return ""

    def without_doubts(self, message: Message, excerpt: str) -> str:
        """The excerpt, with gaps for what waits for review. Empty if that is all."""
        rest = excerpt
        for citation in self._facts_near(message):
            if citation.status != Memory.Status.PENDING:
                continue
            if citation.message_pk == message.pk and citation.fact in rest:
                rest = rest.replace(citation.fact, GAP)
            elif citation.message_pk == message.pk:
                rest = rest.replace(citation.sentence, GAP)
            if says(rest, citation.fact):
                return ""
        if rest == excerpt:
            return excerpt
        return without_gap_runs(rest) if any(map(str.isalnum, rest)) else ""
