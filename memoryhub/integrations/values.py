"""The plain data that the public classes give to `operations`, and get back."""

from collections.abc import Generator
from dataclasses import dataclass
from datetime import date
from typing import Any, NoReturn

Json = dict[str, Any]
# What an agent is run on: a text, chat messages, or the parts of one message.
Input = str | list[Json]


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

    text: Input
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
    # Or the name of a built-in one.
    store_name: str = ""


class Reply(str):
    """The reply's text, with what went into it."""

    session_id: str
    context_id: str | None
    recalled: list[str]
    profile: list[str]
    further: list[str]
    learned: list[str]
    warnings: list[str]

    @property
    def final_output(self) -> str:
        return str(self)


class AwaitableReply(Reply):
    """A reply that is also a finished coroutine, whose result is the plain reply.

    So `await`, `asyncio.run` and `asyncio.gather` all take it.
    """

    def plain(self) -> Reply:
        reply = Reply(self)
        vars(reply).update(vars(self))
        return reply

    def __await__(self) -> Generator[None, None, Reply]:
        yield from ()
        return self.plain()

    def send(self, value: None) -> NoReturn:
        raise StopIteration(self.plain())

    def throw(self, error: BaseException, *details: Any) -> NoReturn:
        raise error

    def close(self) -> None:
        pass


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
