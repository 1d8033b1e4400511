"""Recall@10 on a second set: all of a LongMemEval sample's sessions, as those of one user."""

import json
import statistics

from benchmarks.harness import Client, fresh_hub, options


def main() -> None:
    given = options(__doc__, "longmemeval.json").parse_args()
    items, scores = json.loads(given.data.read_text()), []
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for item in items:
            for number, session in enumerate(item["haystack_sessions"]):
                messages = [
                    {
                        "role": turn["role"],
                        "content": turn["content"],
                        "metadata": {
                            "answers": item["question_id"]
                            if turn.get("has_answer")
                            else None
                        },
                    }
                    for turn in session
                ]
                path = f"sessions/{item['question_id']}-{number}/messages"
                client.post(
                    path, messages=messages, user_id="all", learn=False, wait=True
                )
        for item in items:
            turns = (turn for session in item["haystack_sessions"] for turn in session)
            if evidence := sum(bool(turn.get("has_answer")) for turn in turns):
                hits = client.post(
                    "search",
                    query=item["question"],
                    user_id="all",
                    kinds=["message"],
                    min_score=0,
                )
                found = sum(
                    hit["metadata"]["answers"] == item["question_id"]
                    for hit in hits["results"]
                )
                scores.append(100 * found / evidence)
    print(f"recall@10 {statistics.mean(scores):.1f}  ({len(scores)} questions)")


if __name__ == "__main__":
    main()
