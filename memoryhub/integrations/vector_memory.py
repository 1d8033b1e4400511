"""Long-term memories, for a program that stores and searches them itself."""

from collections.abc import Sequence
from datetime import date
from importlib.util import find_spec
from typing import Any

from memoryhub.integrations import runtime
from memoryhub.integrations.values import Json, SearchResult


class VectorMemory:
    """One user's long-term memories, searched by meaning and by keyword."""

    # The long-term store that searches them. "" is the installation's.
    store_name = ""

    def __init__(
        self,
        embedding_model: str | None = None,
        max_results: int = 5,
        *,
        user_id: str | None = None,
    ) -> None:
        self.embedding_model = embedding_model
        self.max_results = max_results
        self.user_id = user_id

    @runtime.with_django
    def store(
        self,
        content: str,
        metadata: dict[str, Any] | None = None,
        *,
        tags: Sequence[str] = (),
        user_id: str | None = None,
        until: date | str | None = None,
    ) -> str:
        """Returns the memory's id. The same statement again is the same memory.

        After the day `until` it is recalled as past.
        """
        from memoryhub.integrations.operations import facts

        fields: Json = {"content": content, "tags": list(tags)}
        if metadata:
            fields["metadata"] = metadata
        if isinstance(until, date):
            until = f"{until:%Y-%m-%d}"
        if until is not None:
            fields["until"] = until
        return facts.remember(
            fields,
            store=self.store_name,
            user_id=user_id or self.user_id,
            embedding_model=self.embedding_model,
        )

    @runtime.with_django
    def search(
        self,
        query: str,
        limit: int | None = None,
        *,
        user_id: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        metadata: dict[str, Any] | None = None,
        session_id: str | None = None,
    ) -> list[SearchResult]:
        """Returns the relevant memories, best first. There may be none.

        The filters are those of `POST /search`, and a time may be a `datetime`.
        """
        from memoryhub.integrations.operations import facts

        return facts.search_facts(
            query,
            store=self.store_name,
            limit=limit or self.max_results,
            since=since,
            until=until,
            metadata=metadata,
            session_id=session_id,
            user_id=user_id or self.user_id,
            embedding_model=self.embedding_model,
        )

    @runtime.with_django
    def delete(self, memory_id: str) -> None:
        from memoryhub.integrations.operations import facts

        facts.delete_fact(memory_id)


class Chroma(VectorMemory):
    """A `VectorMemory` whose vectors Chroma searches, in the home folder."""

    store_name = "chroma"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if find_spec("chromadb") is None:
            raise ImportError("Chroma needs the extra: pip install '.[chroma]'")
        super().__init__(*args, **kwargs)
