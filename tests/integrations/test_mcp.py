"""The MCP tools, which are bound to one key and one user."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters

from memoryhub.integrations.mcp_server import build_server
from tests.clients import user


def call(api, tool, **arguments):
    """Calls a tool for Ann, with the key of `api`."""

    async def connect_and_call():
        async with Client(build_server(api.key, "ann")) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(connect_and_call())


def contents(rows):
    return [row["content"] for row in rows]


def error_of(result):
    assert result.is_error
    return result.content[0].text


@pytest.fixture
def bobs_memory(api):
    return api.remember("I keep wasps", "bob")


def test_the_command_offers_the_tools_on_standard_input_and_output(api, beside):
    command, *arguments = [*beside.program, "mcp", "--user-id", "ann"]
    environment = beside.environment | {"MEMORYHUB_API_KEY": api.key}
    server = StdioServerParameters(command=command, args=arguments, env=environment)

    async def list_and_remember():
        async with Client(server) as client:
            await client.call_tool("remember", {"content": "I keep bees"})
            return await client.list_tools()

    tools = asyncio.run(list_and_remember()).tools
    assert {tool.name for tool in tools} == {"remember", "recall", "forget", "history"}
    assert api.facts() == ["I keep bees"]


def test_recall_finds_only_the_users_own(api, bobs_memory):
    call(api, "remember", content="I keep bees")
    found = call(api, "recall", query="bees or wasps").structured_content
    assert contents(found["results"]) == ["I keep bees"]


def test_history_shows_only_the_users_own(api):
    api.append("bobs", user("Private"), user_id="bob")
    api.append("anns", user("Hello"))
    assert contents(call(api, "history").structured_content["messages"]) == ["Hello"]
    bobs = call(api, "history", session_id="bobs")
    assert bobs.structured_content == {"messages": []}


def test_forget_takes_a_memorys_words(api, bobs_memory):
    api.remember("I keep bees")
    call(api, "forget", memory="bees")
    assert api.facts() == []
    assert api.facts("bob") == ["I keep wasps"]


def test_forget_does_not_reach_another_users_memory(api, bobs_memory):
    assert "no such memory" in error_of(call(api, "forget", memory=bobs_memory["id"]))
    assert api.facts("bob") == ["I keep wasps"]


def test_a_password_is_not_remembered(api):
    result = call(api, "remember", content="My password is hunter2")
    assert "never kept" in error_of(result)
    assert api.facts() == []


def test_a_read_key_cannot_remember(api_for):
    reader = api_for("read")
    assert call(reader, "remember", content="x").is_error
    assert reader.facts() == []


def test_calls_count_toward_the_keys_limit(api_for):
    limited = api_for(rate_limit=1)
    # Three, since the minute may turn between two.
    assert any(call(limited, "history").is_error for _ in range(3))


def test_an_argument_that_a_tool_lacks_is_ignored(api):
    call(api, "remember", content="I keep bees", importance=3)
    assert api.facts() == ["I keep bees"]
