"""Reading a history and appending a message, against a bare DRF view.

The view runs on the same kind of server, and reads the same database.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from benchmarks.harness import Client, fresh_hub, medians, options
from scripts.services import ROOT, Hub, free_port, wait_for

ROUNDS = 300
MESSAGE = {"role": "user", "content": "Could you check where parcel 88213 has got to?"}


def answers(port: int) -> bool:
    with suppress(OSError):
        return bool(Client(port, prefix="/").get("latest/1"))
    return False


@contextmanager
def bare_view(hub: Hub) -> Iterator[Client]:
    """Serves `benchmarks.bare` from the hub's database."""
    port = free_port()
    granian = [sys.executable, "-m", "granian", "--interface", "wsgi"]
    settings = ["--blocking-threads", "8", "--port", str(port)]
    server = subprocess.Popen(
        [*granian, *settings, "benchmarks.bare:application"],
        cwd=ROOT,
        env=hub.environment,
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_for(partial(answers, port), "the bare view")
        time.sleep(1)
        yield Client(port, prefix="/")
    finally:
        server.terminate()
        server.wait()


def report(name: str, times: dict[str, float]) -> None:
    ours = times["ours"]
    bare = times["bare"]
    print(f"{name:20} {ours:6.2f} ms, bare {bare:5.2f} ms, ratio {ours / bare:.2f}")


def main() -> None:
    given = options(__doc__).parse_args()
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        path = "sessions/s/messages"
        client.post(path, messages=[MESSAGE] * 50, user_id="ann", wait=True)
        read = partial(client.get, "sessions/s/history")
        append = partial(client.post, path, messages=[MESSAGE], user_id="ann")
        with bare_view(hub) as bare:
            floor = partial(bare.get, "latest/1")
            reads = medians([{"bare": floor, "ours": read}] * ROUNDS)
            writes = medians([{"bare": floor, "ours": append}] * ROUNDS)
    report("read history", reads)
    report("append one message", writes)


if __name__ == "__main__":
    main()
