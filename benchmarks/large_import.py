"""How much memory an import adds, over that of the same command on a tiny file."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

from benchmarks.filling import conversation
from benchmarks.harness import fresh_hub, options
from scripts.services import Hub


def write_export(path: Path, megabytes: float) -> None:
    """In ChatGPT's format, with its usual share of bookkeeping around the words."""
    chance, number = random.Random(3), 0
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            number += 1
            mapping = {
                str(turn): {
                    "parent": str(turn - 1),
                    "message": {
                        "author": {"role": ("user", "assistant")[turn % 2]},
                        "create_time": 1.7e9 + number,
                        "content": {
                            "parts": [
                                " ".join(
                                    line["content"]
                                    for line in conversation(
                                        chance, 3 + 30 * (turn % 2)
                                    )
                                )
                            ]
                        },
                        "metadata": {"request_id": chance.randbytes(400).hex()},
                    },
                }
                for turn in range(20)
            }
            file.write(
                "[,"[number > 1]
                + json.dumps(
                    {
                        "id": f"{path.stem}{number}",
                        "current_node": "19",
                        "mapping": mapping,
                    }
                )
            )
        file.write("]")


def peak_mib(hub: Hub, path: Path) -> float:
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
    given = parser.parse_args()
    with fresh_hub(given.postgres, start=False) as hub:
        hub.new_key()
        tiny, large = hub.log.with_name("tiny.json"), hub.log.with_name("large.json")
        write_export(tiny, 0.01)
        write_export(large, given.megabytes)
        floor, started = peak_mib(hub, tiny), time.perf_counter()
        added = peak_mib(hub, large) - floor
    print(
        f"{given.megabytes} MB in {time.perf_counter() - started:.0f} s, with {added:.0f} MiB "
        f"added to {floor:.0f} MiB"
    )


if __name__ == "__main__":
    main()
