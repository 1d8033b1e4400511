"""Runs an open chat model beside the server, through `transformers serve`."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
START_SECONDS = 600
REPLY_SECONDS = 900
MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
HAS_GPU = (
    "import torch; "
    "print(torch.cuda.is_available() or torch.backends.mps.is_available())"
)


def _number_type() -> str:
    """Chooses 32-bit numbers where there is no GPU.

    Many processors emulate a model's 16-bit numbers, so slowly that it times out.
    """
    # In a process of its own, to keep PyTorch out of the server's memory.
    done = subprocess.run(
        [sys.executable, "-c", HAS_GPU], capture_output=True, text=True
    )
    if done.stdout.strip() == "True":
        return "auto"
    return "float32"


def _download(name: str) -> None:
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(name, allow_patterns=MODEL_FILES)
    except Exception as error:
        raise ImproperlyConfigured(
            f"The model {name} can't be downloaded ({type(error).__name__})."
        ) from error


def _wait_until_listening(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.5)
    raise ImproperlyConfigured(
        "The local model's server didn't start. Its own messages are above."
    )


def _start(name: str, port: int) -> subprocess.Popen[bytes]:
    program = str(Path(sys.executable).with_name("transformers"))
    address = ["--host", "127.0.0.1", "--port", str(port)]
    options = ["--log-level", "error", "--dtype", _number_type()]
    return subprocess.Popen(
        [program, "serve", name, *address, *options],
        env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
        stdout=subprocess.DEVNULL,
    )


def _make_default(name: str, port: int) -> None:
    settings.MEMORYHUB_MODEL = name
    settings.MEMORYHUB_MODEL_IS_LOCAL = True
    settings.OPENAI_BASE_URL = f"http://127.0.0.1:{port}/v1"
    settings.OPENAI_API_KEY = ""
    if not os.environ.get("MEMORYHUB_MODEL_TIMEOUT"):
        settings.MEMORYHUB_MODEL_TIMEOUT = REPLY_SECONDS


@contextmanager
def running(name: str) -> Iterator[None]:
    """Serves the named model, as the installation's own, while the block runs."""
    if not (find_spec("transformers") and find_spec("torch")):
        raise ImproperlyConfigured(
            "--local-model needs an extra. Run scripts/run --local-model, "
            "or pip install '.[local-model]'."
        )
    print(
        f"Starting {name}. The first start downloads it, which can take minutes.",
        flush=True,
    )
    if not Path(name).is_dir():
        _download(name)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = _start(name, port)
    try:
        _wait_until_listening(process, port)
        _make_default(name, port)
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
