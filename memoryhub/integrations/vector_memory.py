from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memoryhub.integrations import runtime


@dataclass(frozen=True)
class SearchResult:
    id: str
    kind: str
    content: str
    score: float
    metadata: dict[str, Any]
    role: str | None = None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class VectorMemory:
    """One user's long-term memories, searched by meaning and by keyword."""

    def __init__(
        self,
        embedding_model: str | None = None,
        max_results: int = 5,
        *,
        user_id: str | None = None,
    ) -> None:
        self.embedding_model, self.max_results, self.user_id = (
            embedding_model,
            max_results,
            user_id,
        )

    def store(
        self,
        content: str,
        metadata: dict[str, Any] | None = None,
        *,
        tags: Sequence[str] = (),
        user_id: str | None = None,
    ) -> str:
        """Returns the memory's id. The same statement again is the same memory."""
        fields = {
            "content": content,
            "tags": list(tags),
            **({"metadata": metadata} if metadata else {}),
        }
        return runtime.call("remember", self, user_id or self.user_id, fields)

    def search(
        self, query: str, limit: int | None = None, *, user_id: str | None = None
    ) -> list[SearchResult]:
        """Best first. Nothing relevant gives an empty list."""
        return runtime.call(
            "search_facts",
            self,
            user_id or self.user_id,
            query,
            limit or self.max_results,
        )

    def delete(self, memory_id: str) -> None:
        runtime.call("delete_fact", memory_id)
