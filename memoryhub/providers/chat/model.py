"""What the rest of MemoryHub knows about a chat model.

Messages, tool calls and options have the shapes in which MemoryHub stores them, which
are those of chat completions. A protocol with other shapes translates them.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

from memoryhub.core.crypto import keyed_digest
from memoryhub.providers.chat.quirks import Quirks
from memoryhub.providers.chat.usage import Usage
from memoryhub.text.thinking import REASONING_KEYS as REASONING_KEYS

Json = dict[str, Any]
Messages = list[Json]


@dataclass
class Completion:
    """A model's whole answer."""

    # Without its thinking.
    text: str = ""
    tool_calls: list[Json] = field(default_factory=list)
    finish_reason: str = ""
    # None unless the model counted its tokens.
    usage: Usage | None = None
    # The message's REASONING_KEYS, as they came.
    reasoning: Json = field(default_factory=dict)
    # What stood between `<think>` tags. It never goes back to the model.
    thinking: str = ""
    refusal: str = ""
    annotations: list[Any] = field(default_factory=list)
    logprobs: Json | None = None
    # The message's other keys, such as `audio`. They are for the caller alone.
    other: Json = field(default_factory=dict)
    # The preferred settings that it was made without, since the server refuses them.
    left_out: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Delta:
    """A piece of a stream that is more, or other, than text of the reply."""

    # As a chunk's `delta` has them.
    fields: Json
    logprobs: Json | None = None

    @property
    def text(self) -> str:
        """What a reader is shown of it."""
        return self.fields.get("content") or self.fields.get("refusal") or ""


Piece = str | Delta
# Yields an answer as it comes, and returns the whole.
Streaming = Generator[Piece, None, Completion]


def text_of(piece: Piece) -> str:
    if isinstance(piece, Delta):
        return piece.text
    return piece


@dataclass(frozen=True)
class ChatModel(ABC):
    """One model at one address. A call that fails raises a `ModelFailure`."""

    name: str
    base_url: str
    api_key: str = field(repr=False)
    # False for a small local model, which only chats: no tools, facts or summaries.
    is_capable: bool = True
    # True if a request named it. That name may be a typo, and is never logged.
    is_callers_choice: bool = False
    # The name of the connection that leads to it, if one does.
    connection: str = ""
    quirks: Quirks = field(default_factory=Quirks, compare=False, repr=False)
    # See `preferring`.
    preferred: Json = field(default_factory=dict, compare=False, repr=False)

    @abstractmethod
    def complete(self, messages: Messages, /, **options: Any) -> Completion:
        """Waits for the whole answer."""

    @abstractmethod
    def stream(self, messages: Messages, /, **options: Any) -> Streaming:
        """Yields the answer as it comes, and returns the whole."""

    def names_at_server(self) -> list[str]:
        """The models that its server lists. Not every protocol has a list."""
        return []

    @property
    def digest(self) -> str:
        """Tells it from other models, and from itself under another key."""
        return keyed_digest("model", f"{self.base_url} {self.name} {self.api_key}")

    def preferring(self, **settings: Any) -> "ChatModel":
        """The same model, with settings of ours that its calls can do without.

        One that the server refuses is left out, then and from then on. An option that
        is given to a call takes the place of its namesake, and is never left out.
        Tools are added to the call's own.
        """
        return replace(self, preferred=self.preferred | settings)

    def serving(self, name: str) -> "ChatModel":
        """Another model at the same address."""
        return replace(self, name=name)

    def chosen_by_caller(self, name: str) -> "ChatModel":
        """The model that a request named, at the same address."""
        return replace(self, name=name, is_callers_choice=name != self.name)
