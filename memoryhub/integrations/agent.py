"""An agent that chats with memory, inside the caller's own process."""

import asyncio
from typing import Any

from memoryhub.integrations import runtime
from memoryhub.integrations.memory import Memory, conversation_of
from memoryhub.integrations.values import AgentRun, Reply
from memoryhub.integrations.vector_memory import VectorMemory

STORE_METHODS = ("save", "search", "delete")


def _is_built_in(memory: Any) -> bool:
    return memory is None or isinstance(memory, bool | Memory | VectorMemory)


def _has_store_methods(memory: Any) -> bool:
    return all(callable(getattr(memory, name, None)) for name in STORE_METHODS)


class Agent:
    """Chats with memory, on the project's model or the built-in responder.

    `memory` is True, False, a `Memory`, a `VectorMemory` or a long-term store.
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
        if not _is_built_in(memory) and not _has_store_methods(memory):
            raise TypeError(
                "memory must be True, False, a Memory, a VectorMemory, "
                "or have save, search and delete."
            )
        if session is not None and not isinstance(session, Memory):
            raise TypeError(
                "session must be a Memory, such as Memory(session_id='support-1')."
            )
        self.name = name
        self.instructions = instructions
        self.memory = memory
        self.debug = debug
        self.model = model
        self.remember = remember
        self.memory_tokens = memory_tokens
        self.memory_position = memory_position
        if session:
            self.session = session
        elif isinstance(memory, Memory):
            self.session = memory
        else:
            self.session = Memory()

    @runtime.with_django
    def run(self, text: str, user_id: str | None = None) -> Reply:
        """Answers one message, and returns once it has been learned from."""
        from memoryhub.integrations.operations import turns

        return turns.run_agent(_describe_run(self, text, user_id))

    async def arun(self, text: str, user_id: str | None = None) -> Reply:
        return await asyncio.to_thread(self.run, text, user_id)


def _describe_run(agent: Agent, text: str, user_id: str | None) -> AgentRun:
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
    if agent.memory is False:
        run.overrides["memory"] = False
    elif isinstance(agent.memory, VectorMemory):
        run.overrides["recall_limit"] = agent.memory.max_results
        run.embedding_model = agent.memory.embedding_model
        run.user_id = user_id or agent.memory.user_id
    elif not _is_built_in(agent.memory):
        run.store = agent.memory
    return run
