"""What the rest of MemoryHub knows about a chat model.

Messages, tool calls and options have the shapes in which MemoryHub stores them, which
are those of chat completions. A protocol with other shapes translates them.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

Messages = list[dict[str, Any]]


@dataclass
class Completion:
    """A model's whole answer."""

    text: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    finish_reason: str = ""
    # Prompt and reply tokens, if the model counted them.
    usage: tuple[int, int] | None = None


# Yields an answer's text as it comes, and returns the whole.
Streaming = Generator[str, None, Completion]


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

    @abstractmethod
    def complete(self, messages: Messages, /, **options: Any) -> Completion:
        """Waits for the whole answer."""

    @abstractmethod
    def stream(self, messages: Messages, /, **options: Any) -> Streaming:
        """Yields the text as it comes, and returns the whole answer."""

    def serving(self, name: str) -> "ChatModel":
        """Another model at the same address."""
        return replace(self, name=name)

    def chosen_by_caller(self, name: str) -> "ChatModel":
        """The model that a request named, at the same address."""
        return replace(self, name=name, is_callers_choice=name != self.name)
