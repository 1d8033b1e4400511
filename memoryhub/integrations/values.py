"""The plain data that the public classes give to `operations`, and get back."""

from dataclasses import dataclass
from datetime import date
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Conversation:
    """A `Memory`'s settings at the moment of a call."""

    session_id: str
    user_id: str | None
    backend: Any
    system_prompt: str | None
    max_messages: int | None
    max_tokens: int | None
    summarize: bool


@dataclass
class AgentRun:
    """What one `Agent.run` asks for."""

    text: str
    user_id: str | None
    conversation: Conversation
    agent_name: str
    instructions: str | None
    model: str | None
    debug: bool
    # Settings of the agent's that differ for this turn alone.
    overrides: Json
    remember: str | None = None
    memory_tokens: int | None = None
    memory_position: str | None = None
    embedding_model: str | None = None
    # The program's own long-term store.
    store: Any = None


class Reply(str):
    """The reply's text, with what went into it."""

    session_id: str
    context_id: str | None
    recalled: list[str]
    profile: list[str]
    further: list[str]
    learned: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class SearchResult:
    """A memory or a message that was found. `result["content"]` works too."""

    id: str
    kind: str
    content: str
    score: float
    metadata: dict[str, Any]
    role: str | None = None
    # The day on which a memory stops being current, if it has one.
    until: date | None = None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]
