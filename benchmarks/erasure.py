"""The time to erase a large user, beside that of another checkout.

Each server holds three such users. The first is erased while the server is idle, the
second while someone else chats without a pause, and the third stays.
"""

import random
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks import filling
from benchmarks.filling import Table
from benchmarks.harness import Client, fresh_hub, milliseconds, options
from scripts.services import ROOT, Hub, wait_for

USERS = ("first", "second", "third")


class Shape(NamedTuple):
    about: str
    session_length: int
    # Each user gets this many messages through the API, and the rest as copies.
    template_messages: int = 200


SHAPES = {
    "tiny": Shape("sessions of 2 messages", 2, 50),
    "short": Shape("sessions of 10 messages", 10),
    "long": Shape("sessions of 200 messages", 200),
    "single": Shape("one session", 200),
    "wordy": Shape("sessions of 50 messages of 150 words", 50, 50),
    "facts": Shape("sessions of 100 messages, with a memory for every 4", 100, 100),
    "chat": Shape("sessions of 25 chat turns, with their prompts", 50, 50),
}
MESSAGES = Table(
    "conversations_message",
    ["id", "session_id", "context_id"],
    ["public_id", "fingerprints"],
)
PASSAGES = Table("conversations_passage", ["id", "message_id"], [])
# A checkout has one of the two tables of a prompt's items.
CONVERSATIONS = [
    Table("conversations_session", ["id"], ["external_id"]),
    Table("stores_storedhistory", ["id"], ["key"]),
    Table("conversations_context", ["id", "session_id"], ["public_id"]),
    Table("conversations_contextitem", ["id", "context_id"], []),
    Table("conversations_itemlist", ["id", "context_id"], []),
    MESSAGES,
    PASSAGES,
]
MEMORIES = [
    Table(
        "memories_memory",
        ["id", "conflicts_with_id", "superseded_by_id"],
        ["public_id", "digest"],
    ),
    Table("memories_revision", ["id", "memory_id"], []),
    Table("memories_source", ["id", "memory_id", "message_id"], []),
]
SYLLABLES = "ba de fi go ku la me ni po ru".split()
CALM_TURNS = 40
TURNS_PER_USER = 10
# For the chores that follow a start.
SETTLING_SECONDS = 8
_turns = count()


def _made_up_words(chance: random.Random, number: int) -> str:
    """A few are common and most are rare, as in a language."""
    words = []
    for _ in range(number):
        rank = int(20_000 ** chance.random())
        words.append("".join(SYLLABLES[int(digit)] for digit in str(rank)))
    return " ".join(words)


def _conversation(chance: random.Random, shape: str) -> list[dict[str, str]]:
    said = filling.conversation(chance, SHAPES[shape].session_length)
    if shape == "wordy":
        for message in said:
            message["content"] += f" {_made_up_words(chance, 140)}?"
    if shape == "facts":
        for message in said[::4]:
            name = "".join(chance.choices(SYLLABLES, k=4)).capitalize()
            thing = chance.choice(filling.THINGS)
            message["content"] = f"My friend {name} owns a {thing}."
    return said


def add_template(client: Client, shape: str) -> None:
    chance = random.Random(1)
    sessions = SHAPES[shape].template_messages // SHAPES[shape].session_length
    for user_id in USERS:
        for thing in filling.THINGS:
            client.post("memories", content=f"I keep a {thing}", user_id=user_id)
        for number in range(sessions):
            session_id = f"{user_id}.{number}"
            said = _conversation(chance, shape)
            post = partial(client.post, user_id=user_id, wait=True)
            if shape == "chat":
                for question in said[::2]:
                    post("chat", message=question["content"], session_id=session_id)
            else:
                post(f"sessions/{session_id}/messages", messages=said)


def _tables_of(hub: Hub) -> set[str]:
    listing = "SELECT name FROM sqlite_master"
    if "DATABASE_URL" in hub.environment:
        listing = "SELECT tablename FROM pg_tables"
    with filling.database_of(hub) as database:
        return {name for (name,) in database.execute(listing).fetchall()}


def _lengthen_sessions(hub: Hub, copies: range) -> None:
    """Adds the copies of each session's messages to that session."""
    length = SHAPES["single"].template_messages
    in_place = MESSAGES._replace(ids=["id", "seq"])
    filling.multiply(hub, copies, tables=[in_place, PASSAGES])
    total = length * copies.stop
    beyond = filling.STRIDE * copies.stop
    with filling.database_of(hub) as database:
        # By way of unused numbers, since no two messages may share one meanwhile.
        database.execute(
            f"UPDATE {MESSAGES.name} SET seq = {beyond} + seq "
            f"- seq / {filling.STRIDE} * {filling.STRIDE - length}"
        )
        database.execute(f"UPDATE {MESSAGES.name} SET seq = seq - {beyond}")
        database.execute(
            f"UPDATE conversations_session "
            f"SET last_seq = {total}, message_count = {total}"
        )


def fill(hub: Hub, shape: str, messages: int) -> str:
    """Fills a stopped hub, and returns a key for it."""
    key = hub.new_key()
    hub.start()
    add_template(Client(hub.port, key), shape)
    hub.stop()
    copies = range(1, messages // SHAPES[shape].template_messages)
    present = _tables_of(hub)
    if shape == "single":
        _lengthen_sessions(hub, copies)
    else:
        tables = [table for table in CONVERSATIONS if table.name in present]
        if shape == "facts":
            tables += MEMORIES
            with filling.database_of(hub) as database:
                # To leave room for a copy's number.
                database.execute(
                    "UPDATE memories_memory SET digest = substr(digest, 8)"
                )
        filling.multiply(hub, copies, tables=tables)
    if "signals_signal" in present:
        with filling.database_of(hub) as database:
            # The copies have no more signals than the template, which was checked.
            database.execute("UPDATE conversations_session SET checked_seq = last_seq")
    return key


def wait_until_counted(hub: Hub) -> None:
    """Waits for the quality figures to take in the copies, if the checkout has any."""
    if "quality_change" not in _tables_of(hub):
        return
    with filling.database_of(hub) as database:
        uncounted = "SELECT 1 FROM quality_change LIMIT 1"
        wait_for(lambda: not database.execute(uncounted).fetchall(), "counting", 900)


@contextmanager
def serving(
    checkout: Path, postgres: bool, shape: str, messages: int
) -> Iterator[Client]:
    with fresh_hub(postgres, start=False) as hub:
        hub.program = [sys.executable, str(checkout.resolve() / "manage.py")]
        key = fill(hub, shape, messages)
        hub.start()
        wait_until_counted(hub)
        yield Client(hub.port, key)


def erase(client: Client, user_id: str) -> float:
    """Erases the user, and returns the messages removed per second."""
    started = time.perf_counter()
    receipt = client.post("erasures", user_id=user_id, wait=True)
    while receipt["status"] != "complete":
        time.sleep(0.1)
        receipt = client.get(f"erasures/{receipt['id']}")
    seconds = time.perf_counter() - started
    if any(receipt["checks"].values()):
        raise RuntimeError(f"Something was left: {receipt['checks']}")
    return receipt["counts"]["messages"] / seconds


def chat(client: Client) -> float:
    # Users change, so that later turns have no more to recall than earlier ones.
    name = f"bystander{next(_turns) // TURNS_PER_USER}"
    turn = partial(
        client.post,
        "chat",
        message="Where is my parcel?",
        user_id=name,
        session_id=name,
    )
    return milliseconds(turn)


def erase_beside_chat(client: Client, user_id: str) -> dict[str, float]:
    bystander = Client(client.port, client.key)
    for _ in range(TURNS_PER_USER):
        chat(bystander)
    calm = [chat(bystander) for _ in range(CALM_TURNS)]
    meanwhile = []
    with ThreadPoolExecutor(1) as thread:
        erasing = thread.submit(erase, client, user_id)
        while not erasing.done():
            meanwhile.append(chat(bystander))
    median = statistics.median
    return {
        "messages a second, beside chat": erasing.result(),
        "chat's median, times that alone": median(meanwhile) / median(calm),
        "chat's mean, times that alone": statistics.mean(meanwhile)
        / statistics.mean(calm),
        "chat's longest wait, ms": max(meanwhile),
    }


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--messages", type=int, default=20_000, help="for each user")
    parser.add_argument(
        "--shape",
        choices=SHAPES,
        default="short",
        help="; ".join(f"{name}: {shape.about}" for name, shape in SHAPES.items()),
    )
    given = parser.parse_args()
    with ExitStack() as stack:
        clients = []
        for checkout in (ROOT, given.other):
            print(f"Filling {checkout}", file=sys.stderr)
            server = serving(checkout, given.postgres, given.shape, given.messages)
            clients.append(stack.enter_context(server))
        time.sleep(SETTLING_SECONDS)
        print("Erasing", file=sys.stderr)
        ours, theirs = (
            {"messages a second, idle": erase(client, "first")} for client in clients
        )
        for figures, client in zip((ours, theirs), clients, strict=True):
            figures.update(erase_beside_chat(client, "second"))
    print(f"{'':34} {'this':>9} {'other':>9} {'ratio':>6}")
    for name in ours:
        ratio = ours[name] / theirs[name]
        print(f"{name:34} {ours[name]:9.1f} {theirs[name]:9.1f} {ratio:6.2f}")


if __name__ == "__main__":
    main()
