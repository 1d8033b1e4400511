"""The bytes that a chat turn adds to the database, beside those of another checkout.

A user says the first speaker's lines of a LoCoMo conversation, session by session, with
learning on. A scripted model answers with lines of the other conversations.
"""

import json
import sqlite3
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from typing import Any

import psycopg

from benchmarks import locomo
from benchmarks.harness import Client, fresh_hub, options
from scripts.services import ROOT, Hub

SQLITE_SIZES = """
    SELECT coalesce(tbl_name, dbstat.name), sum(pgsize)
    FROM dbstat LEFT JOIN sqlite_schema USING (name) GROUP BY 1
"""
POSTGRES_SIZES = """
    SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables
"""
# Tables that grow by fewer bytes a turn are listed together.
SMALLEST_LISTED = 100


@dataclass
class Turn:
    user_id: str
    session_id: str
    said: str
    reply: str


class ScriptedModel(BaseHTTPRequestHandler):
    reply = ""

    def log_message(self, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": self.reply}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 2000, "completion_tokens": 200, "total_tokens": 2200}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())


def _lines(conversation: locomo.Conversation, role: str) -> Iterator[tuple[int, str]]:
    for number, session in enumerate(conversation.sessions):
        for message in session:
            if message["role"] == role:
                yield number, message["content"]


def script(
    conversations: list[locomo.Conversation], number: int, text_bytes: int
) -> list[Turn]:
    """A reply takes lines until the turn has about `text_bytes`, and at least one."""
    chosen = conversations[number]
    others = [one for one in conversations if one is not chosen]
    supply = cycle(line for one in others for _, line in _lines(one, "assistant"))
    turns = []
    for session, said in _lines(chosen, "user"):
        reply = next(supply)
        while len(said) + len(reply) < text_bytes - 75:
            reply += f" {next(supply)}"
        turns.append(Turn(chosen.user_id, f"session{session}", said, reply))
    return turns


def among_users(turns: list[Turn], turns_per_user: int) -> list[Turn]:
    return [
        Turn(
            f"user{index // turns_per_user}",
            f"user{index // turns_per_user}-{turn.session_id}",
            turn.said,
            turn.reply,
        )
        for index, turn in enumerate(turns)
    ]


def in_one_session_each(turns: list[Turn]) -> list[Turn]:
    return [replace(turn, session_id=turn.user_id) for turn in turns]


def table_sizes(hub: Hub, postgres: bool) -> Counter[str]:
    """Each table with its indexes, after a checkpoint. Nothing is compacted."""
    if postgres:
        with psycopg.connect(hub.database_url, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            return Counter(dict(connection.execute(POSTGRES_SIZES).fetchall()))
    with closing(sqlite3.connect(hub.home / "memoryhub.sqlite3", 60)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        sizes = Counter(dict(database.execute(SQLITE_SIZES).fetchall()))
        free = "SELECT * FROM pragma_freelist_count, pragma_page_size"
        pages, page_size = database.execute(free).fetchone()
        sizes["free pages"] = pages * page_size
        return sizes


def play(client: Client, turns: list[Turn]) -> None:
    for turn in turns:
        ScriptedModel.reply = turn.reply
        answer = client.post(
            "chat",
            message=turn.said,
            user_id=turn.user_id,
            session_id=turn.session_id,
            wait=True,
        )
        if answer["reply"] != turn.reply:
            raise RuntimeError(f"The model wasn't used: {answer}")


def growth(
    checkout: Path, postgres: bool, model_url: str, turns: list[Turn]
) -> dict[str, float]:
    """The bytes that a turn adds to each table."""
    settings = {"MEMORYHUB_MODEL": "scripted", "OPENAI_BASE_URL": model_url}
    with fresh_hub(postgres, start=False, **settings) as hub:
        hub.program = [sys.executable, str(checkout.resolve() / "manage.py")]
        hub.start()
        client = Client(hub.port, hub.new_key())
        client.send("PATCH", "agents/assistant", {"extractor": "builtin"})
        # So that each table has its first pages.
        play(client, [Turn("first", "first", "I live in Oslo.", "Noted.")] * 2)
        before = table_sizes(hub, postgres)
        play(client, turns)
        after = table_sizes(hub, postgres)
    return {name: (after[name] - before[name]) / len(turns) for name in after}


def report(ours: dict[str, float], theirs: dict[str, float]) -> None:
    here: dict[str, float] = Counter()  # type: ignore[assignment]
    there: dict[str, float] = Counter()  # type: ignore[assignment]
    for name in ours | theirs:
        largest = max(ours.get(name, 0), theirs.get(name, 0))
        label = name if largest >= SMALLEST_LISTED else "the other tables"
        here[label] += ours.get(name, 0)
        there[label] += theirs.get(name, 0)
    print(f"{'bytes a turn':40} {'here':>8} {'the other':>10}")
    for label in sorted(here, key=lambda name: -there[name]):
        print(f"{label:40} {here[label]:8.0f} {there[label]:10.0f}")
    total, their_total = sum(ours.values()), sum(theirs.values())
    print(f"{'all':40} {total:8.0f} {their_total:10.0f}")
    print(f"ratio {total / their_total:.2f}")


def main() -> None:
    parser = options(__doc__, data="locomo.json")
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--conversation", type=int, default=0, help="counted from 0")
    parser.add_argument("--text", type=int, default=1000, help="bytes said in a turn")
    parser.add_argument("--turns", type=int, default=200, help="at most so many")
    parser.add_argument("--turns-per-user", type=int, default=200)
    parser.add_argument("--one-session", action="store_true", help="for each user")
    given = parser.parse_args()
    turns = script(locomo.load(given.data), given.conversation, given.text)
    turns = among_users(turns[: given.turns], given.turns_per_user)
    if given.one_session:
        turns = in_one_session_each(turns)
    text = sum(len(f"{turn.said}{turn.reply}".encode()) for turn in turns)
    print(f"{len(turns)} turns, of {text / len(turns):.0f} bytes of text each")
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{model.server_port}"
        ours = growth(ROOT, given.postgres, url, turns)
        theirs = growth(given.other, given.postgres, url, turns)
        model.shutdown()
    report(ours, theirs)


if __name__ == "__main__":
    main()
