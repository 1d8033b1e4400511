"""A chat endpoint in this process, and a fresh MemoryHub that uses it as its model."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx

from scripts.services import Hub

Json = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    status: int
    content: bytes
    content_type: str = "application/json"


def json_answer(status: int, body: Json) -> Answer:
    return Answer(status, json.dumps(body).encode())


def error_answer(status: int, message: str) -> Answer:
    return json_answer(status, {"error": {"message": message}})


@contextmanager
def _serving(respond: Callable[[Json], Answer]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_: Any) -> None:
            pass

        def do_POST(self) -> None:
            length = int(self.headers["Content-Length"])
            answer = respond(json.loads(self.rfile.read(length)))
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.content_type)
            self.send_header("Content-Length", str(len(answer.content)))
            # The hub may have stopped while a summary was being written.
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(answer.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextmanager
def hub_with_model(
    name: str, respond: Callable[[Json], Answer]
) -> Iterator[httpx.Client]:
    """Yields an admin's client. `respond` answers every request to the model."""
    with _serving(respond) as model_url, tempfile.TemporaryDirectory() as folder:
        hub = Hub(
            Path(folder),
            MEMORYHUB_MODEL=name,
            OPENAI_BASE_URL=model_url,
            MEMORYHUB_MODEL_TIMEOUT="600",
            MEMORYHUB_EMBEDDING_MODEL="none",
        )
        with hub:
            headers = {"Authorization": f"Bearer {hub.new_key()}"}
            with httpx.Client(
                base_url=hub.url, headers=headers, timeout=900, trust_env=False
            ) as client:
                yield client
