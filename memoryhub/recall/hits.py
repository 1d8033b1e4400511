"""A search result."""

from dataclasses import dataclass

from memoryhub.conversations.models import Message
from memoryhub.memories.models import Memory


@dataclass(eq=False)
class Hit:
    """A memory or a message that was found, with its score and the reasons for it."""

    record: Memory | Message
    # A memory's content, or the passage of a message that matched.
    excerpt: str
    score: float
    signals: dict[str, float]
    relevant: bool
    # Where that passage lies in the message's searchable text.
    span: tuple[int, int] = (0, 0)

    @property
    def is_current(self) -> bool:
        """False for a fact that was superseded, or has ended."""
        if isinstance(self.record, Message):
            return True
        return self.record.status == Memory.Status.ACTIVE and not self.record.has_ended

    @property
    def kind(self) -> str:
        return "memory" if isinstance(self.record, Memory) else "message"
