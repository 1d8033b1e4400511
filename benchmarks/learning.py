"""What the built-in extractor captures and keeps on LongMemEval.

Also how often it saves something from a message that holds no fact.
"""

import json
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks.harness import Client, fresh_hub, options

NO_FACTS = Path(__file__).with_name("no_fact_messages.json")


def user_turns(item: dict[str, Any]) -> list[dict[str, Any]]:
    turns = chain.from_iterable(item["haystack_sessions"])
    return [turn for turn in turns if turn["role"] == "user"]


def holds_answer(text: str, item: dict[str, Any]) -> bool:
    return str(item["answer"]).lower() in text.lower()


def answered_verbatim(item: dict[str, Any]) -> bool:
    evidence = [turn for turn in user_turns(item) if turn.get("has_answer")]
    return any(holds_answer(turn["content"], item) for turn in evidence)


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
    page = client.get(f"memories?user_id={user_id}&status=all&limit=1000")
    return [memory["content"] for memory in page["results"]]


def main() -> None:
    given = options(__doc__, "longmemeval.json").parse_args()
    all_items = json.loads(given.data.read_text())
    items = [item for item in all_items if answered_verbatim(item)]
    no_facts = json.loads(NO_FACTS.read_text())
    captured = kept = written = saved = 0
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for item in items:
            sessions = item["haystack_sessions"]
            memories = learned_from(client, item["question_id"], sessions)
            if any(holds_answer(memory, item) for memory in memories):
                captured += 1
            kept += sum(len(memory) for memory in memories)
            written += sum(len(turn["content"]) for turn in user_turns(item))
        for number, text in enumerate(no_facts):
            session = [{"role": "user", "content": text}]
            if learned_from(client, f"no-fact-{number}", [session]):
                saved += 1
    print(
        f"captured     {captured / len(items):6.1%}  ({captured} of {len(items)} items)"
    )
    print(f"kept         {kept / written:6.1%}  of the characters that users wrote")
    print(
        f"false saves  {saved / len(no_facts):6.1%}  "
        f"({saved} of {len(no_facts)} messages with no fact)"
    )


if __name__ == "__main__":
    main()
