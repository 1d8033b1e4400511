"""Reading a history and appending a message, against a bare DRF view on the same server and database."""

import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

from benchmarks.harness import Client, fresh_hub, medians, options
from scripts.services import ROOT, free_port, wait_for

ROUNDS = 300
MESSAGE = {"role": "user", "content": "Could you check where parcel 88213 has got to?"}


def answers(client: Client) -> bool:
    with suppress(OSError):
        return bool(Client(client.port, prefix="/").get("latest/1"))
    return False


def main() -> None:
    given = options(__doc__).parse_args()
    with fresh_hub(given.postgres) as hub:
        client, bare = Client(hub.port, hub.new_key()), Client(free_port(), prefix="/")
        append = partial(
            client.post, "sessions/s/messages", messages=[MESSAGE], user_id="ann"
        )
        client.post(
            "sessions/s/messages", messages=[MESSAGE] * 50, user_id="ann", wait=True
        )
        granian = [
            "-m",
            "granian",
            "--interface",
            "wsgi",
            "--blocking-threads",
            "8",
            "--port",
            str(bare.port),
        ]
        server = subprocess.Popen(
            [sys.executable, *granian, "benchmarks.bare:application"],
            cwd=ROOT,
            env=hub.environment,
            stdout=subprocess.DEVNULL,
        )
        try:
            wait_for(partial(answers, bare), "the bare view")
            floor = partial(bare.get, "latest/1")
            time.sleep(1)
            reads = medians(
                [{"bare": floor, "ours": partial(client.get, "sessions/s/history")}]
                * ROUNDS
            )
            writes = medians([{"bare": floor, "ours": append}] * ROUNDS)
        finally:
            server.terminate()
            server.wait()
    for name, times in (("read history", reads), ("append one message", writes)):
        print(
            f"{name:20} {times['ours']:6.2f} ms, bare {times['bare']:5.2f} ms, ratio "
            f"{times['ours'] / times['bare']:.2f}"
        )


if __name__ == "__main__":
    main()
