"""Memory for AI agents that people can audit. Only `__all__` is public."""

from memoryhub.core.errors import Refusal as MemoryHubError
from memoryhub.integrations.agent import Agent
from memoryhub.integrations.agents_sdk import MemoryHubSession
from memoryhub.integrations.memory import Memory, RedisSession, SQLiteSession
from memoryhub.integrations.values import Reply, SearchResult
from memoryhub.integrations.vector_memory import VectorMemory
from memoryhub.stores.contracts import HistoryBackend, LongTermStore

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "HistoryBackend",
    "LongTermStore",
    "Memory",
    "MemoryHubError",
    "MemoryHubSession",
    "RedisSession",
    "Reply",
    "SQLiteSession",
    "SearchResult",
    "VectorMemory",
    "__version__",
]
