"""Posts tau-bench's conversations through the API, reads them back, and searches for what customers said."""

import json

from benchmarks.harness import Client, fresh_hub, options

ADDED_KEYS = ("id", "seq", "created_at", "metadata", "context_id")


def main() -> None:
    given = options(__doc__, "tau_airline.json").parse_args()
    equal = calls = asked = found = total = 0
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for number, task in enumerate(json.loads(given.data.read_text())):
            sent, user_id = task["traj"], task["info"]["task"]["user_id"]
            client.post(
                f"sessions/{number}/messages", messages=sent, user_id=user_id, wait=True
            )
            stored = client.get(f"sessions/{number}/messages?limit=1000")["results"]
            for original, row in zip(sent, stored, strict=True):
                total, calls = total + 1, calls + len(row.get("tool_calls") or [])
                equal += original == {
                    key: value for key, value in row.items() if key not in ADDED_KEYS
                }
                if row["role"] == "user":
                    hits = client.post("search", query=row["content"], user_id=user_id)[
                        "results"
                    ]
                    asked, found = (
                        asked + 1,
                        found + (row["id"] in [hit["id"] for hit in hits]),
                    )
    print(f"{equal} of {total} messages read back equal, with {calls} tool calls")
    print(
        f"{found} of {asked} customers' messages are in the top ten for their own text"
    )


if __name__ == "__main__":
    main()
