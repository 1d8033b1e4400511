"""The same requests at 100,000 and at 1,000,000 messages.

Also search and erasure for very large users.
"""

import random
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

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
# From none of the messages to most, then two together, then those of a month ago.
WORDS = (
    "zeppelin",
    *filling.SCARCE_WORDS,
    "kettle",
    "the",
    "oslo kettle",
    filling.OLD_WORD,
)
TEXTS = {
    "search?q=": (*WORDS, "jose"),
    "conversations?q=": WORDS,
    "memories?text=": ("zeppeli", "garden in Oslo", "garde", "номер", "шар", "zq"),
    "users?text=": ("zeppel", "example", "jose", "ольга", "王芳", "zq"),
}
# In thousands of messages.
SMALL = 100
LARGE = 1000


def requests(
    client: Client, staff: Client, number: int
) -> dict[str, Callable[[], object]]:
    """The requests of one round, by name.

    Each round is another user's, so that no search is answered from a cached index.
    """
    original = number % filling.TEMPLATE_USERS
    user = f"u{original}-{number + 1}"
    session = f"sessions/s{original}.0-{number + 1}"
    said = filling.conversation(random.Random(number), 10)
    query = said[0]["content"]
    work: dict[str, Callable[[], object]] = {
        "search": partial(client.post, "search", query=query, user_id=user),
        "append one message": partial(
            client.post, f"{session}/messages", messages=said[:1]
        ),
        "read history": partial(client.get, f"{session}/history"),
        "find a user by address": partial(
            client.get, f"users?email=U{original}@example.com-{number + 1}"
        ),
        "read a user's audit trail": partial(client.get, f"audit?user_id={user}"),
        "ingest a session": partial(
            client.post,
            f"sessions/new{number}/messages",
            messages=said,
            user_id=user,
            learn=False,
            wait=True,
        ),
    }
    pages = {screen or "overview": screen for screen in SCREENS}
    pages["their conversations"] = f"conversations?user={user}"
    pages["their memories"] = f"memories?user={user}"
    pages["search for a user"] = f"search?q={user}&all=1"
    pages["their audit trail"] = f"audit?user={user}"
    for address, texts in TEXTS.items():
        for text in texts:
            pages[address + text] = address + quote(text)
    for name, address in pages.items():
        work[f"page: {name}"] = partial(staff.get, address)
    return work


def compare_sizes(small: Hub, large: Hub) -> None:
    small_client = Client(small.port, small.new_key())
    small_staff = staff_client(small)
    large_client = Client(large.port, large.new_key())
    large_staff = staff_client(large)

    rounds_by_name = defaultdict(list)
    for number in range(ROUNDS):
        on_small = requests(small_client, small_staff, number)
        on_large = requests(large_client, large_staff, number)
        for name in on_small:
            contenders = {"small": on_small[name], "large": on_large[name]}
            rounds_by_name[name].append(contenders)
    print(f"{'ms':38} {'100,000':>9} {'1,000,000':>9} {'ratio':>6}")
    for name, rounds in rounds_by_name.items():
        times = medians(rounds)
        small_ms = times["small"]
        large_ms = times["large"]
        ratio = large_ms / small_ms
        print(f"{name:38} {small_ms:9.1f} {large_ms:9.1f} {ratio:6.2f}", flush=True)


def search_a_large_user(client: Client) -> None:
    chance = random.Random(2)
    for number in range(5):
        client.post(
            f"sessions/modest{number}/messages",
            messages=filling.conversation(chance, 100),
            user_id="modest",
            wait=True,
        )
    search = partial(client.post, "search")
    first = milliseconds(partial(search, query="kettle", user_id="fifty"))
    rounds: list[dict[str, Callable[[], object]]] = []
    for message in filling.conversation(chance, ROUNDS):
        modest = partial(search, query=message["content"], user_id="modest")
        fifty = partial(search, query=message["content"], user_id="fifty")
        rounds.append({"modest": modest, "fifty": fifty})
    times = medians(rounds)
    ratio = times["fifty"] / times["modest"]
    print(
        "search, 50,000 messages against 500: "
        f"{times['fifty']:.1f} and {times['modest']:.1f} ms, ratio {ratio:.1f}"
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
    before = resident_mib(hub.process.pid)
    peak = 0.0
    waits = []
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
    seconds = time.perf_counter() - started
    erased = receipt["counts"]["messages"]
    print(
        f"erasure of {erased:,} messages: {receipt['status']} in {seconds:.0f} s, "
        f"{peak - before:.0f} MiB added"
    )
    print(
        f"  chat meanwhile: median {statistics.median(waits):.0f} ms, "
        f"longest {max(waits):.0f} ms, against {calm:.0f} ms before"
    )


def fill(hub: Hub, thousands: int) -> None:
    filling.add_template(Client(hub.port, hub.new_key()))
    hub.stop()
    filling.multiply(hub, range(1, thousands))
    hub.start()
    # Waits until the copies are counted, which would slow the other requests.
    Client(hub.port, hub.new_key()).get("quality")


def main() -> None:
    given = options(__doc__).parse_args()
    with fresh_hub(given.postgres) as small:
        fill(small, SMALL)
        with fresh_hub(given.postgres) as large:
            fill(large, LARGE)
            compare_sizes(small, large)
        small.stop()
        # Two more users, with fifty and a hundred thousand messages.
        filling.multiply(small, range(2000, 2050), owner="fifty")
        filling.multiply(small, range(3000, 3100), owner="hundred")
        small.start()
        client = Client(small.port, small.new_key())
        search_a_large_user(client)
        erase_a_large_user(small, client)


if __name__ == "__main__":
    main()
