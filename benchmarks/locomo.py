"""Recall@10 on LoCoMo: the share of a question's evidence turns among ten messages from search."""

import json
import re
import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.harness import Client, fresh_hub, options

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass
class Question:
    text: str
    category: int
    evidence: set[str]


@dataclass
class Conversation:
    user_id: str
    sessions: list[list[dict[str, Any]]]
    questions: list[Question]


def _session(dialogue: dict[str, Any], name: str) -> list[dict[str, Any]]:
    date = datetime.strptime(
        dialogue[f"{name}_date_time"], "%I:%M %p on %d %B, %Y"
    ).replace(tzinfo=UTC)
    return [
        {
            "role": "user" if turn["speaker"] == dialogue["speaker_a"] else "assistant",
            "name": turn["speaker"],
            "content": turn["text"]
            + (f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
            "created_at": date.isoformat(),
            "metadata": {"turn": turn["dia_id"]},
        }
        for turn in dialogue[name]
    ]


def load(path: Path) -> list[Conversation]:
    conversations = []
    for sample in json.loads(path.read_text()):
        dialogue = sample["conversation"]
        sessions = [
            _session(dialogue, name)
            for name in dialogue
            if re.fullmatch(r"session_\d+", name)
        ]
        turns = {
            message["metadata"]["turn"] for session in sessions for message in session
        }
        questions = []
        for item in sample["qa"]:
            named = {
                f"D{int(a)}:{int(b)}"
                for a, b in re.findall(r"D:?(\d+):(\d+)", " ".join(item["evidence"]))
            }
            if item["category"] in CATEGORIES and named & turns:
                questions.append(
                    Question(item["question"], item["category"], named & turns)
                )
        conversations.append(Conversation(sample["sample_id"], sessions, questions))
    return conversations


def ingest(
    client: Client, conversation: Conversation, *, learn: bool = True, wait: bool = True
) -> None:
    for number, messages in enumerate(conversation.sessions):
        path = f"sessions/{conversation.user_id}-{number}/messages"
        client.post(
            path,
            messages=messages,
            user_id=conversation.user_id,
            wait=wait,
            learn=learn,
        )


def found_turns(client: Client, user_id: str, question: Question) -> list[str]:
    answer = client.post(
        "search",
        query=question.text,
        user_id=user_id,
        kinds=["message"],
        limit=10,
        min_score=0,
    )
    return [result["metadata"]["turn"] for result in answer["results"]]


def recall(question: Question, turns: list[str]) -> float:
    return (
        100 * len(question.evidence.intersection(turns[:10])) / len(question.evidence)
    )


def main() -> None:
    parser = options(__doc__, "locomo.json")
    parser.add_argument(
        "--keywords-only", action="store_true", help="with no embedding model"
    )
    given = parser.parse_args()
    scores = defaultdict(list)
    with fresh_hub(
        given.postgres, MEMORYHUB_EMBEDDING_MODEL="none" if given.keywords_only else ""
    ) as hub:
        client = Client(hub.port, hub.new_key())
        for conversation in load(given.data):
            ingest(client, conversation)
            for question in conversation.questions:
                score = recall(
                    question, found_turns(client, conversation.user_id, question)
                )
                several = (
                    "several evidence turns"
                    if len(question.evidence) > 1
                    else "one evidence turn"
                )
                for group in ("all", CATEGORIES[question.category], several):
                    scores[group].append(score)
    for group, values in sorted(scores.items()):
        print(f"{group:24} {statistics.mean(values):5.1f}  ({len(values)} questions)")


if __name__ == "__main__":
    main()
