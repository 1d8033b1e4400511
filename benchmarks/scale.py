"""The same requests at 100,000 and 1,000,000 messages, and very large users' search and erasure."""

import random
import statistics
import threading
import time
from collections.abc import Callable
from functools import partial

from benchmarks import filling
from benchmarks.harness import (
    Client,
    fresh_hub,
    medians,
    milliseconds,
    options,
    resident_mib,
    staff_client,
)
from scripts.services import Hub

ROUNDS = 40
SCREENS = ("", "conversations", "users", "memories", "review", "privacy", "audit")
SMALL, LARGE = 100, 1000


def requests(
    client: Client, staff: Client, number: int
) -> dict[str, Callable[[], object]]:
    """Each round is another user's, so that no search is answered from a cached index."""
    user, session = f"u{number % 10}-{number + 1}", f"s{number % 10}.0-{number + 1}"
    said = filling.conversation(random.Random(number), 10)
    return {
        "search": partial(
            client.post, "search", query=said[0]["content"], user_id=user
        ),
        "append one message": partial(
            client.post, f"sessions/{session}/messages", messages=said[:1]
        ),
        "read history": partial(client.get, f"sessions/{session}/history"),
        "ingest a session": partial(
            client.post,
            f"sessions/new{number}/messages",
            messages=said,
            user_id=user,
            learn=False,
            wait=True,
        ),
        **{
            f"page: {screen or 'overview'}": partial(staff.get, screen)
            for screen in SCREENS
        },
        "page: their conversations": partial(staff.get, f"conversations?user={user}"),
        "page: their memories": partial(staff.get, f"memories?user={user}"),
        "page: search for a user": partial(staff.get, f"search?q={user}&all=1"),
        "page: search for words": partial(staff.get, "search?q=zeppelin"),
    }


def compare_sizes(small: Hub, large: Hub) -> None:
    clients = [
        (Client(hub.port, hub.new_key()), staff_client(hub)) for hub in (small, large)
    ]
    first = [milliseconds(partial(staff.get, "")) for _, staff in clients]
    print(
        f"The first Overview, which counts its charts: {first[0]:.0f} and {first[1]:.0f} ms"
    )
    rounds = [[requests(*pair, number) for pair in clients] for number in range(ROUNDS)]
    print(f"{'ms':26} {'100,000':>9} {'1,000,000':>9} {'ratio':>6}")
    for name in rounds[0][0]:
        times = medians(
            {"small": one[name], "large": other[name]} for one, other in rounds
        )
        print(
            f"{name:26} {times['small']:9.1f} {times['large']:9.1f} {times['large'] / times['small']:6.2f}",
            flush=True,
        )


def search_a_large_user(client: Client) -> None:
    chance = random.Random(2)
    for number in range(5):
        client.post(
            f"sessions/modest{number}/messages",
            messages=filling.conversation(chance, 100),
            user_id="modest",
            wait=True,
        )
    first = milliseconds(
        partial(client.post, "search", query="kettle", user_id="fifty")
    )
    queries = [message["content"] for message in filling.conversation(chance, ROUNDS)]
    times = medians(
        {
            user: partial(client.post, "search", query=query, user_id=user)
            for user in ("modest", "fifty")
        }
        for query in queries
    )
    ratio = times["fifty"] / times["modest"]
    print(
        f"search, 50,000 messages against 500: {times['fifty']:.1f} and {times['modest']:.1f} ms, "
        f"ratio {ratio:.1f}"
    )
    print(f"  the first search, which loads the user's index: {first:.0f} ms")


def erase_a_large_user(hub: Hub, client: Client) -> None:
    assert hub.process is not None
    chat = partial(
        Client(hub.port, client.key).post,
        "chat",
        message="Where is my parcel?",
        user_id="u0",
    )
    calm = statistics.median(milliseconds(chat) for _ in range(20))
    before, peak, waits = resident_mib(hub.process.pid), 0.0, []
    erasing = threading.Thread(
        target=partial(client.post, "erasures", user_id="hundred", wait=True)
    )
    started = time.perf_counter()
    erasing.start()
    while erasing.is_alive():
        waits.append(milliseconds(chat))
        peak = max(peak, resident_mib(hub.process.pid))
        time.sleep(0.2)
    (receipt,) = client.get("erasures")["results"]
    print(
        f"erasure of {receipt['counts']['messages']:,} messages: {receipt['status']} in "
        f"{time.perf_counter() - started:.0f} s, {peak - before:.0f} MiB added"
    )
    print(
        f"  chat meanwhile: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} "
        f"ms, against {calm:.0f} ms before"
    )


def filled(hub: Hub, thousands: int) -> None:
    filling.add_template(Client(hub.port, hub.new_key()))
    hub.stop()
    filling.multiply(hub, range(1, thousands))
    hub.start()


def main() -> None:
    given = options(__doc__).parse_args()
    with fresh_hub(given.postgres) as small:
        filled(small, SMALL)
        with fresh_hub(given.postgres) as large:
            filled(large, LARGE)
            compare_sizes(small, large)
        small.stop()
        filling.multiply(small, range(2000, 2050), owner="fifty")
        filling.multiply(small, range(3000, 3100), owner="hundred")
        small.start()
        client = Client(small.port, small.new_key())
        search_a_large_user(client)
        erase_a_large_user(small, client)


if __name__ == "__main__":
    main()
