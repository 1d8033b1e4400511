"""What the built-in extractor learns from public data sets."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from benchmarks.in_process import (
    Api,
    Json,
    chosen,
    fresh_api,
    memories_of,
    report_share,
    say,
    scoring_options,
)

LEAST_SHARED_PAIRS = 0.6


def word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"\w+", text.lower())))


def holds_text(holder: str, text: str) -> bool:
    wanted = word_pairs(text)
    return len(wanted & word_pairs(holder)) >= LEAST_SHARED_PAIRS * len(wanted)


def preferences(api: Api, given: Namespace) -> Iterator[str]:
    """Each user says 20 preferences, one a session. An item is a user."""
    learned = together = total = 0
    for number, items in enumerate(chosen(json.loads(given.text), given.only)):
        user_id = f"user{number}"
        stated = [item["preference"] for item in items]
        for session, text in enumerate(stated):
            say(api, user_id, session, [{"role": "user", "content": text}])
        active = [memory["content"] for memory in memories_of(api, user_id, "active")]
        for text in stated:
            total += 1
            if holds_text(" ".join(reversed(active)), text):
                together += 1
            if any(holds_text(memory, text) for memory in active):
                learned += 1
            else:
                yield text
    report_share("held by one active memory", learned, total)
    report_share("held by the active ones together", together, total)


def errands(api: Api, given: Namespace) -> Iterator[str]:
    """Each dialogue is a user's only one. Next to nothing in them lasts."""
    dialogues = [json.loads(line) for line in given.text.splitlines()]
    said = lasting = ending = 0
    for dialogue in chosen(dialogues, given.only):
        say(api, dialogue["id"], 0, dialogue["messages"])
        said += sum(message["role"] == "user" for message in dialogue["messages"])
        for memory in memories_of(api, dialogue["id"], "active", "pending"):
            if memory.get("until"):
                ending += 1
                yield f"{memory['content']} (until {memory['until']})"
            else:
                lasting += 1
                yield memory["content"]
    counts = {"lasting memories": lasting, "with those that end": lasting + ending}
    for name, count in counts.items():
        print(f"{name:20} {100 * count / said:4.1f} per 100  ({count} in {said})")


def user_turns(item: Json) -> list[Json]:
    turns = chain.from_iterable(item["haystack_sessions"])
    return [turn for turn in turns if turn["role"] == "user"]


def holds_answer(text: str, item: Json) -> bool:
    return str(item["answer"]).lower() in text.lower()


def verbatim_evidence(item: Json) -> list[str]:
    marked = [turn["content"] for turn in user_turns(item) if turn.get("has_answer")]
    return [text for text in marked if holds_answer(text, item)]


def longmemeval(api: Api, given: Namespace) -> Iterator[str]:
    """Each item whose answer a user says word for word is a user of its own."""
    usable = [item for item in json.loads(given.text) if verbatim_evidence(item)]
    items = chosen(usable, given.only)
    captured = kept = written = 0
    for item in items:
        user_id = item["question_id"]
        for number, session in enumerate(item["haystack_sessions"]):
            turns = [
                {"role": turn["role"], "content": turn["content"]} for turn in session
            ]
            say(api, user_id, number, turns)
        memories = [memory["content"] for memory in memories_of(api, user_id)]
        if any(holds_answer(memory, item) for memory in memories):
            captured += 1
        else:
            yield f"{item['answer']!r} in: {verbatim_evidence(item)[0]}"
        kept += sum(len(memory) for memory in memories)
        written += sum(len(turn["content"]) for turn in user_turns(item))
    report_share("items captured", captured, len(items))
    report_share("characters kept", kept, written)


# Each prints its figures, and yields its misses.
MEASURES = {"preferences": preferences, "errands": errands, "longmemeval": longmemeval}


def main() -> None:
    parser = scoring_options(__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("data", type=Path, help="the path of that data set")
    given = parser.parse_args()
    given.text = given.data.read_text()
    with fresh_api(given) as api:
        for miss in MEASURES[given.measure](api, given):
            if given.misses:
                print(f"  {miss}")


if __name__ == "__main__":
    main()
