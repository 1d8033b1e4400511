"""The embedding model: a local ONNX file, or an OpenAI-compatible endpoint."""

import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from django.conf import settings

from memoryhub.core import health
from memoryhub.core.database import Vector, release_connection
from memoryhub.providers.client import make_client
from memoryhub.providers.progress import download_progress
from memoryhub.text.condensing import condense_passage, condense_query

logger = logging.getLogger(__name__)

PART = "embedding model"
KEYWORDS_ONLY = "Search uses keywords only, and catches up when the model is available."
RETRY_SECONDS = 20
MAX_TOKENS = 256
THREADS = min(os.cpu_count() or 1, 4)
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> list[Vector]: ...


class OnnxEncoder:
    def __init__(self, name: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_model_file(name, ["tokenizer.json"]))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

        def session(threads: int) -> Any:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            # Spinning speeds up a run, but between runs it would take the cores from requests.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            return onnxruntime.InferenceSession(
                _model_file(name, ONNX_FILES),
                options,
                providers=["CPUExecutionProvider"],
            )

        # Someone waits for a single text, so all cores share it. Batches take a core each, and give way.
        self._for_one, self._for_many = session(THREADS), session(1)
        self._pool = ThreadPoolExecutor(THREADS, "embedding", initializer=_give_way)
        self._inputs = [item.name for item in self._for_one.get_inputs()]

    def encode(self, texts: Sequence[str]) -> list[Vector]:
        if len(texts) == 1:
            return [self._encode_one(self._for_one, texts[0])]
        # Never as one tensor: an int8 model scales by the whole, so a vector would depend on its neighbours.
        # The longest go first, so that the cores finish together.
        by_length = sorted(set(texts), key=len, reverse=True)
        vectors = self._pool.map(partial(self._encode_one, self._for_many), by_length)
        by_text = dict(zip(by_length, vectors, strict=True))
        return [by_text[text] for text in texts]

    def _encode_one(self, session: Any, text: str) -> Vector:
        ids = np.array(
            [self._tokenizer.encode(text[: MAX_TOKENS * 16]).ids], dtype=np.int64
        )
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        # The sum points where the mean does, and only the direction is kept.
        return session.run(None, {name: feed[name] for name in self._inputs})[0][0].sum(
            axis=0
        )


def _give_way() -> None:
    # Only on Linux does a thread have a priority of its own.
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 15)


def _model_file(name: str, candidates: Sequence[str]) -> str:
    if Path(name).is_dir():
        return str(
            next(
                (path for file in candidates if (path := Path(name, file)).exists()),
                candidates[0],
            )
        )
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for file in candidates:
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return cached
    for file in candidates:
        try:
            return hf_hub_download(name, file, tqdm_class=download_progress())
        except RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(candidates[0])


class RemoteEncoder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._client = make_client(
            settings.MEMORYHUB_EMBEDDING_URL, settings.MEMORYHUB_EMBEDDING_API_KEY, 20
        )

    def encode(self, texts: Sequence[str]) -> list[Vector]:
        release_connection()
        inputs = [text[:8000] or " " for text in texts]
        answer = self._client.embeddings.create(
            model=self._name, input=inputs, encoding_format="float"
        )
        rows = {item.index: item.embedding for item in answer.data}
        return [
            np.array(rows[position], dtype=np.float32) for position in range(len(texts))
        ]


class Embedder:
    """Loads once, retries after a failure, and never makes a request wait for a download."""

    def __init__(self, name: str, *, remote: bool) -> None:
        self.name = name
        self.state = "off" if name == "none" else "waiting"
        self._remote = remote
        self._encoder: Encoder | None = None
        self.width = 0
        self._retry_at = 0.0
        self._loading = threading.Lock()

    @property
    def label(self) -> str:
        """Recorded with each vector. Vectors are compared only under one label."""
        return f"{self.name[-180:]}/{self.width}"

    def load(self) -> None:
        if self.state in ("off", "ready") or time.monotonic() < self._retry_at:
            return
        if not self._loading.acquire(blocking=False):
            return
        try:
            with health.tolerate(PART, KEYWORDS_ONLY) as attempt:
                self._encoder = (
                    RemoteEncoder(self.name) if self._remote else OnnxEncoder(self.name)
                )
                self.width = len(self._encoder.encode(["ready"])[0])
                logger.info("The embedding model %s is ready.", self.name)
            self._settle(attempt)
        finally:
            self._loading.release()

    def _settle(self, attempt: health.Attempt) -> None:
        self.state = "failed" if attempt.failed else "ready"
        self._retry_at = time.monotonic() + RETRY_SECONDS if attempt.failed else 0

    def is_ready(self, warnings: list[str] | None = None) -> bool:
        if self.state == "waiting":
            self.load()
        if self.state not in ("ready", "off"):
            cause = "is not available" if self.state == "failed" else "is still loading"
            health.warn(warnings, f"The {PART} {cause}. {KEYWORDS_ONLY}")
        return self.state == "ready"

    def embed(
        self, texts: Sequence[str], warnings: list[str] | None = None
    ) -> list[Vector] | None:
        """Unit vectors, or None while there is no model."""
        if not self.is_ready(warnings) or self._encoder is None:
            return None
        with health.tolerate(PART, KEYWORDS_ONLY, warnings) as attempt:
            vectors = np.array(self._encoder.encode(texts), dtype=np.float32).reshape(
                len(texts), self.width
            )
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            return list(np.nan_to_num(vectors))
        self._settle(attempt)
        return None

    def embed_passages(
        self, texts: Sequence[str], warnings: list[str] | None = None
    ) -> list[Vector] | None:
        return self.embed(
            texts if self._remote else list(map(condense_passage, texts)), warnings
        )

    def embed_query(
        self, text: str, warnings: list[str] | None = None
    ) -> Vector | None:
        vectors = self.embed([text if self._remote else condense_query(text)], warnings)
        return vectors[0] if vectors else None


@cache
def _embedder(name: str, url: str) -> Embedder:
    return Embedder(name, remote=bool(url))


def embedder() -> Embedder:
    return _embedder(
        settings.MEMORYHUB_EMBEDDING_MODEL, settings.MEMORYHUB_EMBEDDING_URL
    )
