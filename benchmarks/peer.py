"""MemoryHub and Hindsight side by side, on one PostgreSQL server: ingest, search, start and memory."""

import os
import statistics
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import locomo
from benchmarks.harness import Client, fresh_hub, milliseconds, resident_mib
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
        self.program, self.port = program, free_port()
        own = {
            f"HINDSIGHT_API_{name}": value
            for name, value in (SETTINGS | {"DATABASE_URL": database_url}).items()
        }
        self.environment = os.environ | QUIET | own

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
    results = client.post(
        "memories/recall", query=question.text, budget="low", max_tokens=1500
    )["results"]
    return list(dict.fromkeys(result["document_id"] for result in results))


def restart(server: Hub | Hindsight) -> tuple[float, float]:
    """Seconds until ready, once installed and migrated, and MiB at rest."""
    server.stop()
    seconds = milliseconds(server.start) / 1000
    time.sleep(3)
    assert server.process is not None
    return seconds, resident_mib(server.process.pid)


def report(name: str, ours: float, theirs: float) -> None:
    print(f"{name:28} {ours:9.1f} {theirs:9.1f} {ours / theirs:7.2f}", flush=True)


def compare(
    hub: Hub, peer: Hindsight, conversations: list[locomo.Conversation]
) -> None:
    client = Client(hub.port, hub.new_key())
    ingest, times, scores = (
        [0.0, 0.0, 0.0],
        (list[float](), list[float]()),
        (list[float](), list[float]()),
    )
    for conversation in conversations:
        theirs = bank(peer, conversation)
        ingest[0] += milliseconds(
            partial(locomo.ingest, client, conversation, learn=False)
        )
        ingest[1] += milliseconds(partial(ingest_into_hindsight, theirs, conversation))
        searches = (
            partial(locomo.found_turns, client, conversation.user_id),
            partial(turns_from_hindsight, theirs),
        )
        for side, search in enumerate(searches):
            for question in conversation.questions:
                started = time.perf_counter()
                turns = search(question)
                times[side].append(1000 * (time.perf_counter() - started))
                scores[side].append(locomo.recall(question, turns))
        copy = replace(conversation, user_id=f"{conversation.user_id}-again")
        ingest[2] += milliseconds(
            partial(locomo.ingest, client, copy, learn=False, wait=False)
        )
        wait_for(
            lambda: (
                b'work="embedding"} 0.0'
                in Client(hub.port, client.key, "/").get("metrics")
            ),
            "vectors",
            300,
        )
    total = sum(
        len(session)
        for conversation in conversations
        for session in conversation.sessions
    )
    report("recall@10", *map(statistics.mean, scores))
    report("search p50, ms", *map(statistics.median, times))
    ours, peers, by_keyword = (1000 * total / spent for spent in ingest)
    report("ingest, turns a second", ours, peers)
    report("  until found by keyword", by_keyword, peers)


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
            ours, theirs = restart(default_install), restart(peer)
        report("start to ready, s", ours[0], theirs[0])
        report("idle memory, MiB", ours[1], theirs[1])
        with fresh_hub(postgres=False, DATABASE_URL=new_database(postgres.url)) as hub:
            compare(hub, peer, locomo.load(given.data))


if __name__ == "__main__":
    main()
