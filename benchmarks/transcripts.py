"""Posts tau-bench's conversations through the API, and reads them back.

It also searches for each thing that a customer said.
"""

import json
from typing import Any

from benchmarks.harness import Client, fresh_hub, options

ADDED_KEYS = ("id", "seq", "created_at", "metadata", "context_id")


def as_sent(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in ADDED_KEYS}


def is_found(client: Client, user_id: str, row: dict[str, Any]) -> bool:
    """Whether a search for the message's own text finds it."""
    answer = client.post("search", query=row["content"], user_id=user_id)
    return any(hit["id"] == row["id"] for hit in answer["results"])


def main() -> None:
    given = options(__doc__, "tau_airline.json").parse_args()
    tasks = json.loads(given.data.read_text())
    equal = calls = asked = found = total = 0
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for number, task in enumerate(tasks):
            sent = task["traj"]
            user_id = task["info"]["task"]["user_id"]
            path = f"sessions/{number}/messages"
            client.post(path, messages=sent, user_id=user_id, wait=True)
            stored = client.get(f"{path}?limit=1000")["results"]
            for original, row in zip(sent, stored, strict=True):
                total += 1
                calls += len(row.get("tool_calls") or [])
                if as_sent(row) == original:
                    equal += 1
                if row["role"] == "user":
                    asked += 1
                    if is_found(client, user_id, row):
                        found += 1
    print(f"{equal} of {total} messages read back equal, with {calls} tool calls")
    print(
        f"{found} of {asked} customers' messages are in the top ten for their own text"
    )


if __name__ == "__main__":
    main()
