"""What a prompt is built for, and the prompt itself. `building` makes one."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from memoryhub.agents.models import AgentVersion
from memoryhub.chat.drop_in import Sent
from memoryhub.conversations import images, item_lists
from memoryhub.conversations.contexts import prompt_of
from memoryhub.conversations.models import Context, ContextItem, Session
from memoryhub.conversations.window import Turn
from memoryhub.memories.scopes import Scope
from memoryhub.providers.chat.preferences import rewritten

CHANGED = (
    "This user's data was deleted or redacted while the reply was being made. Send the "
    "request again."
)


@dataclass
class Situation:
    """What a prompt is built for."""

    scope: Scope
    version: AgentVersion
    session: Session | None = None
    # What to recall for, in place of the window's newest question.
    query: str | None = None
    # In place of the agent's token budget.
    max_tokens: int | None = None
    model: str = ""
    # The window, if the caller has it. Otherwise the session's history is read.
    turns: list[Turn] = field(default_factory=list)
    # What a drop-in caller sent, which the window is widened to hold.
    sent: Sent | None = None
    # Whether the prompt must end with something for the model to answer.
    awaits_reply: bool = False
    # The names of the caller's own tools.
    tools: frozenset[str] = frozenset()
    # Memories learned from the message being answered, which states them itself.
    fresh_refs: Collection[str] = ()

    @property
    def allowed_tokens(self) -> int:
        return self.max_tokens or self.version.context_tokens


@dataclass
class Prompt:
    """A context with its items, saved or not."""

    context: Context
    items: list[ContextItem]

    @classmethod
    def stored(cls, context: Context) -> "Prompt":
        return cls(context, item_lists.items_of(context.pk))

    @property
    def messages(self) -> list[dict[str, Any]]:
        """What the model was sent, or would be if its server refused nothing."""
        return images.filled(self.context.session_id, self.outline)

    @property
    def outline(self) -> list[dict[str, Any]]:
        """The messages with references for their images, which takes no query."""
        return rewritten(self.context.left_out or [], self.shaped)

    @property
    def shaped(self) -> list[dict[str, Any]]:
        """The outline before any rewriting for what its server refuses."""
        return prompt_of(self.context, self.items)

    def add(self, item: ContextItem) -> None:
        item.position = len(self.items)
        self.items.append(item)


def elapsed_ms(since: float) -> float:
    """The time since a reading of `time.perf_counter`."""
    return round(1000 * (time.perf_counter() - since), 1)
