"""Fills a database by copying a few users in SQL, reusing their texts and vectors."""

import random
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from benchmarks.harness import Client
from scripts.services import Hub

TEMPLATE_USERS = 10
SESSIONS_PER_USER = 10
MESSAGES_PER_SESSION = 10
# Ids of copies are their original's plus a multiple of this.
STRIDE = 10_000
THINGS = """
    bicycle parcel invoice garden piano laptop recipe train hotel puppy novel camera
    kettle tent
""".split()
PLACES = "Oslo Lisbon Leeds Turin Ghent Kyoto Quito Tartu Perth Fez".split()
NAMES = "Ann Ben Chloe Dev Elif Femi Gus Ирина 王芳 José".split()
# Words that so many of the template's thousand messages hold, spread over its users.
SCARCE_WORDS = {"harp": 1, "flute": 3, "violin": 10}
# Each message of the first user holds it, and those are a month older than the rest.
OLD_WORD = "gramophone"
ROLES = ("user", "assistant")
SENTENCES = (
    "Where is the {0} that was sent to {1} on day {2}?",
    "The {0} should reach {1} within {2} hours, according to the carrier.",
    "Could you compare the {0} from {1} with number {2}?",
    "That {0} is cheaper in {1}, by about {2} euros.",
)


class Table(NamedTuple):
    name: str
    # The columns that hold ids, and the text columns that must be unique.
    ids: list[str]
    unique: list[str]
    # The times that each copy moves back, by up to a day.
    times: tuple[str, ...] = ()


USERS = Table("accounts_enduser", ["id"], ["external_id", "email"])
MEMORIES = Table(
    "memories_memory", ["id", "user_id", "conflicts_with_id"], ["public_id"]
)
TABLES = [
    USERS,
    # Or the list by activity would begin with a thousand copies of one conversation.
    Table(
        "conversations_session",
        ["id", "user_id"],
        ["external_id"],
        ("last_message_at",),
    ),
    Table("conversations_message", ["id", "session_id"], ["public_id"]),
    Table("conversations_passage", ["id", "message_id", "user_id"], []),
    MEMORIES,
    Table("audit_auditentry", ["id"], []),
]

# For the template that `desk_story` makes.
DESK_TABLES = [
    Table("accounts_enduser", ["id"], ["external_id", "email"]),
    Table(
        "conversations_session",
        ["id", "user_id"],
        ["external_id"],
        ("created_at", "last_message_at"),
    ),
    Table("conversations_context", ["id", "session_id", "user_id"], ["public_id"]),
    Table("conversations_itemlist", ["id", "context_id"], []),
    Table(
        "conversations_message",
        ["id", "session_id", "context_id"],
        ["public_id"],
        ("created_at",),
    ),
    Table("conversations_passage", ["id", "message_id", "user_id"], []),
    MEMORIES,
    Table("conversations_feedback", ["id", "session_id", "message_id"], []),
    Table("conversations_flag", ["id", "session_id", "message_id"], []),
    Table("conversations_modelusage", ["id", "session_id"], [], ("created_at",)),
    Table("signals_signal", ["id", "session_id", "message_id"], []),
    Table("grading_grade", ["id", "session_id"], []),
    Table("grading_assignment", ["id", "session_id"], []),
    Table("audit_auditentry", ["id"], []),
]


def conversation(chance: random.Random, length: int) -> list[dict[str, str]]:
    messages = []
    for number in range(length):
        sentence = SENTENCES[number % len(SENTENCES)]
        content = sentence.format(
            chance.choice(THINGS), chance.choice(PLACES), chance.randrange(500)
        )
        messages.append({"role": ROLES[number % 2], "content": content})
    return messages


def _vary(messages: list[dict[str, str]], session_number: int) -> None:
    """Adds the scarce words, and the old one, to a conversation of the template."""
    sessions = TEMPLATE_USERS * SESSIONS_PER_USER
    for word, times in SCARCE_WORDS.items():
        spacing = sessions // times
        if session_number % spacing == spacing // 2:
            messages[1]["content"] += f" So is the {word}."
    if session_number < SESSIONS_PER_USER:
        for message in messages:
            message["content"] += f" And the {OLD_WORD}?"
            message["created_at"] = (datetime.now(UTC) - timedelta(days=30)).isoformat()


def add_template(client: Client) -> None:
    """Stores the thousand messages, and the memories, that `multiply` copies."""
    chance = random.Random(1)
    for user in range(TEMPLATE_USERS):
        client.post(
            "users", user_id=f"u{user}", name=NAMES[user], email=f"u{user}@example.com"
        )
        client.post("memories", content=f"Мой номер {user}", user_id=f"u{user}")
        for session in range(SESSIONS_PER_USER):
            messages = conversation(chance, MESSAGES_PER_SESSION)
            _vary(messages, user * SESSIONS_PER_USER + session)
            client.post(
                f"sessions/s{user}.{session}/messages",
                messages=messages,
                user_id=f"u{user}",
                wait=True,
            )
            client.post(
                "memories",
                content=f"I keep a {THINGS[session]} in {PLACES[user]}",
                user_id=f"u{user}",
            )


@contextmanager
def _postgres(address: str) -> Iterator[Any]:
    with closing(psycopg.connect(address)) as connection:
        connection.execute("SET synchronous_commit = off")
        yield connection
        numbered = connection.execute(
            "SELECT table_name FROM information_schema.columns "
            "WHERE is_identity = 'YES'"
        )
        for (table,) in numbered.fetchall():
            sequence = f"pg_get_serial_sequence('{table}', 'id')"
            connection.execute(f"SELECT setval({sequence}, max(id)) FROM {table}")
        connection.commit()
        # As autovacuum would have, over the time that such a database takes to grow.
        connection.execute("ANALYZE")
        connection.commit()


@contextmanager
def _sqlite(path: Path) -> Iterator[Any]:
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA cache_size = -1000000")
        yield connection
        connection.commit()


def database_of(hub: Hub) -> AbstractContextManager[Any]:
    """A connection that is set up for writing in bulk, and commits at the end."""
    address = hub.environment.get("DATABASE_URL")
    if address:
        return _postgres(address)
    return _sqlite(hub.home / "memoryhub.sqlite3")


def _moved_back(connection: Any, column: str) -> str:
    # A prime, so that the copies spread over the day.
    seconds = "(n * 7919 - n * 7919 / 86400 * 86400)"
    if isinstance(connection, sqlite3.Connection):
        return f"datetime({column}, -{seconds} || ' seconds')"
    return f"{column} - {seconds} * interval '1 second'"


def _copy_rows(connection: Any, table: Table, copies: range, owner: str) -> None:
    # For each column, the SQL for its value in copy number `n`.
    values = {}
    no_rows = connection.execute(f"SELECT * FROM {table.name} LIMIT 0")
    for name, *_ in no_rows.description:
        values[name] = f'"{name}"'
    for name in table.ids:
        values[name] = f"{name} + n * {STRIDE}"
    for name in table.unique:
        values[name] = f"{name} || '-' || n"
    for name in table.times:
        values[name] = _moved_back(connection, name)

    originals = f"id < {STRIDE}"
    if owner and table == USERS:
        # The owner is the first copy of the first user.
        values["external_id"] = f"'{owner}'"
        originals = f"id = 1 AND n = {copies.start}"
    elif owner and "user_id" in table.ids:
        values["user_id"] = str(1 + copies.start * STRIDE)

    columns = ", ".join(f'"{name}"' for name in values)
    selected = ", ".join(values.values())
    connection.execute(
        f"WITH RECURSIVE copies(n) AS (SELECT {copies.start} "
        f"UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {copies.stop}) "
        f"INSERT INTO {table.name} ({columns}) "
        f"SELECT {selected} FROM copies CROSS JOIN {table.name} WHERE {originals}"
    )


def multiply(
    hub: Hub, copies: range, *, owner: str = "", tables: Sequence[Table] = TABLES
) -> None:
    """Copies the template once for each number. Copy 7 of the user `u3` is `u3-7`.

    With `owner`, all the copied conversations go to one new user with no memories.
    """
    with database_of(hub) as connection:
        for table in tables:
            if owner and table == MEMORIES:
                continue
            _copy_rows(connection, table, copies, owner)
