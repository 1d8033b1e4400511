"""What the built-in extractor captures and keeps on LongMemEval, and saves from messages with no fact."""

import json
from pathlib import Path
from typing import Any

from benchmarks.harness import Client, fresh_hub, options

NO_FACTS = Path(__file__).with_name("no_fact_messages.json")


def answered_verbatim(item: dict[str, Any]) -> bool:
    turns = (turn for session in item["haystack_sessions"] for turn in session)
    answer = str(item["answer"]).lower()
    return any(
        t["role"] == "user" and t.get("has_answer") and answer in t["content"].lower()
        for t in turns
    )


def learned_from(
    client: Client, user_id: str, sessions: list[list[dict[str, Any]]]
) -> list[str]:
    for number, session in enumerate(sessions):
        messages = [
            {"role": turn["role"], "content": turn["content"]} for turn in session
        ]
        client.post(
            f"sessions/{user_id}-{number}/messages",
            messages=messages,
            user_id=user_id,
            wait=True,
        )
    return [
        memory["content"]
        for memory in client.get(f"memories?user_id={user_id}&status=all&limit=1000")[
            "results"
        ]
    ]


def main() -> None:
    given = options(__doc__, "longmemeval.json").parse_args()
    items = [
        item for item in json.loads(given.data.read_text()) if answered_verbatim(item)
    ]
    no_facts = json.loads(NO_FACTS.read_text())
    captured = kept = written = 0
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for item in items:
            memories = learned_from(
                client, item["question_id"], item["haystack_sessions"]
            )
            captured += any(
                str(item["answer"]).lower() in memory.lower() for memory in memories
            )
            kept += sum(map(len, memories))
            turns = (turn for session in item["haystack_sessions"] for turn in session)
            written += sum(
                len(turn["content"]) for turn in turns if turn["role"] == "user"
            )
        saved = sum(
            bool(
                learned_from(
                    client, f"no-fact-{number}", [[{"role": "user", "content": text}]]
                )
            )
            for number, text in enumerate(no_facts)
        )
    print(
        f"captured     {captured / len(items):6.1%}  ({captured} of {len(items)} items)"
    )
    print(f"kept         {kept / written:6.1%}  of the characters that users wrote")
    print(
        f"false saves  {saved / len(no_facts):6.1%}  ({saved} of {len(no_facts)} messages with no fact)"
    )


if __name__ == "__main__":
    main()
