"""A chat turn's time without a language model, beside that of another checkout.

Both servers are sent the same everyday messages, in turn.
"""

import random
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.everyday import FOLDER, read_cases
from benchmarks.harness import Client, fresh_hub, milliseconds, options
from benchmarks.in_process import chosen
from scripts.services import ROOT

TURNS_PER_USER = 40
TURNS_PER_SESSION = 8
WARM_UP = "I live in Oslo, and I'm allergic to sesame."


@contextmanager
def serving(checkout: Path, postgres: bool) -> Iterator[Client]:
    with fresh_hub(postgres, start=False) as hub:
        hub.program = [sys.executable, str(checkout.resolve() / "manage.py")]
        hub.start()
        client = Client(hub.port, hub.new_key())
        client.post("chat", message=WARM_UP, user_id="warm-up", wait=True)
        yield client


def time_turn(client: Client, number: int, text: str) -> float:
    owner = {
        "user_id": f"user{number // TURNS_PER_USER}",
        "session_id": f"session{number // TURNS_PER_SESSION}",
    }
    # With its background work, which would otherwise fall into the other's turn.
    return milliseconds(partial(client.post, "chat", message=text, wait=True, **owner))


def time_reply(client: Client, number: int, text: str) -> float:
    owner = {
        "user_id": f"hasty{number // TURNS_PER_USER}",
        "session_id": f"hasty{number // TURNS_PER_SESSION}",
    }
    return milliseconds(partial(client.post, "chat", message=text, **owner))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--only", choices=["even", "odd"], help="send these messages")
    given = parser.parse_args()
    cases = chosen(read_cases(FOLDER / "development.jsonl"), given.only)
    texts = [case["said"] for case in cases]
    random.Random(0).shuffle(texts)
    measures = {"until the reply": time_reply, "with background work": time_turn}
    with (
        serving(ROOT, given.postgres) as ours,
        serving(given.other, given.postgres) as theirs,
    ):
        for name, measure in measures.items():
            times: dict[Client, list[float]] = {ours: [], theirs: []}
            order = [ours, theirs]
            for number, text in enumerate(texts):
                # So that neither always runs beside the other's jobs.
                order.reverse()
                for client in order:
                    times[client].append(measure(client, number, text))
            here = statistics.median(times[ours])
            there = statistics.median(times[theirs])
            print(
                f"{name:21} {here:5.1f} ms, the other {there:5.1f} ms, "
                f"ratio {here / there:.2f}"
            )


if __name__ == "__main__":
    main()
