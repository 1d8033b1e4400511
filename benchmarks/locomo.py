"""Recall@10 on LoCoMo: the share of a question's evidence among ten found messages."""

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
DATE_FORMAT = "%I:%M %p on %d %B, %Y"
# Such as D3:12. It also takes D:3:12 and D3:012.
TURN_ID = re.compile(r"D:?(\d+):(\d+)")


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
    """One session as messages. The first speaker is the user."""
    when = dialogue[f"{name}_date_time"]
    date = datetime.strptime(when, DATE_FORMAT).replace(tzinfo=UTC)
    messages = []
    for turn in dialogue[name]:
        role = "user" if turn["speaker"] == dialogue["speaker_a"] else "assistant"
        content = turn["text"]
        if turn.get("blip_caption"):
            content += f" [image: {turn['blip_caption']}]"
        message = {
            "role": role,
            "name": turn["speaker"],
            "content": content,
            "created_at": date.isoformat(),
            "metadata": {"turn": turn["dia_id"]},
        }
        messages.append(message)
    return messages


def _questions(items: list[dict[str, Any]], turns: set[str]) -> list[Question]:
    """Those of a scored category, with evidence that is among the turns."""
    questions = []
    for item in items:
        cited = TURN_ID.findall(" ".join(item["evidence"]))
        named = {f"D{int(session)}:{int(turn)}" for session, turn in cited}
        evidence = named & turns
        if item["category"] in CATEGORIES and evidence:
            questions.append(Question(item["question"], item["category"], evidence))
    return questions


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
        questions = _questions(sample["qa"], turns)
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
    """The percentage of the question's evidence that is among the first ten turns."""
    found = question.evidence.intersection(turns[:10])
    return 100 * len(found) / len(question.evidence)


def groups_of(question: Question) -> list[str]:
    """The lines of the report that the question counts towards."""
    groups = ["all", CATEGORIES[question.category]]
    if len(question.evidence) > 1:
        groups.append("several evidence turns")
    else:
        groups.append("one evidence turn")
    return groups


def main() -> None:
    parser = options(__doc__, "locomo.json")
    parser.add_argument(
        "--keywords-only", action="store_true", help="with no embedding model"
    )
    parser.add_argument(
        "--set-aside",
        action="store_true",
        help="only the second and fifth conversation",
    )
    given = parser.parse_args()
    conversations = load(given.data)
    if given.set_aside:
        conversations = conversations[1::3]
    scores = defaultdict(list)
    embedding_model = "none" if given.keywords_only else ""
    with fresh_hub(given.postgres, MEMORYHUB_EMBEDDING_MODEL=embedding_model) as hub:
        client = Client(hub.port, hub.new_key())
        for conversation in conversations:
            ingest(client, conversation)
            for question in conversation.questions:
                turns = found_turns(client, conversation.user_id, question)
                for group in groups_of(question):
                    scores[group].append(recall(question, turns))
    for group, values in sorted(scores.items()):
        print(f"{group:24} {statistics.mean(values):5.1f}  ({len(values)} questions)")


if __name__ == "__main__":
    main()
