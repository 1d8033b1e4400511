"""Keeps relearning from bringing back, in other words, what was taken away.

A deletion or a correction leaves only digests: of the fact, and of its sentences.
Another extractor may word the fact otherwise, and quote another stretch of the message.
"""

from collections import defaultdict
from collections.abc import Iterable

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message
from memoryhub.language.candidates import Reason
from memoryhub.memories.models import Retraction
from memoryhub.memories.retractions import statement_digest
from memoryhub.relearning.ground import Fact, Times
from memoryhub.text.masking import REDACTED
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import canonical

Kind = Retraction.Kind


def _overlap(one: str, other: str) -> bool:
    shorter, longer = sorted([canonical(one), canonical(other)], key=len)
    return shorter in longer


class Bars:
    """The user's deletions, corrections and mutes, as they bear on rehearsed facts."""

    def __init__(self, user: EndUser, rehearsed: Iterable[Fact], said: Times) -> None:
        self._said = said
        self._by_message: dict[int, list[Retraction]] = defaultdict(list)
        self._by_claim: dict[str, list[Retraction]] = defaultdict(list)
        for row in user.retractions.exclude(kind=Kind.SUPERSEDED):
            self._by_claim[row.claim_digest].append(row)
            if row.message_id and row.sentence_digest:
                self._by_message[row.message_id].append(row)
        self._quoted: dict[int, list[str]] = defaultdict(list)
        for fact in rehearsed:
            for message_pk, sentence in fact.sentences.items():
                self._quoted[message_pk].append(sentence)

    def _on_sentence(self, message_pk: int, sentence: str) -> list[Retraction]:
        """The message's retractions, but for those that are surely of other words."""
        rows = self._by_message[message_pk]
        if not rows:
            return []
        text = Message.objects.only("body").get(pk=message_pk).text
        pieces = [*sentences(text), *self._quoted[message_pk]]
        elsewhere = {
            statement_digest(piece) for piece in pieces if not _overlap(piece, sentence)
        }
        return [row for row in rows if row.sentence_digest not in elsewhere]

    def open_sentences(self, fact: Fact) -> dict[int, str]:
        """Those of the fact's sources that nobody has struck out."""
        return {
            message_pk: sentence
            for message_pk, sentence in fact.sentences.items()
            if not self._on_sentence(message_pk, sentence)
        }

    def against(self, fact: Fact) -> Reason | None:
        """Why the fact may not be added, if it may not."""
        if REDACTED in fact.memory.content:
            return Reason.RETRACTED
        rows = list(self._by_claim[fact.memory.digest])
        for message_pk, sentence in fact.sentences.items():
            rows += self._on_sentence(message_pk, sentence)
        if any(row.kind == Kind.MUTED for row in rows):
            return Reason.MUTED
        if not rows:
            return None
        # Said afresh, it may be learned again.
        struck_at = max(row.created_at for row in rows)
        if any(self._said[pk] > struck_at for pk in self.open_sentences(fact)):
            return None
        return Reason.RETRACTED
