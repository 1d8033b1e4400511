"""Real processes are killed under concurrent writes.

Nothing that was acknowledged may be lost, doubled or reordered.
"""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle

import httpx
import pytest

from scripts import services
from scripts.services import wait_for
from tests.clients import Api, user
from tests.conftest import need
from tests.model_server import Answer, ModelServer
from tests.servers import Worker

WRITES_PER_FAULT = 3
IDLE_METRICS = (
    'memoryhub_waiting{work="embedding"} 0.0',
    'memoryhub_waiting{work="learning"} 0.0',
)


class Writer:
    """Sends numbered facts, retrying each under its key until it is acknowledged."""

    def __init__(self, number, key, hubs):
        self.name = f"writer{number}"
        self.apis = cycle([Api(key, hub.url) for hub in hubs])
        self.acknowledged = []
        self.statuses = set()

    def write(self, count):
        for _ in range(count):
            text = f"Remember {self.name} owns crate {len(self.acknowledged)}"
            wait_for(lambda text=text: self._is_answered(text), "an answer", 180)
            self.acknowledged.append(text)

    def _is_answered(self, text):
        path = f"sessions/{self.name}/messages"
        body = {"messages": [user(text)], "user_id": self.name}
        with suppress(httpx.TransportError):
            response = next(self.apis).raw("POST", path, body, Idempotency_Key=text)
            self.statuses.add(response.status_code)
            # A 500 fails the test later, so there is no use in retrying it.
            if response.status_code in (201, 500):
                return True
        time.sleep(0.2)
        return False


def total_acknowledged(writers):
    return sum(len(writer.acknowledged) for writer in writers)


@contextmanager
def amid_writes(writers):
    """Runs its block in the middle of a burst of writes, then waits for the rest."""
    under_way = total_acknowledged(writers) + len(writers) // 2
    with ThreadPoolExecutor(len(writers)) as pool:
        bursts = [pool.submit(writer.write, WRITES_PER_FAULT) for writer in writers]
        wait_for(lambda: total_acknowledged(writers) >= under_way, "writes", 120)
        yield
    for burst in bursts:
        burst.result()


def statuses_seen(writers):
    return set().union(*(writer.statuses for writer in writers))


def is_idle(api):
    metrics = api.raw("GET", "/metrics").text
    return all(line in metrics for line in IDLE_METRICS)


def assert_nothing_lost(api, writers):
    wait_for(lambda: is_idle(api), "background work", 180)
    for writer in writers:
        sent = writer.acknowledged
        stored = [(row["seq"], row["content"]) for row in api.transcript(writer.name)]
        assert stored == list(enumerate(sent, 1))

        assert [row["content"] for row in api.history(writer.name)] == sent[-8:]

        facts = [text.removeprefix("Remember ") for text in sent]
        assert sorted(api.facts(writer.name)) == sorted(facts)

        hits = api.post(
            "search", query="crate", user_id=writer.name, kinds=["message"], limit=1000
        )["results"]
        embedded = [hit["content"] for hit in hits if "similarity" in hit["signals"]]
        assert sorted(embedded) == sorted(sent)


@pytest.mark.sqlite
def test_twenty_writers_on_sqlite_through_two_kills(hub, remote):
    writers = [Writer(number, remote.key, [hub]) for number in range(20)]
    for _ in range(2):
        with amid_writes(writers):
            hub.kill()
            hub.start()
    assert statuses_seen(writers) == {201}
    assert "ERROR" not in hub.log.read_text()
    assert_nothing_lost(remote, writers)


class Cluster:
    """Two web processes and two workers, on one PostgreSQL and one Redis."""

    def __init__(self, new_hub, postgres, redis, model_url):
        self.stores = [redis, postgres]
        shared = {
            "DATABASE_URL": services.new_database(postgres.url),
            "REDIS_URL": redis.url,
            "MEMORYHUB_QUEUE": "redis",
            "AGENT_MEMORY_BACKEND": "redis",
            "MEMORYHUB_SECRET_KEY": "shared by all four",
            "OPENAI_BASE_URL": model_url,
            "MEMORYHUB_MODEL_TIMEOUT": "2",
        }
        workers = [new_hub(name=f"worker{n}", kind=Worker, **shared) for n in (1, 2)]
        self.webs = [new_hub("--no-jobs", name=f"web{n}", **shared) for n in (1, 2)]
        self.processes = [*self.webs, *workers]
        self.api = Api(self.webs[0].new_key(), self.webs[0].url)

    def writers(self, name_from):
        numbers = range(name_from, name_from + 6)
        return [Writer(number, self.api.key, self.webs) for number in numbers]


@pytest.fixture(scope="module")
def model_that_hangs():
    with ModelServer() as server:
        server.otherwise = Answer(gate=threading.Event())
        yield server


@pytest.fixture(scope="module")
def cluster(new_module_hub, model_that_hangs):
    need(services.redis_program(), "Redis")
    with services.Postgres() as postgres, services.Redis() as redis:
        cluster = Cluster(new_module_hub, postgres, redis, model_that_hangs.url)
        yield cluster
        for process in cluster.processes:
            process.stop()


@pytest.mark.postgres
def test_a_cluster_loses_nothing_when_each_process_is_killed(cluster):
    writers = cluster.writers(name_from=10)
    for process in cluster.processes:
        with amid_writes(writers):
            process.kill()
        process.start()
    assert statuses_seen(writers) <= {201, 503}
    assert_nothing_lost(cluster.api, writers)


@pytest.mark.postgres
def test_a_hung_model_times_out_and_the_message_is_kept(cluster):
    cluster.api.post("agents", name="hung", model="m", extractor="builtin")
    body = {"message": "Hi", "agent": "hung", "session_id": "hung"}
    writers = cluster.writers(name_from=20)
    with amid_writes(writers):
        error = cluster.api.error(502, "POST", "chat", body)
    assert error["code"] == "model_timeout"
    assert cluster.api.said("hung") == ["Hi"]
    assert_nothing_lost(cluster.api, writers)


@pytest.mark.postgres
def test_web_processes_share_a_rate_limit(cluster):
    done = cluster.webs[0].run("create_key", "limited", "--rate-limit", "3")
    apis = [Api(done.stdout.strip(), web.url) for web in cluster.webs]
    wait_for(lambda: time.time() % 60 < 55, "a whole minute's count")
    statuses = [api.raw("GET", "agents").status_code for api in apis * 2]
    assert statuses == [200, 200, 200, 429]


@pytest.mark.postgres
def test_a_cluster_loses_nothing_when_redis_and_postgres_restart(cluster):
    writers = cluster.writers(name_from=30)
    for store in cluster.stores:
        with amid_writes(writers):
            store.stop()
            time.sleep(1)
            store.start()
    assert statuses_seen(writers) <= {201, 503}
    assert_nothing_lost(cluster.api, writers)


def test_an_erasure_survives_a_kill_and_resumes(new_hub, tmp_path):
    hub = new_hub(start=False, migrated=True, MEMORYHUB_EMBEDDING_MODEL="none")
    conversations = []
    for number in range(4):
        messages = [user(f"Line {number} {line}") for line in range(1000)]
        conversations.append({"id": number, "messages": messages})
    (tmp_path / "file").write_text(json.dumps(conversations))
    hub.run("import_data", tmp_path / "file", "--user-id", "ann", "--no-learn")
    hub.start()
    api = Api(hub.new_key(), hub.url)

    erasure = f"erasures/{api.post('erasures', user_id='ann')['id']}"
    hub.kill()
    left = json.loads(hub.run("erase_user", "ann", "--dry-run").stdout)
    assert left["counts"]["messages"] > 0

    hub.start()
    wait_for(lambda: api.get(erasure)["status"] == "complete", "the erasure", 120)
    assert api.get(erasure)["counts"]["messages"] == 4000
    assert api.all("sessions") == api.all("users") == []


def test_an_erasure_by_command_waits_for_the_process_that_holds_the_history(new_hub):
    hub = new_hub(AGENT_MEMORY_BACKEND="memory")
    api = Api(hub.new_key(), hub.url)
    api.chat("I keep bees")
    with services.frozen(hub):
        done = hub.run("erase_user", "ann", "--yes", check=False)
    assert done.returncode == 1
    assert json.loads(done.stdout)["status"] == "running"
    assert "still holds a history in its memory" in done.stderr
    wait_for(
        lambda: api.all("erasures")[0]["status"] == "complete", "the server to let go"
    )
