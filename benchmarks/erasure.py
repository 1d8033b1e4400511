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

from benchmarks import filling
from benchmarks.filling import Table
from benchmarks.harness import Client, fresh_hub, milliseconds, options
from scripts.services import ROOT, Hub

USERS = ("first", "second", "third")
SESSION_LENGTHS = {"short": 10, "long": 200, "chat": 10}
# Each user gets this many messages through the API, and the rest as copies of those.
TEMPLATE_MESSAGES = {"short": 200, "long": 200, "chat": 100}
COPIED = [
    Table("conversations_session", ["id"], ["external_id"]),
    Table("stores_storedhistory", ["id"], ["key"]),
    Table("conversations_context", ["id", "session_id"], ["public_id"]),
    Table("conversations_itemlist", ["id", "context_id"], []),
    Table(
        "conversations_message",
        ["id", "session_id", "context_id"],
        ["public_id", "fingerprints"],
    ),
    Table("conversations_passage", ["id", "message_id"], []),
]
CALM_TURNS = 40
TURNS_PER_USER = 10
# For the chores that follow a start.
SETTLING_SECONDS = 12
_turns = count()


def add_template(client: Client, shape: str) -> None:
    chance = random.Random(1)
    length = SESSION_LENGTHS[shape]
    for user_id in USERS:
        for thing in filling.THINGS:
            client.post("memories", content=f"I keep a {thing}", user_id=user_id)
        for number in range(TEMPLATE_MESSAGES[shape] // length):
            session_id = f"{user_id}.{number}"
            said = filling.conversation(chance, length)
            post = partial(client.post, user_id=user_id, wait=True)
            if shape == "chat":
                for question in said[::2]:
                    post("chat", message=question["content"], session_id=session_id)
            else:
                post(f"sessions/{session_id}/messages", messages=said)


def fill(hub: Hub, shape: str, messages: int) -> str:
    """Fills a stopped hub, and returns a key for it."""
    key = hub.new_key()
    hub.start()
    add_template(Client(hub.port, key), shape)
    hub.stop()
    copies = range(1, messages // TEMPLATE_MESSAGES[shape])
    filling.multiply(hub, copies, tables=COPIED)
    return key


@contextmanager
def serving(
    checkout: Path, postgres: bool, shape: str, messages: int
) -> Iterator[Client]:
    with fresh_hub(postgres, start=False) as hub:
        hub.program = [sys.executable, str(checkout.resolve() / "manage.py")]
        key = fill(hub, shape, messages)
        hub.start()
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
        choices=SESSION_LENGTHS,
        default="short",
        help="sessions of 10 or 200 appended messages, or of 5 chat turns",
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
