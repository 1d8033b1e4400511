"""An agent that chats with memory, inside the caller's own process."""

import asyncio
from typing import Any

from memoryhub.integrations import runtime
from memoryhub.integrations.memory import Memory, conversation_of
from memoryhub.integrations.values import AgentRun, AwaitableReply, Input, Reply
from memoryhub.integrations.vector_memory import VectorMemory

STORE_METHODS = ("save", "search")


def _is_store(memory: Any) -> bool:
    if isinstance(memory, Memory | VectorMemory):
        return False
    return all(callable(getattr(memory, name, None)) for name in STORE_METHODS)


def _parts_of(memory: Any) -> tuple[Memory | None, Any]:
    """The conversation and the long-term memory that `memory=` names, if any."""
    if memory is None or isinstance(memory, bool):
        return None, None
    parts = memory if isinstance(memory, list | tuple) else [memory]
    for part in parts:
        if isinstance(part, type):
            name = part.__name__
            raise TypeError(f"memory takes an object, not a class: write {name}().")
    short = [part for part in parts if isinstance(part, Memory)]
    long = [part for part in parts if isinstance(part, VectorMemory) or _is_store(part)]
    if len(short) > 1 or len(long) > 1 or len(short) + len(long) != len(parts):
        raise TypeError(
            "memory must be True, False, a Memory, a VectorMemory, a store that has "
            "save and search, or a list of a Memory and one of the last two."
        )
    return next(iter(short), None), next(iter(long), None)


def checked_session(session: Any) -> Memory:
    if not isinstance(session, Memory):
        raise TypeError(
            "session must be a Memory, such as Memory(session_id='support-1')."
        )
    return session


class Agent:
    """Chats with memory, on the project's model or the built-in responder.

    `memory` is True, False, a `Memory`, a `VectorMemory` or a long-term store, or
    a list of a `Memory` and one of the last two.
    `remember` tells the model, in plain words, what to learn and what never to.
    `memory_tokens` is the most that memory adds to a prompt, and `memory_position` is
    "system" or "last_message". Left out, each is as the stored agent has it.
    """

    def __init__(
        self,
        name: str = "assistant",
        instructions: str | None = None,
        memory: Any = True,
        session: Memory | None = None,
        debug: bool = False,
        *,
        model: str | None = None,
        remember: str | None = None,
        memory_tokens: int | None = None,
        memory_position: str | None = None,
    ) -> None:
        conversation, _ = _parts_of(memory)
        if session is None:
            session = conversation or Memory()
        self.name = name
        self.instructions = instructions
        self.memory = memory
        self.debug = debug
        self.model = model
        self.remember = remember
        self.memory_tokens = memory_tokens
        self.memory_position = memory_position
        self.session = checked_session(session)

    @runtime.with_django
    def run(self, text: Input, user_id: str | None = None) -> AwaitableReply:
        """Answers a text or a list of messages, and returns once it has learned.

        It may be awaited, but the call itself blocks. `arun` never does.
        """
        from memoryhub.integrations.operations import turns

        return turns.run_agent(_describe_run(self, text, user_id))

    async def arun(self, text: Input, user_id: str | None = None) -> Reply:
        return await asyncio.to_thread(self.run, text, user_id)


def _describe_run(agent: Agent, text: Input, user_id: str | None) -> AgentRun:
    run = AgentRun(
        text=text,
        user_id=user_id,
        conversation=conversation_of(agent.session),
        agent_name=agent.name,
        instructions=agent.instructions,
        model=agent.model,
        debug=agent.debug,
        overrides={},
        remember=agent.remember,
        memory_tokens=agent.memory_tokens,
        memory_position=agent.memory_position,
    )
    _, long_term = _parts_of(agent.memory)
    if agent.memory is False:
        run.overrides["memory"] = False
    elif isinstance(long_term, VectorMemory):
        run.overrides["recall_limit"] = long_term.max_results
        run.embedding_model = long_term.embedding_model
        run.user_id = user_id or long_term.user_id
        run.store_name = long_term.store_name
    else:
        run.store = long_term
    return run
