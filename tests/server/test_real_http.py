"""HTTP as clients really send it, which Django's test client never does."""

import json

import pytest

from scripts.services import wait_for
from tests.clients import events, user
from tests.model_server import Answer, ModelServer


@pytest.fixture(scope="module")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def hub(new_module_hub, model_server):
    return new_module_hub(
        MEMORYHUB_MODEL="m",
        OPENAI_BASE_URL=model_server.url,
        MEMORYHUB_LOG_FORMAT="json",
    )


@pytest.fixture
def headers(remote):
    return {"Authorization": f"Bearer {remote.key}"}


def test_a_chunked_body_is_read(remote, headers):
    chunks = iter([b'{"message":', b' " Hi "}'])
    response = remote.client.post("/api/chat", content=chunks, headers=headers)
    assert remote.said(response.json()["session_id"])[0] == " Hi "


@pytest.mark.parametrize("session_id", ["a b%2F*", "ä:北京"])
def test_an_odd_id_survives_the_path(remote, session_id):
    remote.append(session_id, user(session_id))
    assert remote.said(session_id) == [session_id]


def test_too_large_a_body_is_refused(remote):
    eleven_megabytes = b" " * 11 * 2**20
    assert remote.error(413, "POST", "chat", eleven_megabytes)["code"] == "too_large"


def test_a_stream_arrives_whole(remote):
    response = remote.raw("POST", "chat", {"message": "Hi", "stream": True})
    last_event, _ = events(response.text)[-1]
    assert last_event == "done"


def test_metrics_count_requests_by_the_pattern_of_their_route(remote):
    for session_id in ("one", "two"):
        remote.error(404, "GET", f"sessions/{session_id}/messages")
    line = 'route="/api/v1/sessions/<str:session_id>/messages",status="404"} 2.0'
    wait_for(lambda: line in remote.raw("GET", "/metrics").text, "the count")


def test_metrics_want_a_key(remote):
    assert remote.client.get("/metrics").status_code == 401


def test_the_json_log_has_a_line_for_a_request_under_its_id(hub, remote):
    response = remote.raw("POST", "/api/chat", {"message": "Hi"})
    request_id = response.headers["X-Request-Id"]
    wait_for(lambda: request_id in hub.log.read_text(), "the line")
    lines = hub.log.read_text().splitlines()
    entries = [json.loads(line) for line in lines if line.startswith("{")]
    entry = next(entry for entry in entries if entry["request_id"] == request_id)
    assert entry["route"] == "/api/chat"


def test_a_hang_up_stops_the_model_and_the_turn_can_be_retried(
    remote, headers, model_server
):
    model_server.will(Answer("A long reply " * 200, delay=0.02), "Short")
    body = {"message": "Tell me", "session_id": "gone", "stream": True}
    with remote.client.stream("POST", "/api/chat", json=body, headers=headers) as reply:
        next(reply.iter_lines())
    wait_for(lambda: model_server.hang_ups, "the hang-up to reach the model")
    remote.chat("Tell me", None, session_id="gone")
    assert remote.said("gone") == ["Tell me", "Short"]
