"""Recall@10 on a LongMemEval sample, with all its sessions as those of one user."""

import json
import statistics
from itertools import chain
from typing import Any

from benchmarks.harness import Client, fresh_hub, options


def ingest(client: Client, item: dict[str, Any]) -> None:
    """Stores the item's sessions. Each evidence turn names the question it answers."""
    for number, session in enumerate(item["haystack_sessions"]):
        messages = []
        for turn in session:
            metadata = {"answers": None}
            if turn.get("has_answer"):
                metadata["answers"] = item["question_id"]
            messages.append(
                {"role": turn["role"], "content": turn["content"], "metadata": metadata}
            )
        path = f"sessions/{item['question_id']}-{number}/messages"
        client.post(path, messages=messages, user_id="all", learn=False, wait=True)


def evidence_of(item: dict[str, Any]) -> list[dict[str, Any]]:
    turns = chain.from_iterable(item["haystack_sessions"])
    return [turn for turn in turns if turn.get("has_answer")]


def recall(client: Client, item: dict[str, Any]) -> float:
    """The percentage of the item's evidence that a search for its question finds."""
    answer = client.post(
        "search", query=item["question"], user_id="all", kinds=["message"], min_score=0
    )
    answered = [hit["metadata"]["answers"] for hit in answer["results"]]
    return 100 * answered.count(item["question_id"]) / len(evidence_of(item))


def main() -> None:
    given = options(__doc__, "longmemeval.json").parse_args()
    items = json.loads(given.data.read_text())
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for item in items:
            ingest(client, item)
        scores = [recall(client, item) for item in items if evidence_of(item)]
    print(f"recall@10 {statistics.mean(scores):.1f}  ({len(scores)} questions)")


if __name__ == "__main__":
    main()
