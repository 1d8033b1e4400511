"""Groups a stretch of a transcript into the user's messages and their replies."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from memoryhub.conversations.models import Message


def _shows_something(reply: Message) -> bool:
    if reply.spoken.strip() or reply.body.get("refusal") or reply.body.get("audio"):
        return True
    content = reply.body.get("content")
    if not isinstance(content, list):
        return False
    # An image or a file.
    return any(isinstance(part, dict) and "text" not in part for part in content)


def _is_a_step(reply: Message) -> bool:
    """Whether the agent was still at work: calling a tool, or reasoning."""
    return any(
        reply.body.get(key) for key in ("tool_calls", "function_call", "sdk_item")
    )


@dataclass
class Turn:
    """A user's message, and the agent's messages up to the user's next."""

    question: Message
    replies: list[Message] = field(default_factory=list)

    @property
    def is_answered(self) -> bool:
        return any(
            _shows_something(one) and not _is_a_step(one) for one in self.replies
        )

    @property
    def ends_empty(self) -> bool:
        """Whether the agent finished without having said anything."""
        if not self.replies or _is_a_step(self.replies[-1]):
            return False
        return not any(_shows_something(reply) for reply in self.replies)


def turns_of(messages: Iterable[Message]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        if message.role == "user":
            turns.append(Turn(message))
        elif turns:
            turns[-1].replies.append(message)
    return turns
