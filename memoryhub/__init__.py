"""Memory for AI agents that people can audit. `__all__` and `errors` are public."""

from memoryhub.core.errors import Refusal as MemoryHubError
from memoryhub.integrations.agent import Agent
from memoryhub.integrations.agents_sdk import MemoryHubSession
from memoryhub.integrations.client import Client
from memoryhub.integrations.memory import Memory, RedisSession, SQLiteSession
from memoryhub.integrations.persistent_memory import PersistentMemory
from memoryhub.integrations.runner import Runner
from memoryhub.integrations.values import Reply, SearchResult
from memoryhub.integrations.vector_memory import Chroma, VectorMemory
from memoryhub.stores.contracts import HistoryBackend, LongTermStore, Store

__version__ = "0.2.0"

__all__ = [
    "Agent",
    "Chroma",
    "Client",
    "HistoryBackend",
    "LongTermStore",
    "Memory",
    "MemoryHubError",
    "MemoryHubSession",
    "PersistentMemory",
    "RedisSession",
    "Reply",
    "Runner",
    "SQLiteSession",
    "SearchResult",
    "Store",
    "VectorMemory",
    "__version__",
]
