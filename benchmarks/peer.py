"""MemoryHub and Hindsight side by side: ingest, search, start-up and memory.

For ingest and search, both use one PostgreSQL server.
"""

import os
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import mean, median

from benchmarks import locomo
from benchmarks.harness import (
    Client,
    fresh_hub,
    has_embedded_everything,
    milliseconds,
    resident_mib,
)
from scripts.services import (
    Hub,
    Postgres,
    Service,
    download_missing,
    free_port,
    new_database,
    wait_for,
)

QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "ORT_DISABLE_TELEMETRY": "1",
}
SETTINGS = {
    "DB_POOL_MAX_SIZE": "25",
    "LLM_PROVIDER": "none",
    "RERANKER_PROVIDER": "rrf",
    "EMBEDDINGS_PROVIDER": "onnx",
    "EMBEDDINGS_ONNX_MODEL_ID": "Xenova/all-MiniLM-L6-v2",
    "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
    "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
}


class Hindsight(Service):
    def __init__(self, program: Path, database_url: str) -> None:
        self.program = program
        self.port = free_port()
        self.environment = os.environ | QUIET
        for name, value in SETTINGS.items():
            self.environment[f"HINDSIGHT_API_{name}"] = value
        self.environment["HINDSIGHT_API_DATABASE_URL"] = database_url

    def start(self) -> None:
        command = [str(self.program), "--host", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(
            command,
            env=self.environment,
            cwd=tempfile.gettempdir(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(self._is_ready, "Hindsight", 300)

    def _is_ready(self) -> bool:
        with suppress(OSError, RuntimeError):
            return bool(Client(self.port, prefix="/").get("health"))
        return False


def bank(server: Hindsight, conversation: locomo.Conversation) -> Client:
    """A client for the conversation's "bank", which is Hindsight's word for a user."""
    return Client(server.port, prefix=f"/v1/default/banks/{conversation.user_id}/")


def ingest_into_hindsight(client: Client, conversation: locomo.Conversation) -> None:
    for session in conversation.sessions:
        items = [
            {
                "content": f"{turn['name']}: {turn['content']}",
                "timestamp": turn["created_at"],
                "document_id": turn["metadata"]["turn"],
            }
            for turn in session
        ]
        client.post("memories", items=items)
    # With its graph on, it scores far lower on this protocol.
    client.send("PATCH", "config", {"updates": {"enable_graph_retrieval": False}})


def turns_from_hindsight(client: Client, question: locomo.Question) -> list[str]:
    answer = client.post(
        "memories/recall", query=question.text, budget="low", max_tokens=1500
    )
    turns = [result["document_id"] for result in answer["results"]]
    return list(dict.fromkeys(turns))


def restart(server: Hub | Hindsight) -> tuple[float, float]:
    """Seconds until ready, once installed and migrated, and MiB at rest."""
    server.stop()
    seconds = milliseconds(server.start) / 1000
    time.sleep(3)
    assert server.process is not None
    return seconds, resident_mib(server.process.pid)


def report(name: str, ours: float, theirs: float) -> None:
    print(f"{name:28} {ours:9.1f} {theirs:9.1f} {ours / theirs:7.2f}", flush=True)


@dataclass
class Figures:
    """What was measured for one of the two products."""

    ingest_ms: float = 0
    search_ms: list[float] = field(default_factory=list)
    recall: list[float] = field(default_factory=list)

    def ask_all(
        self,
        questions: list[locomo.Question],
        search: Callable[[locomo.Question], list[str]],
    ) -> None:
        for question in questions:
            started = time.perf_counter()
            turns = search(question)
            self.search_ms.append(1000 * (time.perf_counter() - started))
            self.recall.append(locomo.recall(question, turns))


def ingest_without_waiting(client: Client, conversation: locomo.Conversation) -> float:
    """The milliseconds until a copy of the conversation can be found by keyword."""
    copy = replace(conversation, user_id=f"{conversation.user_id}-again")
    spent = milliseconds(partial(locomo.ingest, client, copy, learn=False, wait=False))
    # So that the work that is left slows no later measurement.
    wait_for(partial(has_embedded_everything, client), "vectors", 300)
    return spent


def compare(
    hub: Hub, peer: Hindsight, conversations: list[locomo.Conversation]
) -> None:
    client = Client(hub.port, hub.new_key())
    ours = Figures()
    theirs = Figures()
    until_keyword_ms = 0.0
    turns = 0
    for conversation in conversations:
        turns += sum(len(session) for session in conversation.sessions)
        their_client = bank(peer, conversation)
        our_ingest = partial(locomo.ingest, client, conversation, learn=False)
        their_ingest = partial(ingest_into_hindsight, their_client, conversation)
        ours.ingest_ms += milliseconds(our_ingest)
        theirs.ingest_ms += milliseconds(their_ingest)

        our_search = partial(locomo.found_turns, client, conversation.user_id)
        their_search = partial(turns_from_hindsight, their_client)
        ours.ask_all(conversation.questions, our_search)
        theirs.ask_all(conversation.questions, their_search)

        until_keyword_ms += ingest_without_waiting(client, conversation)

    report("recall@10", mean(ours.recall), mean(theirs.recall))
    report("search p50, ms", median(ours.search_ms), median(theirs.search_ms))
    their_rate = 1000 * turns / theirs.ingest_ms
    report("ingest, turns a second", 1000 * turns / ours.ingest_ms, their_rate)
    report("  until found by keyword", 1000 * turns / until_keyword_ms, their_rate)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the path of locomo.json")
    parser.add_argument(
        "hindsight",
        type=Path,
        help="the hindsight-api program, in an environment of its own",
    )
    given = parser.parse_args()
    download_missing()
    print(f"{'':28} {'MemoryHub':>9} {'Hindsight':>9} {'ratio':>7}")
    with (
        Postgres() as postgres,
        Hindsight(given.hindsight, new_database(postgres.url)) as peer,
    ):
        with fresh_hub(postgres=False) as default_install:
            our_seconds, our_mib = restart(default_install)
            their_seconds, their_mib = restart(peer)
        report("start to ready, s", our_seconds, their_seconds)
        report("idle memory, MiB", our_mib, their_mib)
        with fresh_hub(postgres=False, DATABASE_URL=new_database(postgres.url)) as hub:
            compare(hub, peer, locomo.load(given.data))


if __name__ == "__main__":
    main()
