"""The quality desk's screens and filters at 100,000 and at 1,000,000 messages.

Both hold the same twelve weeks, so the larger has ten times as much in any period.
"""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks import filling
from benchmarks.harness import (
    Client,
    fresh_hub,
    medians,
    milliseconds,
    options,
    staff_client,
)
from scripts.services import Hub

ROUNDS = 15
GOAL = 1.5
TEMPLATE = "from benchmarks.desk_story import tell; tell(400, weeks=12)"
# No screen that is timed here searches by meaning, and vectors would fill the disk.
SETTINGS = {"MEMORYHUB_EMBEDDING_MODEL": "none"}
PAGES = """
    . .?days=30
    quality quality?by=version quality?agent=shop&since={old} quality/cost
    quality/report quality/versions/{version} settings/prices
    conversations conversations/{session}
    conversations?rating=bad conversations?rating=good conversations?rating=none
    conversations?signal=any conversations?signal=no_reply conversations?signal=forgot
    conversations?verdict=failed conversations?verdict=ungraded conversations?flag=open
    conversations?agent=shop conversations?agent=assistant
    conversations?agent=shop&version=1 conversations?agent=shop&version=2
    conversations?q=invoice conversations?q=nurse conversations?q=zeppelin
    conversations?metadata=plan=pro conversations?metadata=plan=gold
    conversations?user=c1-1 conversations?since={old}&until={old_end}
    conversations?rating=bad&verdict=ungraded&since={recent}
    conversations?signal=no_reply&verdict=ungraded&since={recent}
    conversations?rating=bad&since={old}&until={old_end}
    conversations?signal=refused&agent=shop&version=1
    conversations?rating=good&signal=frustrated
    review review?only=flags review?only=facts review/reviewers
    review/send?rating=bad review/conversations/{session}
    memories?sort=used memories?sort=bad
    memories memories?q=nurse users users?q=ann search?q=invoice
""".split()
ROUTES = """
    quality quality?by=version sessions?rating=bad sessions?signal=forgot
    sessions?version=1 sessions?q=invoice sessions?since={old}&until={old_end}
""".split()


@dataclass
class Side:
    api: Client
    staff: Client
    # What the addresses' placeholders stand for.
    values: dict[str, object]

    def open_page(self, address: str) -> object:
        return self.staff.get(address.format(**self.values).removeprefix("."))

    def call(self, route: str) -> object:
        return self.api.get(route.format(**self.values))


def _values_in(hub: Hub) -> dict[str, object]:
    queries = {
        "session": "SELECT min(session_id) FROM signals_signal",
        "version": "SELECT max(id) FROM agents_agentversion",
        "messages": "SELECT count(*) FROM conversations_message",
    }
    with filling.database_of(hub) as connection:
        return {
            name: connection.execute(query).fetchone()[0]
            for name, query in queries.items()
        }


def fill(hub: Hub, messages: int) -> Side:
    hub.run("shell", "-c", TEMPLATE)
    values = _values_in(hub)
    copies = round(messages / int(str(values["messages"])))
    filling.multiply(hub, range(1, copies), tables=filling.DESK_TABLES)
    started = time.perf_counter()
    hub.start()
    api = Client(hub.port, hub.new_key())
    weeks = api.get("quality")["results"]
    conversations = sum(week["conversations"] for week in weeks)
    print(
        f"{_values_in(hub)['messages']:,} messages in {conversations:,} conversations, "
        f"counted {time.perf_counter() - started:.0f} s after the start",
        flush=True,
    )
    today = datetime.now(UTC).date()
    values["recent"] = today - timedelta(days=6)
    values["old"] = today - timedelta(days=70)
    values["old_end"] = today - timedelta(days=64)
    return Side(api, staff_client(hub), values)


def report(name: str, small_ms: float, large_ms: float) -> None:
    ratio = large_ms / small_ms
    miss = "  over the goal" if ratio > GOAL else ""
    print(f"{name:66} {small_ms:7.1f} {large_ms:7.1f} {ratio:5.2f}{miss}", flush=True)


def compare(small: Side, large: Side) -> None:
    print(f"{'ms':66} {'small':>7} {'large':>7} {'ratio':>5}")
    for side in (small, large):
        # So that the first Overview doesn't pay for loading the dashboard.
        side.open_page("settings")
    firsts = [milliseconds(partial(side.open_page, ".")) for side in (small, large)]
    report("the first Overview, once", *firsts)
    kinds = (("", Side.open_page, PAGES), ("GET /", Side.call, ROUTES))
    for prefix, send, addresses in kinds:
        for address in addresses:
            contenders = {
                "small": partial(send, small, address),
                "large": partial(send, large, address),
            }
            times = medians(dict(contenders) for _ in range(ROUNDS))
            report(prefix + address, times["small"], times["large"])


def main() -> None:
    parser = options(__doc__)
    parser.add_argument(
        "--messages", type=int, default=1_000_000, help="in the larger database"
    )
    given = parser.parse_args()
    with ExitStack() as stack:
        sides = []
        for messages in (given.messages // 10, given.messages):
            hub = fresh_hub(given.postgres, start=False, **SETTINGS)
            sides.append(fill(stack.enter_context(hub), messages))
        compare(*sides)


if __name__ == "__main__":
    main()
