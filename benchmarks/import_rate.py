"""An import's rate, beside that of another checkout, and what it does to chat.

`import_data` runs beside a fresh server, and is timed until the file's last message is
read back and found by a keyword. The time that the command takes to start, which is
that of importing a tiny file, is taken off.
"""

import json
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.erasure import CALM_TURNS, SETTLING_SECONDS, TURNS_PER_USER, chat
from benchmarks.filling import conversation
from benchmarks.harness import Client, fresh_hub, options
from scripts.services import ROOT, Hub

SESSION_LENGTHS = {"short": 10, "long": 2000}
SESSIONS_PER_USER = 3
LAST_WORD = "xylophone"


def write_file(path: Path, sessions: int, length: int) -> dict[str, str]:
    """Writes JSONL, and returns the ids of its last conversation."""
    chance = random.Random(3)
    with path.open("w") as file:
        for number in range(sessions):
            messages = conversation(chance, length)
            if number == sessions - 1:
                messages[-1]["content"] += f" So is the {LAST_WORD}."
            ids = {
                "id": f"{path.stem}{number}",
                "user_id": f"{path.stem}{number // SESSIONS_PER_USER}",
            }
            print(json.dumps(ids | {"messages": messages}), file=file)
    return ids


def import_seconds(hub: Hub, key: str, name: str, sessions: int, length: int) -> float:
    path = hub.log.with_name(f"{name}.jsonl")
    last = write_file(path, sessions, length)
    client = Client(hub.port, key)
    started = time.perf_counter()
    hub.run("import_data", path)
    session = client.get(f"sessions/{last['id']}")
    found = client.post("search", query=LAST_WORD, user_id=last["user_id"])
    seconds = time.perf_counter() - started
    if session["message_count"] != length:
        raise RuntimeError("The last conversation isn't whole.")
    if not any(LAST_WORD in hit["content"] for hit in found["results"]):
        raise RuntimeError("The last message wasn't found.")
    return seconds


def commands_processor_seconds() -> float:
    """Of the commands that have ended. It varies less than the clock does."""
    times = os.times()
    return times.children_user + times.children_system


def measure(hub: Hub, messages: int, length: int, has_chat: bool) -> dict[str, float]:
    key = hub.new_key()
    hub.start()
    time.sleep(SETTLING_SECONDS)
    before_tiny = commands_processor_seconds()
    start_up = min(import_seconds(hub, key, name, 1, 2) for name in ("one", "two"))
    before_large = commands_processor_seconds()
    start_up_computed = (before_large - before_tiny) / 2
    bystander = Client(hub.port, key)
    calm, meanwhile = [], []
    if has_chat:
        turns = [chat(bystander) for _ in range(TURNS_PER_USER + CALM_TURNS)]
        calm = turns[TURNS_PER_USER:]
    sessions = messages // length
    with ThreadPoolExecutor(1) as thread:
        importing = thread.submit(import_seconds, hub, key, "large", sessions, length)
        while has_chat and not importing.done():
            meanwhile.append(chat(bystander))
    seconds = importing.result()
    computed = commands_processor_seconds() - before_large - start_up_computed
    figures = {
        "messages a second": sessions * length / (seconds - start_up),
        "the same, with the start-up": sessions * length / seconds,
        "messages a processor second": sessions * length / computed,
    }
    if has_chat:
        slowing = statistics.median(meanwhile) / statistics.median(calm)
        figures["chat's median, times that alone"] = slowing
        figures["chat's longest wait, ms"] = max(meanwhile)
    return figures


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument(
        "--shape",
        choices=SESSION_LENGTHS,
        default="short",
        help="conversations of 10 or of 2,000 messages",
    )
    parser.add_argument(
        "--chat", action="store_true", help="while someone chats without a pause"
    )
    given = parser.parse_args()
    length = SESSION_LENGTHS[given.shape]
    results = []
    # One after the other, since a server is busy learning long after its import.
    for checkout in (ROOT, given.other):
        print(f"Importing into {checkout}", file=sys.stderr)
        with fresh_hub(given.postgres, start=False) as hub:
            hub.program = [sys.executable, str(checkout.resolve() / "manage.py")]
            results.append(measure(hub, given.messages, length, given.chat))
    ours, theirs = results
    print(f"{'':34} {'this':>9} {'other':>9} {'ratio':>6}")
    for name in ours:
        ratio = ours[name] / theirs[name]
        print(f"{name:34} {ours[name]:9.1f} {theirs[name]:9.1f} {ratio:6.2f}")


if __name__ == "__main__":
    main()
