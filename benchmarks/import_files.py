"""Writes made-up conversations in each format that `import_rate` measures."""

import csv
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from scripts.services import ROOT

# Their thousands of different words keep a cache of words from flattering the result.
SENTENCES = ROOT / "memoryhub" / "language" / "en" / "examples" / "clauses"
SESSIONS_PER_USER = 3
LAST_WORD = "xylophone"
FIRST_TIME = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass
class Talk:
    id: str
    user_id: str
    # Each message's role, text and time.
    said: list[tuple[str, str, datetime]]


def last_user(name: str, sessions: int) -> str:
    return f"{name}{(sessions - 1) // SESSIONS_PER_USER}"


def talks(name: str, sessions: int, length: int) -> Iterator[Talk]:
    """The very last message has LAST_WORD."""
    files = sorted(SENTENCES.rglob("*.txt"))
    lines = [line for file in files for line in file.read_text().splitlines() if line]
    chance = random.Random(3)
    for number in range(sessions):
        said = []
        for seq in range(length):
            first, second = chance.choices(lines, k=2)
            text = f"{first}. {second}, see {chance.randrange(100_000)}."
            if (number, seq) == (sessions - 1, length - 1):
                text += f" So is the {LAST_WORD}."
            time = FIRST_TIME + timedelta(minutes=number * length + seq)
            said.append(("assistant" if seq % 2 else "user", text, time))
        yield Talk(f"{name}{number}", last_user(name, number + 1), said)


def _without_id(talk: Talk) -> dict[str, Any]:
    messages = [{"role": role, "content": text} for role, text, _ in talk.said]
    return {"user_id": talk.user_id, "messages": messages}


def _with_id(talk: Talk) -> dict[str, Any]:
    return {"id": talk.id} | _without_id(talk)


def _chatgpt(talk: Talk) -> dict[str, Any]:
    nodes = {}
    for seq, (role, text, time) in enumerate(talk.said):
        message = {
            "id": f"{talk.id}.{seq}",
            "author": {"role": role},
            "create_time": time.timestamp(),
            "content": {"content_type": "text", "parts": [text]},
        }
        nodes[str(seq)] = {"parent": str(seq - 1), "message": message}
    return {"id": talk.id, "current_node": str(len(nodes) - 1), "mapping": nodes}


def _claude(talk: Talk) -> dict[str, Any]:
    messages = [
        {
            "sender": "human" if role == "user" else role,
            "text": text,
            "content": [{"type": "text", "text": text}],
            "created_at": time.isoformat(),
        }
        for role, text, time in talk.said
    ]
    return {"uuid": talk.id, "chat_messages": messages}


RECORDS: dict[str, Callable[[Talk], dict[str, Any]]] = {
    "jsonl": _with_id,
    "no-ids": _without_id,
    "chatgpt": _chatgpt,
    "claude": _claude,
}
# These are one JSON list, and name no user.
PRODUCTS = ("chatgpt", "claude")


def write(path: Path, form: str, conversations: Iterator[Talk]) -> None:
    with path.open("w", newline="") as file:
        if form == "csv":
            table = csv.writer(file)
            table.writerow(["ticket_id", "user_id", "role", "message", "created_at"])
            for talk in conversations:
                table.writerows([talk.id, talk.user_id, *one] for one in talk.said)
        elif form in PRODUCTS:
            json.dump(list(map(RECORDS[form], conversations)), file)
        else:
            for talk in conversations:
                print(json.dumps(RECORDS[form](talk)), file=file)
