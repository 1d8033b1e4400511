"""How much memory an import adds, over that of the same command on a tiny file."""

import csv
import json
import os
import random
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks.filling import conversation
from benchmarks.harness import fresh_hub, options
from scripts.services import Hub


def words(chance: random.Random, lines: int) -> str:
    return " ".join(line["content"] for line in conversation(chance, lines))


def chatgpt_node(chance: random.Random, number: int, turn: int) -> dict[str, Any]:
    if turn % 2 == 1:
        role = "assistant"
        text = words(chance, 33)
    else:
        role = "user"
        text = words(chance, 3)
    message = {
        "author": {"role": role},
        "create_time": 1.7e9 + number,
        "content": {"parts": [text]},
        "metadata": {"request_id": chance.randbytes(400).hex()},
    }
    return {"parent": str(turn - 1), "message": message}


def write_export(path: Path, megabytes: float) -> None:
    """In ChatGPT's format, with its usual share of bookkeeping around the words."""
    chance = random.Random(3)
    number = 0
    with path.open("w") as file:
        file.write("[")
        while file.tell() < megabytes * 1e6:
            if number > 0:
                file.write(",")
            number += 1
            nodes = {
                str(turn): chatgpt_node(chance, number, turn) for turn in range(20)
            }
            record = {"id": f"{path.stem}{number}", "current_node": "19"}
            file.write(json.dumps(record | {"mapping": nodes}))
        file.write("]")


def write_one_ticket(path: Path, megabytes: float) -> None:
    """A CSV file whose rows are all one conversation."""
    chance = random.Random(3)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["ticket", "role", "message"])
        while file.tell() < megabytes * 1e6:
            writer.writerow([path.stem, "user", words(chance, 3)])
            writer.writerow([path.stem, "agent", words(chance, 33)])


WRITERS = {"chatgpt": write_export, "one-ticket": write_one_ticket}


def peak_mib(hub: Hub, path: Path) -> float:
    """Imports the file, and returns the most memory that the command used."""
    process = subprocess.Popen(
        [*hub.program, "import_data", str(path), "--user-id", "ann"],
        env=hub.environment,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("The import failed.")
    return usage.ru_maxrss / 1024


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--kind", choices=WRITERS, default="chatgpt")
    given = parser.parse_args()
    with fresh_hub(given.postgres, start=False) as hub:
        hub.new_key()
        tiny = hub.log.with_name("tiny.json")
        large = hub.log.with_name("large.json")
        write = WRITERS[given.kind]
        write(tiny, 0.01)
        write(large, given.megabytes)
        floor = peak_mib(hub, tiny)
        started = time.perf_counter()
        added = peak_mib(hub, large) - floor
    print(
        f"{given.megabytes} MB in {time.perf_counter() - started:.0f} s, "
        f"with {added:.0f} MiB added to {floor:.0f} MiB"
    )


if __name__ == "__main__":
    main()
