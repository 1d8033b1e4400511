"""200 replies streaming at once from a slow model, while someone uses the dashboard."""

import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.harness import Client, fresh_hub, milliseconds, options, staff_client

STREAMS = 200
PIECES = 30
# Seconds after each piece of a reply.
PAUSE = 1.0


class SlowModel(BaseHTTPRequestHandler):
    open_now: set[int] = set()
    most_at_once = 0

    def log_message(self, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.open_now.add(threading.get_ident())
        SlowModel.most_at_once = max(SlowModel.most_at_once, len(self.open_now))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for number in range(1, PIECES + 1):
            choice = {
                "index": 0,
                "delta": {"content": "word "},
                "finish_reason": "stop" if number == PIECES else None,
            }
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            time.sleep(PAUSE)
        self.open_now.discard(threading.get_ident())


class ModelServer(ThreadingHTTPServer):
    request_queue_size = STREAMS


def finishes(port: int, key: str, user_id: int) -> bool:
    """Streams one reply, and says whether it came to its end."""
    client = Client(port, key)
    events = client.post("chat", message="Hello?", user_id=user_id, stream=True)
    return b"event: done" in events


def main() -> None:
    given = options(__doc__).parse_args()
    model = ModelServer(("127.0.0.1", 0), SlowModel)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{model.server_port}"
    with fresh_hub(
        given.postgres, MEMORYHUB_MODEL="slow", OPENAI_BASE_URL=address
    ) as hub:
        key = hub.new_key()
        load_page = partial(staff_client(hub).get, "conversations")
        client = Client(hub.port, key)
        client.send("PATCH", "agents/assistant", {"extractor": "builtin"})

        waits = []
        with ThreadPoolExecutor(STREAMS) as pool:
            replies = [
                pool.submit(finishes, hub.port, key, number)
                for number in range(STREAMS)
            ]
            while not all(reply.done() for reply in replies):
                waits.append(milliseconds(load_page))
                time.sleep(0.5)
    results = [reply.result() for reply in replies if reply.exception() is None]
    finished = results.count(True)
    print(f"{finished} of {STREAMS} finished, {SlowModel.most_at_once} at once")
    print(
        f"the dashboard meanwhile: median {statistics.median(waits):.0f} ms, "
        f"longest {max(waits):.0f} ms"
    )


if __name__ == "__main__":
    main()
