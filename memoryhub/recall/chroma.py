"""Chroma as the long-term store, in the home folder, with our own embedding model."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from memoryhub.core.crypto import token_digest
from memoryhub.core.database import Vector
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.chroma_lock import claim_chroma
from memoryhub.stores.contracts import LongTermStore

try:
    import chromadb
except ImportError as error:
    raise ImproperlyConfigured(
        "MEMORYHUB_STORE=chroma needs the extra: pip install '.[chroma]'"
    ) from error


class NoVectors(Exception):
    """Chroma can't search without the embedding model."""


class ChromaInUse(Exception):
    """Another process has Chroma's folder. That one catches up with our changes."""


def _only_vector(vectors: list[Vector] | None) -> list[float]:
    if not vectors:
        raise NoVectors
    return vectors[0].tolist()


class ChromaStore(LongTermStore):
    """Stores vectors and ids, and no text: Chroma's log keeps deleted records."""

    def __init__(self) -> None:
        if not claim_chroma():
            raise ChromaInUse
        options = chromadb.config.Settings(anonymized_telemetry=False)
        self._client = chromadb.PersistentClient(
            str(settings.MEMORYHUB_HOME / "chroma"), options
        )

    def _collection(self) -> Any:
        # A collection has one width, so each model has its own.
        return self._client.get_or_create_collection(
            f"memories-{token_digest(embedder().label)[:12]}",
            configuration={"hnsw": {"space": "cosine"}},
            embedding_function=None,
        )

    def save(self, content: str, metadata: dict[str, Any]) -> None:
        vector = _only_vector(embedder().embed([content]))
        self._collection().upsert(
            ids=[metadata["id"]], embeddings=[vector], metadatas=[metadata]
        )

    def search(
        self, query: str, limit: int, scopes: list[str] | None = None
    ) -> list[dict[str, Any]]:
        vector = _only_vector(embedder().embed_queries([query]))
        where = {"scope": {"$in": scopes}} if scopes else None
        found = self._collection().query(
            [vector], n_results=limit, where=where, include=["metadatas", "distances"]
        )
        pairs = zip(found["metadatas"][0], found["distances"][0], strict=True)
        return [
            {"metadata": metadata, "score": 1 - distance}
            for metadata, distance in pairs
        ]

    def delete(self, memory_id: str) -> None:
        for collection in self._client.list_collections():
            collection.delete(ids=[memory_id])
