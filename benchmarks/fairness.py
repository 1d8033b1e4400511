"""How much one heavy or stalled caller slows another user's chat."""

import os
import socket
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.harness import Client, fresh_hub, milliseconds, options

FACTS = 300
HALF_SENT = 50
CHATS = 40
PAUSE_SECONDS = 0.1
LONGEST_ROUND_SECONDS = 15
SIZE_ROUNDS = 1
SENTENCE = "The parcel with number {} left the depot on time and is on its way. "

numbers = count()


def chat_times(client: Client) -> list[float]:
    """The milliseconds of each of a new user's chats. A refusal ends the benchmark."""
    user_id = f"bystander-{next(numbers)}"
    chat = partial(client.post, "chat", user_id=user_id, session_id=user_id)
    chat = partial(chat, message="Where is my parcel?")
    deadline = time.monotonic() + LONGEST_ROUND_SECONDS
    times: list[float] = []
    while len(times) < CHATS and time.monotonic() < deadline:
        times.append(milliseconds(chat))
        time.sleep(PAUSE_SECONDS)
    return times


@contextmanager
def many_facts(client: Client, senders: int) -> Iterator[None]:
    """One user keeps sending messages of new facts, on `senders` connections."""
    user_id = f"talker-{next(numbers)}"
    stop = threading.Event()

    def keep_sending() -> None:
        own_client = Client(client.port, client.key)
        while not stop.is_set():
            facts = [f"I like item{next(numbers)}." for _ in range(FACTS)]
            own_client.post("chat", message=" ".join(facts), user_id=user_id)

    with ThreadPoolExecutor(senders) as pool:
        running = [pool.submit(keep_sending) for _ in range(senders)]
        try:
            yield
        finally:
            stop.set()
    for sender in running:
        if error := sender.exception():
            print(f"  a sender was refused: {error}")


@contextmanager
def half_sent(client: Client) -> Iterator[None]:
    """Chat requests that stop in the middle of their bodies."""
    request = (
        "POST /api/v1/chat HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {client.key}\r\n"
        'Content-Length: 100\r\n\r\n{"message": "Hel'
    )
    with ExitStack() as stack:
        for _ in range(HALF_SENT):
            stalled = socket.create_connection(("127.0.0.1", client.port))
            stack.enter_context(stalled).sendall(request.encode())
        yield


def cpu_seconds(pid: int) -> float:
    """Of a process and its descendants. Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        seconds += cpu_seconds(int(child))
    return seconds


def wait_until_idle(pid: int) -> None:
    """Waits, for ten minutes at most, until background work has ended."""
    for _ in range(600):
        before = cpu_seconds(pid)
        time.sleep(1)
        if cpu_seconds(pid) - before < 0.05:
            return


DISTURBANCES: dict[str, Callable[[Client], AbstractContextManager[None]]] = {
    f"{HALF_SENT} half-sent requests": half_sent,
    f"{FACTS} facts": partial(many_facts, senders=1),
    f"{FACTS} facts, ten at once": partial(many_facts, senders=10),
}


def compare_latency(name: str, client: Client, pid: int) -> None:
    chat_times(client)
    wait_until_idle(pid)
    alone = chat_times(client)
    with DISTURBANCES[name](client):
        time.sleep(0.5)
        disturbed = chat_times(client)
    figures = []
    for label, measure in (("median", statistics.median), ("worst", max)):
        before, during = measure(alone), measure(disturbed)
        ratio = during / before
        figures.append(f"{label} {during:.0f} ms against {before:.0f}, {ratio:.1f}")
    print(f"{name:24}", "; ".join(figures), flush=True)


def message_cost(client: Client, pid: int, size: int) -> tuple[float, float]:
    """The CPU seconds of one message: until its reply, and with its background work."""
    sentences = (SENTENCE.format(next(numbers)) for _ in range(size // 50))
    message = "".join(sentences)[:size]
    before = cpu_seconds(pid)
    client.post("chat", message=message, user_id=f"writer-{next(numbers)}")
    until_reply = cpu_seconds(pid) - before
    wait_until_idle(pid)
    return until_reply, cpu_seconds(pid) - before


def compare_sizes(client: Client, pid: int) -> None:
    wait_until_idle(pid)
    small, large = [], []
    for _ in range(SIZE_ROUNDS):
        small.append(message_cost(client, pid, 100_000))
        large.append(message_cost(client, pid, 1_000_000))
    print("The server's CPU time for 1 MB against 100 KB (goal: about 10 times)")
    for column, name in enumerate(("until the reply", "with background work")):
        of_small = statistics.median(cost[column] for cost in small)
        of_large = statistics.median(cost[column] for cost in large)
        print(
            f"{name:24} {of_large:.2f} s against {of_small:.2f} s, "
            f"ratio {of_large / of_small:.1f}"
        )


def on_fresh_hub(compare: Callable[[Client, int], None], postgres: bool) -> None:
    """Each comparison has its own server, so that none inherits another's backlog."""
    with fresh_hub(postgres) as hub:
        assert hub.process is not None
        compare(Client(hub.port, hub.new_key()), hub.process.pid)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", choices=["latency", "sizes"])
    given = parser.parse_args()
    if given.only != "sizes":
        print("Another user's chat (goal: at most 3 times its time alone)")
        for name in DISTURBANCES:
            on_fresh_hub(partial(compare_latency, name), given.postgres)
    if given.only != "latency":
        on_fresh_hub(compare_sizes, given.postgres)


if __name__ == "__main__":
    main()
