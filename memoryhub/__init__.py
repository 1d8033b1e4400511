"""Memory for AI agents that people can audit. Only the names in `__all__` are public."""

from memoryhub.stores.contracts import HistoryBackend, LongTermStore

__version__ = "0.1.0"

__all__ = ["HistoryBackend", "LongTermStore", "__version__"]
