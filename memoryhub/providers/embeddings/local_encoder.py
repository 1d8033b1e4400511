"""Runs an ONNX embedding model on this machine."""

import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from memoryhub.core.database import Vector
from memoryhub.providers.embeddings.progress import download_progress

MAX_TOKENS = 256
# No more characters than this are tokenized, since the rest would be cut off anyway.
LONGEST_TEXT = MAX_TOKENS * 16
THREADS = min(os.cpu_count() or 1, 4)
# Cores that share a shorter run only wait for each other. Processors differ fivefold,
# so a sample tells how long a text that is.
WORTH_SHARING_SECONDS = 0.003
SAMPLE = "Where did I say that my sister was going to stay when she comes to visit us?"
# Someone may be waiting for so few. More are a batch, which gives way to requests.
FEW_TEXTS = 4
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class OnnxEncoder:
    def __init__(self, name: str, pooling: str = "mean") -> None:
        self._pooling = pooling
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        # The model's libraries are imported late, so that they see those settings.
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_model_file(name, ["tokenizer.json"]))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

        model_path = _model_file(name, ONNX_FILES)
        self._on_all_cores = _inference_session(model_path, THREADS)
        self._on_one_core = _inference_session(model_path, 1)
        self._pool = ThreadPoolExecutor(THREADS, "embedding", initializer=_give_way)
        self._inputs = [item.name for item in self._on_one_core.get_inputs()]
        fastest = min(self._time_sample() for _ in range(3))
        self._longest_for_one_core = len(SAMPLE) * WORTH_SHARING_SECONDS / fastest

    def _time_sample(self) -> float:
        """In processor time, which other programs don't add to."""
        started = time.thread_time()
        self._encode_one(self._on_one_core, SAMPLE)
        return max(time.thread_time() - started, 1e-6)

    def encode(self, texts: Sequence[str]) -> list[Vector]:
        if len(texts) <= FEW_TEXTS:
            return [self._encode_at_once(text) for text in texts]
        # Never as one tensor: an int8 model scales by the whole, so a vector would
        # depend on its neighbours. The longest go first, so the cores finish together.
        by_length = sorted(set(texts), key=len, reverse=True)
        vectors = self._pool.map(
            partial(self._encode_one, self._on_one_core), by_length
        )
        by_text = dict(zip(by_length, vectors, strict=True))
        return [by_text[text] for text in texts]

    def _encode_at_once(self, text: str) -> Vector:
        is_quick = len(text) <= self._longest_for_one_core
        session = self._on_one_core if is_quick else self._on_all_cores
        return self._encode_one(session, text)

    def _encode_one(self, session: Any, text: str) -> Vector:
        tokens = self._tokenizer.encode(text[:LONGEST_TEXT])
        ids = np.array([tokens.ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        outputs = session.run(None, {name: feed[name] for name in self._inputs})
        token_vectors = outputs[0][0]
        if self._pooling == "cls":
            return token_vectors[0].copy()
        # The sum points where the mean does, and only the direction is kept.
        return token_vectors.sum(axis=0)


def _inference_session(model_path: str, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning speeds up a run, but between runs it takes cores from requests.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model_path, options, providers=["CPUExecutionProvider"]
    )


def _give_way() -> None:
    # Only on Linux does a thread have a priority of its own.
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 15)


def _model_file(name: str, candidates: Sequence[str]) -> str:
    """The first of these files that the model has, downloaded if need be."""
    if Path(name).is_dir():
        for file in candidates:
            if Path(name, file).exists():
                return str(Path(name, file))
        raise FileNotFoundError(candidates[0])
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for file in candidates:
        cached = try_to_load_from_cache(name, file)
        if isinstance(cached, str):
            return cached
    for file in candidates:
        try:
            return hf_hub_download(name, file, tqdm_class=download_progress())
        except RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(candidates[0])
