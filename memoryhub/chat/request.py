"""What a door asks of one turn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from memoryhub.chat.replies import tool_name
from memoryhub.conversations.models import Message, Session
from memoryhub.providers.chat.model import ChatModel

Checkpoint = Callable[[Session, Message | None], None]


def _no_checkpoint(session: Session, reply: Message | None) -> None:
    pass


@dataclass
class ChatRequest:
    drafts: list[Message]
    session_id: str | None = None
    user_id: str | None = None
    agent_name: str | None = None
    version_number: int | None = None
    backend: str | None = None
    # Replaces the session's.
    metadata: dict[str, Any] | None = None
    # In place of the agent's model: another by name, or a ready-made one.
    model: str | None = None
    provider: ChatModel | None = None
    # Settings of the agent's that differ for this turn alone.
    overrides: dict[str, Any] = field(default_factory=dict)
    wait: bool = False
    # Passed to the model as they are: the caller's sampling settings and tools.
    options: dict[str, Any] = field(default_factory=dict)
    # Passed too, unless the model's server refuses them.
    preferences: dict[str, Any] = field(default_factory=dict)
    # All the drafts are for the model, even more of them than the default window.
    is_drop_in: bool = False
    # Brings no drafts, and answers the question that the session left unanswered.
    is_retry: bool = False
    # False lets the drafts end with the assistant's words, for the model to go on from.
    needs_question: bool = True
    # The client is known to send the whole conversation with every turn.
    is_whole: bool = False
    # The client says when it edits, and hasn't. So questions that it lacks were asked
    # elsewhere, as in another tab, and they stand.
    only_adds: bool = False
    # The seq of the stored message that the drafts follow, if the client has named it.
    # Whatever came after it is replaced, unless the drafts repeat it.
    follows: int | None = None
    # Instructions that were for one turn end with this one, unless it repeats them.
    renews_instructions: bool = False
    # For a session that was only guessed: its last seq then. If it has grown since,
    # somebody else has continued it, and this turn gets a new one.
    continues_at: int | None = None
    # Called with the locked session in each transaction that stores a part of the turn,
    # and in the last one with the reply. What it writes commits with that part, and a
    # refusal from it undoes that part and ends the turn.
    checkpoint: Checkpoint = _no_checkpoint

    @property
    def tool_names(self) -> frozenset[str]:
        names = map(tool_name, self.options.get("tools", []))
        return frozenset(name for name in names if isinstance(name, str))

    @property
    def names_a_model(self) -> bool:
        return bool(self.model or self.provider)
