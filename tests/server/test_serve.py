import json
import socket
import stat
import threading

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
)

from scripts.services import Hub, free_port, postgres_folder, wait_for
from tests.clients import Api, events, user
from tests.model_server import Answer


def test_a_first_start_and_a_clean_stop(new_hub):
    hub = new_hub(migrated=False, kind=Hub)
    log = hub.log.read_text()
    assert all(
        text in log
        for text in (hub.url, f"{hub.url}/welcome/", str(hub.home), "no language model")
    )
    assert httpx.get(f"{hub.url}/readyz").json() == {
        "status": "ready",
        "parts": {"database": "ready", "embedding_model": "ready"},
    }
    assert not any(
        stat.S_IMODE(path.stat().st_mode) & 0o077
        for path in [hub.home, *hub.home.iterdir()]
    )
    assert "DEBUG" not in httpx.get(f"{hub.url}/nothing").text
    assert (
        "MEMORYHUB_ALLOWED_HOSTS"
        in httpx.get(hub.url, headers={"Host": "example.com"}).text
    )
    assert (
        "Choose another with --port"
        in hub.run("serve", "--port", hub.port, check=False).stderr
    )
    assert hub.run("login_link").stdout.startswith(f"{hub.url}/welcome/")
    assert "No changes" in hub.run("makemigrations", "--check", "--dry-run").stdout
    assert hub.stop() == 0


@pytest.mark.sqlite
def test_with_no_network_it_searches_by_keyword_and_catches_up_later(new_hub, tmp_path):
    hub = new_hub(kind=Hub, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    api = Api(hub.new_key(), hub.url)
    api.chat("My puppy is called Rex")
    answer = api.chat("What is my puppy called?")
    assert "Rex" in answer["reply"]
    assert "keywords only" in answer["warnings"][0]
    assert "keywords only" in hub.log.read_text()
    hub.stop()
    for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE"):
        del hub.environment[name]
    hub.start()
    wait_for(lambda: api.search("dog", kinds=["message"]), "the vectors")


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("AGENT_MEMORY_BACKEND", "reddis", "database, redis, memory"),
        ("AGENT_MEMORY_BACKEND", "json.JSONDecoder", "lacks the methods"),
        ("AGENT_MEMORY_WINDOW", "0", "1 or more"),
        ("DATABASE_URL", "mysql://root:hunter2@localhost/db", "postgres://"),
        (
            "DATABASE_URL",
            f"postgres://me:hunter2@127.0.0.1:{free_port()}/db",
            "can't be reached",
        ),
    ],
    ids=range(5),
)
def test_a_bad_setting_stops_start_up_and_says_what_is_allowed(
    new_hub, name, value, allowed
):
    done = new_hub(start=False, **{name: value}).run("create_key", "x", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert name in done.stderr
    assert allowed in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


def test_another_secret_is_refused_and_tls_settings_pass_the_deploy_check(new_hub):
    hub = new_hub(start=False, MEMORYHUB_URL="https://memory.example.com")
    hub.new_key()
    assert "no issues" in hub.run("check", "--deploy", "--fail-level", "WARNING").stdout
    hub.environment["MEMORYHUB_SECRET_KEY"] = "another"
    assert "doesn't match" in hub.run("create_key", "x", check=False).stderr


def test_the_memory_backend_is_volatile_and_wants_one_web_process(new_hub):
    hub = new_hub(AGENT_MEMORY_BACKEND="memory")
    api = Api(hub.new_key(), hub.url)
    api.chat("Hello", session_id="s")
    assert len(api.history("s")) == 2
    assert (
        "one web process" in hub.run("serve", "--port", free_port(), check=False).stderr
    )
    hub.kill()
    hub.start()
    assert (api.history("s"), len(api.said("s"))) == ([], 2)


def test_http_as_clients_really_send_it(new_hub, model_server):
    hub = new_hub(
        MEMORYHUB_MODEL="m",
        OPENAI_BASE_URL=model_server.url,
        MEMORYHUB_LOG_FORMAT="json",
    )
    api = Api(hub.new_key(), hub.url)
    headers = {"Authorization": f"Bearer {api.key}"}
    chunked = api.client.post(
        "/api/chat", content=iter([b'{"message":', b' " Hi "}']), headers=headers
    )
    assert api.said(chunked.json()["session_id"])[0] == " Hi "
    for session_id in ("a b%2F*", "ä:北京"):
        api.append(session_id, user(session_id))
        assert api.said(session_id) == [session_id]
    assert api.error(413, "POST", "chat", b" " * 11 * 2**20)["code"] == "too_large"
    assert (
        events(api.raw("POST", "chat", {"message": "Hi", "stream": True}).text)[-1][0]
        == "done"
    )
    metrics = api.raw("GET", "/metrics").text
    assert (
        'route="/api/v1/sessions/<str:session_id>/messages",status="201"} 2.0'
        in metrics
    )
    assert httpx.get(f"{hub.url}/metrics").status_code == 401
    lines = [
        json.loads(line)
        for line in hub.log.read_text().splitlines()
        if line.startswith("{")
    ]
    assert (
        next(
            line
            for line in lines
            if line["request_id"] == chunked.headers["X-Request-Id"]
        )["route"]
        == "/api/chat"
    )

    model_server.will(Answer("A long reply " * 200, delay=0.02), "Short")
    body = {"message": "Tell me", "session_id": "gone", "stream": True}
    with api.client.stream("POST", "/api/chat", json=body, headers=headers) as response:
        next(response.iter_lines())
    wait_for(lambda: model_server.hang_ups, "the hang-up to reach the model")
    api.chat("Tell me", None, session_id="gone")
    assert api.said("gone") == ["Tell me", "Short"]


@pytest.mark.sqlite
def test_sigterm_does_not_wait_for_a_stream_and_no_child_outlives_its_parent(
    new_hub, model_server
):
    hub = new_hub(MEMORYHUB_MODEL="m", OPENAI_BASE_URL=model_server.url)
    model_server.otherwise = Answer("Never ends", gate=threading.Event())
    headers = {"Authorization": f"Bearer {hub.new_key()}"}
    with httpx.stream(
        "POST",
        f"{hub.url}/api/chat",
        json={"message": "Hi", "stream": True},
        headers=headers,
    ):
        assert hub.stop() is not None
    hub.start()
    hub.process.kill()
    wait_for(
        lambda: socket.socket().connect_ex(("127.0.0.1", hub.port)), "the port to close"
    )


def test_a_backup_restores_into_an_empty_install(hub, remote, new_hub, tmp_path):
    remote.chat("My name is Alice", session_id="s")
    copy = new_hub(name="copy", start=False)
    for one in (hub, copy):
        one.environment["PATH"] = f"{postgres_folder()}:{one.environment['PATH']}"
    hub.run("backup", tmp_path / "backup.tar")
    assert (
        "not empty" in hub.run("restore", tmp_path / "backup.tar", check=False).stderr
    )
    copy.run("restore", tmp_path / "backup.tar")
    copy.start()
    restored = Api(remote.key, copy.url)
    assert restored.transcript("s") == remote.transcript("s")
    assert "Alice" in restored.chat("What's my name?")["reply"]


def test_generated_requests_meet_no_500_and_no_breach_of_the_schema(hub, remote):
    remote.chat("My name is Alice", "0", session_id="0")
    schema = schemathesis.openapi.from_url(f"{hub.url}/api/schema?format=json")
    checks = [not_a_server_error, response_schema_conformance, content_type_conformance]
    for result in schema.get_all_operations():
        strategies = (
            result.ok().as_strategy(generation_mode=mode)
            for mode in schemathesis.GenerationMode
        )
        for strategy in strategies:

            @settings(
                max_examples=12,
                suppress_health_check=list(HealthCheck),
                phases=[Phase.generate],
            )
            @given(strategy)
            def holds(case):
                case.headers = {"Authorization": f"Bearer {remote.key}"}
                case.call_and_validate(checks=checks)

            holds()
