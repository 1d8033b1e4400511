"""Sends what /api/docs fills in."""

import pytest

from memoryhub.webhooks import addresses
from tests.clients import content_of, user

# Methods and paths whose bodies need an id or a user from an earlier request.
NEED_A_RECORD = {
    ("patch", "/api/v1/messages/{message_id}"),
    ("post", "/api/v1/messages/{message_id}/redact"),
    ("patch", "/api/v1/memories/{memory_id}"),
    ("post", "/api/v1/erasures"),
    ("post", "/api/v1/feedback"),
    ("patch", "/api/v1/sessions/{session_id}"),
}


@pytest.fixture
def operations(api):
    paths = api.get("/api/schema?format=json")["paths"]
    return {
        (method, path): operation
        for path, methods in paths.items()
        for method, operation in methods.items()
    }


def try_out(api, method, path, operation, **ids):
    for parameter in operation.get("parameters", []):
        if "example" in parameter:
            ids[parameter["name"]] = parameter["example"]
    body = None
    if "requestBody" in operation:
        examples = operation["requestBody"]["content"]["application/json"]["examples"]
        body = examples["Example"]["value"]
    response = api.raw(method.upper(), path.format(**ids), body)
    assert response.status_code < 300, (method, path, content_of(response))


def test_each_example_works_in_an_empty_project(api_for, operations, monkeypatch):
    # No test asks a name server about the example's webhook.
    monkeypatch.setattr(addresses, "look_up", lambda name: [])
    for number, ((method, path), operation) in enumerate(operations.items()):
        is_filled_in = "requestBody" in operation or (
            method == "get" and ("{" not in path or "{name}" in path)
        )
        if is_filled_in and (method, path) not in NEED_A_RECORD:
            try_out(api_for(project=f"empty{number}"), method, path, operation)


@pytest.mark.parametrize(("method", "path"), sorted(NEED_A_RECORD))
def test_the_others_work_on_what_earlier_requests_made(api, operations, method, path):
    try_out(api, "post", "/api/v1/chat", operations["post", "/api/v1/chat"])
    (memory,) = api.memories("alice")
    ids = {"memory_id": memory["id"], "message_id": memory["sources"][0]["message_id"]}
    ids["session_id"] = "s1"
    api.append("s1", user("Hi"), user_id="alice", wait=False)
    try_out(api, method, path, operations[method, path], **ids)
