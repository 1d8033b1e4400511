"""Real processes are killed under concurrent writes.

Nothing that was acknowledged may be lost, doubled or reordered.
"""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

import httpx
import pytest

from scripts import services
from scripts.services import wait_for
from tests.clients import Api, user
from tests.conftest import need
from tests.model_server import Answer


class Writer:
    """Sends numbered facts, retrying each under its key until it is acknowledged."""

    def __init__(self, number, key, hubs):
        self.name, self.apis = f"writer{number}", [Api(key, hub.url) for hub in hubs]
        self.acknowledged, self.statuses = [], set()

    def run(self, stop):
        while not stop.is_set():
            text = f"Remember {self.name} owns crate {len(self.acknowledged)}"
            for attempt in count(len(self.acknowledged)):
                with suppress(httpx.TransportError):
                    body = {"messages": [user(text)], "user_id": self.name}
                    response = self.apis[attempt % len(self.apis)].raw(
                        "POST",
                        f"sessions/{self.name}/messages",
                        body,
                        Idempotency_Key=text,
                    )
                    self.statuses.add(response.status_code)
                    if response.status_code in (201, 500):
                        break
                time.sleep(0.1)
            self.acknowledged.append(text)
            time.sleep(0.3)


@contextmanager
def writing(key, hubs, number):
    writers, stop = [Writer(n, key, hubs) for n in range(number)], threading.Event()

    def let_each_write():
        before = [len(writer.acknowledged) for writer in writers]
        wait_for(
            lambda: all(
                len(w.acknowledged) > n for w, n in zip(writers, before, strict=True)
            ),
            "progress",
            120,
        )

    with ThreadPoolExecutor(number) as pool:
        running = [pool.submit(writer.run, stop) for writer in writers]
        try:
            let_each_write()
            yield writers, let_each_write
        finally:
            stop.set()
    for future in running:
        future.result()


def assert_nothing_lost(api, writers):
    idle = (
        'memoryhub_waiting{work="embedding"} 0.0',
        'memoryhub_waiting{work="learning"} 0.0',
    )
    wait_for(
        lambda: all(line in api.raw("GET", "/metrics").text for line in idle),
        "background work",
        180,
    )
    for writer in writers:
        assert [
            (row["seq"], row["content"]) for row in api.transcript(writer.name)
        ] == list(enumerate(writer.acknowledged, 1))
        assert [
            row["content"] for row in api.history(writer.name)
        ] == writer.acknowledged[-8:]
        assert sorted(api.facts(writer.name)) == sorted(
            text.removeprefix("Remember ") for text in writer.acknowledged
        )
        hits = api.post(
            "search", query="crate", user_id=writer.name, kinds=["message"], limit=1000
        )["results"]
        assert sorted(
            hit["content"] for hit in hits if "similarity" in hit["signals"]
        ) == sorted(writer.acknowledged)


@pytest.mark.sqlite
def test_twenty_writers_on_sqlite_through_two_kills(hub, remote):
    with writing(remote.key, [hub], 20) as (writers, let_each_write):
        for _ in range(2):
            hub.kill()
            hub.start()
            let_each_write()
    assert set().union(*(writer.statuses for writer in writers)) == {201}
    assert "ERROR" not in hub.log.read_text()
    assert_nothing_lost(remote, writers)


@pytest.mark.postgres
def test_two_web_processes_and_two_workers_through_every_fault(new_hub, model_server):
    need(services.redis_program(), "Redis")
    with services.Postgres() as postgres, services.Redis() as redis:
        shared = {
            "DATABASE_URL": services.new_database(postgres.url),
            "REDIS_URL": redis.url,
            "MEMORYHUB_QUEUE": "redis",
            "AGENT_MEMORY_BACKEND": "redis",
            "MEMORYHUB_SECRET_KEY": "shared by all four",
            "OPENAI_BASE_URL": model_server.url,
            "MEMORYHUB_MODEL_TIMEOUT": "2",
        }
        workers = [
            new_hub(name=f"worker{n}", kind=services.Worker, **shared) for n in range(2)
        ]
        webs = [new_hub("--no-jobs", name=f"web{n}", **shared) for n in range(2)]
        api = Api(webs[0].new_key(), webs[0].url)
        with writing(api.key, webs, 6) as (writers, let_each_write):
            for process in (*webs, *workers):
                process.kill()
                let_each_write()
                process.start()
            for store in (redis, postgres):
                store.stop()
                time.sleep(1)
                store.start()
                let_each_write()
            model_server.otherwise = Answer(gate=threading.Event())
            api.post("agents", name="hung", model="m", extractor="builtin")
            assert (
                api.error(
                    502,
                    "POST",
                    "chat",
                    {"message": "Hi", "agent": "hung", "session_id": "hung"},
                )["code"]
                == "model_timeout"
            )
        assert set().union(*(writer.statuses for writer in writers)) <= {201, 503}
        assert api.said("hung") == ["Hi"]
        assert_nothing_lost(api, writers)
        limited = (
            webs[0].run("create_key", "limited", "--rate-limit", "3").stdout.strip()
        )
        wait_for(lambda: time.time() % 60 < 55, "a whole minute's count")
        statuses = [
            Api(limited, web.url).raw("GET", "agents").status_code for web in webs * 2
        ]
        assert statuses == [200, 200, 200, 429]
        for process in (*webs, *workers):
            process.stop()


def test_an_erasure_survives_a_kill_and_resumes(hub, remote, tmp_path):
    (tmp_path / "file").write_text(
        json.dumps(
            [
                {"id": n, "messages": [user(f"Line {n} {m}") for m in range(1000)]}
                for n in range(8)
            ]
        )
    )
    hub.run("import_data", tmp_path / "file", "--user-id", "ann", "--no-learn")
    erasure = remote.post("erasures", user_id="ann")
    hub.kill()
    assert (
        json.loads(hub.run("erase_user", "ann", "--dry-run").stdout)["counts"][
            "messages"
        ]
        > 0
    )
    hub.start()
    wait_for(
        lambda: remote.get(f"erasures/{erasure['id']}")["status"] == "complete",
        "the erasure",
        120,
    )
    assert remote.get(f"erasures/{erasure['id']}")["counts"]["messages"] == 8000
    assert remote.all("sessions") == remote.all("users") == []


def test_an_erasure_by_command_waits_for_the_process_that_holds_the_history(new_hub):
    hub = new_hub(AGENT_MEMORY_BACKEND="memory")
    api = Api(hub.new_key(), hub.url)
    api.chat("I keep bees")
    with services.frozen(hub):
        done = hub.run("erase_user", "ann", "--yes", check=False)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "running")
    assert "still holds a history in its memory" in done.stderr
    wait_for(
        lambda: api.all("erasures")[0]["status"] == "complete", "the server to let go"
    )
