"""MCP over HTTP. The tools themselves are tried in test_mcp.py."""

import asyncio
import subprocess
import sys

import pytest

from scripts.services import ROOT
from tests.clients import Api, user

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def post(api, body, **headers):
    return api.raw("POST", "/mcp", body, Accept="application/json", **headers)


def call(api, tool, arguments, **headers):
    params = {"name": tool, "arguments": arguments}
    body = PING | {"method": "tools/call", "params": params}
    return post(api, body, **headers).json()["result"]


def token_for(api, user_id, **fields):
    return Api(api.post("tokens", user_id=user_id, **fields)["token"])


@pytest.mark.sqlite
def test_current_and_2025_clients_share_a_users_memory(remote):
    import openai
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    headers = {"Authorization": f"Bearer {remote.key}", "x-user-id": "ann"}

    async def use(mode, tool, arguments):
        async with openai.DefaultAsyncHttpxClient(headers=headers) as http:
            transport = streamable_http_client(f"{remote.url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                tools = (await client.list_tools()).tools
                assert {tool.annotations.open_world_hint for tool in tools} == {False}
                result = await client.call_tool(tool, arguments)
                return client.protocol_version, result.structured_content

    version, _ = asyncio.run(use("legacy", "remember", {"content": "I keep bees"}))
    assert version.startswith("2025")
    version, found = asyncio.run(use("auto", "recall", {"query": "bees"}))
    assert (version, found["results"][0]["content"]) == ("2026-07-28", "I keep bees")


def test_an_answer_is_json_with_no_session_id(api):
    response = post(api, PING)
    assert response.json() == {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert "mcp-session-id" not in response.headers


def test_get_is_not_allowed(api):
    response = api.raw("GET", "/mcp")
    assert (response.status_code, response["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://testserver", 200), ("https://app.test", 200), ("https://x.test", 403)],
)
def test_a_foreign_origin_is_refused(api, settings, origin, status):
    settings.CORS_ALLOWED_ORIGINS = ["https://app.test"]
    assert post(api, PING, Origin=origin).status_code == status


@pytest.mark.parametrize("body", [b"{no", b"[]", b"", PING | {"method": "nothing"}])
def test_unknown_input_gets_a_json_rpc_error(api, body):
    assert post(api, body).json()["error"]["code"] < 0


def test_a_wrong_key_gets_one_too(project):
    response = post(Api("mh_unknown"), PING)
    assert (response.status_code, response.json()["jsonrpc"]) == (401, "2.0")


def test_a_key_must_name_its_user(api):
    result = call(api, "remember", {"content": "I keep bees"})
    assert "x-user-id" in result["content"][0]["text"]
    assert api.all("memories") == []


def test_a_read_key_only_reads(api, api_for):
    api.remember("I keep bees")
    reader = api_for("read")
    assert call(reader, "forget", {"memory": "bees"}, X_User_Id="ann")["isError"]
    assert not call(reader, "recall", {"query": "bees"}, X_User_Id="ann")["isError"]


def test_requests_count_toward_the_keys_limit(api_for):
    limited = api_for(rate_limit=1)
    # Three, since the minute may turn between two.
    assert 429 in [post(limited, PING).status_code for _ in range(3)]


def test_a_token_names_its_own_user_and_no_other(api):
    token = token_for(api, "ann")
    call(token, "remember", {"content": "I keep bees"})
    assert api.facts() == ["I keep bees"]
    assert post(token, PING, X_User_Id="bob").status_code == 403
    call(token, "forget", {"memory": "bees"})
    assert api.facts() == []


def test_a_token_sees_nothing_shared_or_private_to_another_agent(api):
    api.post("agents", name="doctor", private_memory=True)
    api.append("visit", user("I keep bees"), agent="doctor")
    api.remember("Staff get bees at half price", user_id=None)
    token = token_for(api, "ann")
    found = call(token, "recall", {"query": "bees"})
    assert found["structuredContent"] == {"results": []}
    assert call(token, "history", {})["structuredContent"] == {"messages": []}
    assert call(token, "forget", {"memory": "bees"})["isError"]


@pytest.mark.slow
@pytest.mark.sqlite
def test_start_up_does_not_load_the_package():
    script = (
        "import django, sys; django.setup(); import memoryhub.server.urls; "
        "assert 'mcp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_an_unknown_argument_is_named_and_stores_nothing(api):
    arguments = {"content": "I keep bees", "user_id": "bob"}
    result = call(token_for(api, "ann"), "remember", arguments)
    assert result["isError"]
    assert "Unknown argument user_id" in result["content"][0]["text"]
    assert api.facts() == []
