"""Fills a database by copying a few real users in SQL, so their texts and vectors are reused."""

import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg

from benchmarks.harness import Client
from scripts.services import Hub

TEMPLATE_USERS = 10
SESSIONS, MESSAGES = 10, 10
# Ids of copies are their original's plus a multiple of this.
STRIDE = 10_000
THINGS = """bicycle parcel invoice garden piano laptop recipe train hotel puppy novel camera kettle tent""".split()
PLACES = [
    "Oslo",
    "Lisbon",
    "Leeds",
    "Turin",
    "Ghent",
    "Kyoto",
    "Quito",
    "Tartu",
    "Perth",
    "Fez",
]
SENTENCES = (
    "Where is the {0} that was sent to {1} on day {2}?",
    "The {0} should reach {1} within {2} hours, according to the carrier.",
    "Could you compare the {0} from {1} with number {2}?",
    "That {0} is cheaper in {1}, by about {2} euros.",
)
# By table: the columns that hold ids, and those that must be unique.
TABLES = {
    "accounts_enduser": (["id"], ["external_id"]),
    "conversations_session": (["id", "user_id"], ["external_id"]),
    "conversations_message": (["id", "session_id"], ["public_id"]),
    "conversations_passage": (["id", "message_id", "user_id"], []),
    "memories_memory": (["id", "user_id", "conflicts_with_id"], ["public_id"]),
    "audit_auditentry": (["id"], []),
}


def conversation(chance: random.Random, length: int) -> list[dict[str, str]]:
    words = (
        (chance.choice(THINGS), chance.choice(PLACES), chance.randrange(500))
        for _ in range(length)
    )
    return [
        {
            "role": ("user", "assistant")[n % 2],
            "content": SENTENCES[n % 4].format(*parts),
        }
        for n, parts in enumerate(words)
    ]


def add_template(client: Client) -> None:
    chance = random.Random(1)
    for user in range(TEMPLATE_USERS):
        for session in range(SESSIONS):
            client.post(
                f"sessions/s{user}.{session}/messages",
                messages=conversation(chance, MESSAGES),
                user_id=f"u{user}",
                wait=True,
            )
            client.post(
                "memories",
                content=f"I keep a {THINGS[session]} in {PLACES[user]}",
                user_id=f"u{user}",
            )


@contextmanager
def database_of(hub: Hub) -> Iterator[Any]:
    address = hub.environment.get("DATABASE_URL")
    connection: Any = (
        psycopg.connect(address)
        if address
        else sqlite3.connect(hub.home / "memoryhub.sqlite3")
    )
    with closing(connection):
        connection.execute(
            "SET synchronous_commit = off"
            if address
            else "PRAGMA cache_size = -1000000"
        )
        yield connection
        for table in TABLES if address else ():
            connection.execute(
                f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
            )
        connection.commit()
        if address:
            # As autovacuum would have, over the time that such a database takes to grow.
            connection.execute("ANALYZE")
            connection.commit()


def multiply(hub: Hub, copies: range, *, owner: str = "") -> None:
    """Copy n of user `u3` is `u3-n`. With `owner`, all the copied conversations go to one new user."""
    with database_of(hub) as connection:
        numbers = (
            f"WITH RECURSIVE copies(n) AS (SELECT {copies.start} UNION ALL SELECT n + 1 FROM copies "
            f"WHERE n + 1 < {copies.stop})"
        )
        for table, (ids, unique) in TABLES.items():
            columns = [
                column[0]
                for column in connection.execute(
                    f"SELECT * FROM {table} LIMIT 0"
                ).description
            ]
            values = {name: f'"{name}"' for name in columns}
            values |= {name: f"{name} + n * {STRIDE}" for name in ids} | {
                name: f"{name} || '-' || n" for name in unique
            }
            chosen = f"id < {STRIDE}"
            if owner and table == "accounts_enduser":
                values["external_id"], chosen = (
                    f"'{owner}'",
                    f"id = 1 AND n = {copies.start}",
                )
            elif owner and table == "memories_memory":
                continue
            elif owner and "user_id" in ids:
                values["user_id"] = str(1 + copies.start * STRIDE)
            names = ", ".join(map(json.dumps, columns))
            connection.execute(
                f"{numbers} INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} FROM copies "
                f"CROSS JOIN {table} WHERE {chosen}"
            )
