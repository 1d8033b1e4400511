"""The embedding model: a local ONNX file, or an OpenAI-compatible endpoint."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Protocol

import numpy as np
from django.conf import settings

from memoryhub.core import health
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import Vector
from memoryhub.core.warnings import warn
from memoryhub.language.registry import current_language
from memoryhub.providers import retries
from memoryhub.providers.embeddings.conventions import Conventions
from memoryhub.providers.embeddings.local_encoder import OnnxEncoder
from memoryhub.providers.embeddings.remote_encoder import RemoteEncoder

logger = logging.getLogger(__name__)

PART = "embedding model"
KEYWORDS_ONLY = "Search uses keywords only, and catches up when the model is available."
QUERY_REFUSED = "The embedding model refused this query, so only its words were used."
# The waits after failures in a row, unless a server names one. The last one repeats.
BACKOFF_SECONDS = (2, 5, 10, 20, 40)


_encoded: ContextVar[dict[str, Vector] | None] = ContextVar("encoded", default=None)


@contextmanager
def each_text_once() -> Iterator[None]:
    """Within it, a text is encoded once. Nothing outlasts it, for erasure's sake."""
    token = _encoded.set({})
    try:
        yield
    finally:
        _encoded.reset(token)


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> list[Vector]: ...


def _encode_new(encoder: Encoder, texts: Sequence[str]) -> list[Vector]:
    known = _encoded.get()
    if known is None:
        return encoder.encode(texts)
    if new := [text for text in texts if text not in known]:
        known.update(zip(new, encoder.encode(new), strict=True))
    return [known[text] for text in texts]


class Embedder:
    """Loads once, retries after a failure, and makes no request wait for it."""

    def __init__(self, name: str, conventions: Conventions, *, remote: bool) -> None:
        self.name = name
        self.conventions = conventions
        # One of off, waiting, ready and failed.
        self.state = "off" if name == "none" else "waiting"
        self._remote = remote
        self._encoder: Encoder | None = None
        self.width = 0
        self._retry_at = 0.0
        self._failures = 0
        self._was_asked_to_wait = False
        self._loading = threading.Lock()

    @property
    def label(self) -> str:
        """Recorded with each vector. Vectors are compared only under one label."""
        return f"{self.name[-180:]}{self.conventions.mark}/{self.width}"

    def load(self) -> None:
        """Loads the model, unless another thread is at it or it has just failed."""
        if self.state in ("off", "ready") or time.monotonic() < self._retry_at:
            return
        if self._remote and retries.paused_until(self._digest):
            # The server asked another process to wait, or this one before a restart.
            self.state = "failed"
            return
        if not self._loading.acquire(blocking=False):
            return
        try:
            with health.tolerate(PART, KEYWORDS_ONLY) as attempt:
                # One from before a failure knows its server's limits.
                self._encoder = self._encoder or self._new_encoder()
                self.width = len(self._encoder.encode(["ready"])[0])
                logger.info("The embedding model %s is ready.", self.name)
            self._record(attempt)
        finally:
            self._loading.release()

    @property
    def _digest(self) -> str:
        server = settings.MEMORYHUB_EMBEDDING_URL
        key = settings.MEMORYHUB_EMBEDDING_API_KEY
        return keyed_digest("embedding-model", f"{server} {self.name} {key}")

    def _new_encoder(self) -> Encoder:
        if self._remote:
            return RemoteEncoder(self.name, self.conventions)
        return OnnxEncoder(self.name, self.conventions.pooling)

    def _record(self, attempt: health.Attempt) -> None:
        self._was_asked_to_wait = attempt.retry_after is not None
        if not attempt.failed:
            self.state = "ready"
            self._retry_at = 0
            return
        self.state = "failed"
        if attempt.retry_after is not None:
            retries.pause(self._digest, attempt.retry_after)
            return
        wait = BACKOFF_SECONDS[min(self._failures, len(BACKOFF_SECONDS) - 1)]
        self._retry_at = time.monotonic() + wait
        self._failures += 1

    def is_ready(self) -> bool:
        """Loads the model at its first use, and once a wait that it asked for is over.

        Warns if it should be ready and isn't.
        """
        if self.state == "waiting" or self._was_asked_to_wait:
            self.load()
        if self.state == "failed":
            warn(f"The {PART} is not available. {KEYWORDS_ONLY}")
        elif self.state == "waiting":
            warn(f"The {PART} is still loading. {KEYWORDS_ONLY}")
        return self.state == "ready"

    def embed(self, texts: Sequence[str]) -> list[Vector] | None:
        """Unit vectors for texts that are searched, or None while there is no model.

        A text that the model refuses gets zeros, and is found by its words alone.
        """
        return self._vectors(self.conventions.passage_prefix, texts)

    def embed_promptly(self, texts: Sequence[str]) -> list[Vector] | None:
        """As `embed`, for a few texts that a request waits for.

        A local model takes them singly, since its batches queue behind the jobs'.
        """
        if self._remote:
            return self.embed(texts)
        vectors = []
        for text in texts:
            if (one := self.embed([text])) is None:
                return None
            vectors += one
        return vectors

    def _vectors(self, prefix: str, texts: Sequence[str]) -> list[Vector] | None:
        if not self.is_ready() or self._encoder is None:
            return None
        with health.tolerate(PART, KEYWORDS_ONLY) as attempt:
            inputs = [prefix + text for text in texts]
            encoded = np.array(_encode_new(self._encoder, inputs), dtype=np.float32)
            vectors = encoded.reshape(len(texts), self.width)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            vectors /= np.maximum(lengths, 1e-12)
            self._failures = 0
            return list(np.nan_to_num(vectors))
        self._record(attempt)
        return None

    def embed_passages(self, texts: Sequence[str]) -> list[Vector] | None:
        if not self._remote:
            texts = [
                current_language().vocabulary.condense_passage(text) for text in texts
            ]
        return self.embed(texts)

    def embed_queries(self, texts: Sequence[str]) -> list[Vector] | None:
        if not self._remote:
            texts = [
                current_language().vocabulary.condense_query(text) for text in texts
            ]
        return self._vectors(self.conventions.query_prefix, texts)

    def embed_query(self, text: str) -> Vector | None:
        vectors = self.embed_queries([text])
        if vectors is None:
            return None
        if not vectors[0].any():
            warn(QUERY_REFUSED)
            return None
        return vectors[0]


@cache
def _embedder(name: str, url: str, conventions: Conventions) -> Embedder:
    return Embedder(name, conventions, remote=bool(url))


def embedder() -> Embedder:
    """The process's one embedder for the model that the settings name."""
    return _embedder(
        settings.MEMORYHUB_EMBEDDING_MODEL,
        settings.MEMORYHUB_EMBEDDING_URL,
        Conventions.from_settings(),
    )
