import asyncio
from typing import Any

from memoryhub.integrations import runtime
from memoryhub.integrations.memory import Memory
from memoryhub.integrations.vector_memory import VectorMemory


class Reply(str):
    """The reply's text, with what went into it."""

    session_id: str
    context_id: str | None
    recalled: list[str]
    learned: list[str]
    warnings: list[str]


class Agent:
    """Chats with memory, on the project's model or the built-in responder.

    `memory` is True, False, a `Memory`, a `VectorMemory` or a long-term store.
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
    ) -> None:
        is_store = all(
            callable(getattr(memory, method, None))
            for method in ("save", "search", "delete")
        )
        if not (
            memory is None
            or isinstance(memory, bool | Memory | VectorMemory)
            or is_store
        ):
            raise TypeError(
                "memory must be True, False, a Memory, a VectorMemory, or have save, search and delete."
            )
        if not (session is None or isinstance(session, Memory)):
            raise TypeError(
                "session must be a Memory, such as Memory(session_id='support-1')."
            )
        self.name, self.instructions, self.memory, self.debug, self.model = (
            name,
            instructions,
            memory,
            debug,
            model,
        )
        self.session = session or (memory if isinstance(memory, Memory) else Memory())

    def run(self, text: str, user_id: str | None = None) -> Reply:
        return runtime.call("run_agent", self, text, user_id)

    async def arun(self, text: str, user_id: str | None = None) -> Reply:
        return await asyncio.to_thread(self.run, text, user_id)
