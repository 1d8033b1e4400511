"""`MemoryHubSession` and `Client`, against one real server.

The SDK is imported by the tests that use it, because that takes seconds.
"""

import asyncio
import json
import threading
from uuid import uuid4

import pytest

from memoryhub import Client, MemoryHubSession, errors
from memoryhub.dashboard.shared import snippets
from tests.clients import Api, assistant, user
from tests.model_server import Answer
from tests.photos import input_image, photo

REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}


def call(call_id):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"}


def result(call_id):
    return {"type": "function_call_output", "call_id": call_id, "output": "42"}


LOOP = [user("Hi"), REASONING, call("a"), call("b"), result("a"), result("b")]


@pytest.fixture(scope="module")
def server(new_module_hub, scripted):
    hub = new_module_hub(MEMORYHUB_MODEL="scripted", OPENAI_BASE_URL=scripted.url)
    api = Api(hub.new_key(), hub.url)
    api.patch("agents/assistant", extractor="builtin")
    return api


def session_on(server, session_id, user_id):
    return MemoryHubSession(
        session_id, user_id=user_id, base_url=server.url, api_key=server.key
    )


@pytest.fixture
def session(server):
    return session_on(server, uuid4().hex, uuid4().hex)


def items_of(session, limit=None):
    return asyncio.run(session.get_items(limit))


def test_items_come_back_as_they_were_given(session):
    items = [{"role": "system", "content": "Be brief"}, *LOOP, assistant("Done")]
    asyncio.run(session.add_items(items))
    assert items_of(session) == items


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(0, []), (2, []), (3, [call("b"), result("b")]), (4, LOOP[2:]), (9, LOOP)],
)
def test_a_limit_leaves_no_result_without_its_call(session, limit, expected):
    asyncio.run(session.add_items(LOOP))
    assert items_of(session, limit) == expected


def test_the_settings_limit_holds_unless_another_is_given(session):
    session.session_settings = {"limit": 1}
    asyncio.run(session.add_items([user("One"), user("Two")]))
    assert items_of(session) == [user("Two")]
    assert len(items_of(session, 2)) == 2


def test_pop_takes_one_item_of_a_message_that_has_several(server, session):
    function = {"name": "f", "arguments": "{}"}
    both = [{"id": name, "type": "function", "function": function} for name in "ab"]
    server.append(
        session.session_id, assistant("Wait", tool_calls=both), user_id=session.user_id
    )
    left = [assistant("Wait"), call("a"), call("b")]
    while left:
        assert items_of(session) == left
        assert asyncio.run(session.pop_item()) == left.pop()
    assert asyncio.run(session.pop_item()) is None


def test_another_user_can_neither_clear_nor_pop(server, session):
    asyncio.run(session.add_items([user("Hi")]))
    stranger = session_on(server, session.session_id, "stranger")
    for method in (stranger.clear_session, stranger.pop_item, stranger.get_items):
        with pytest.raises(errors.Conflict):
            asyncio.run(method())
    assert items_of(session) == [user("Hi")]


def weather(city: str) -> str:
    return f"Dry in {city}"


def run_agent(session, said, *, url, key, protocol="chat", stream=False, **options):
    import agents
    import openai

    models = {
        "chat": agents.OpenAIChatCompletionsModel,
        "responses": agents.OpenAIResponsesModel,
    }
    config = agents.RunConfig(tracing_disabled=True)
    headers = {"x-user-id": session.user_id}

    async def run():
        async with openai.AsyncOpenAI(
            base_url=url, api_key=key, default_headers=headers
        ) as client:
            agent = agents.Agent(
                name="A",
                model=models[protocol]("assistant", client),
                tools=[agents.function_tool(weather)],
                **{"instructions": "Be brief"} | options,
            )
            arguments = {"session": session, "run_config": config}
            if not stream:
                return await agents.Runner.run(agent, said, **arguments)
            streamed = agents.Runner.run_streamed(agent, said, **arguments)
            async for _ in streamed.stream_events():
                pass
            return streamed

    return asyncio.run(run())


@pytest.fixture(params=["chat", "responses"])
def ask(request, server, session):
    """Runs an agent whose model is the server's own /v1."""
    ours = {"url": f"{server.url}/v1", "key": server.key, "protocol": request.param}
    return lambda said, **options: run_agent(session, said, **ours, **options)


def spoken(server, session):
    """The roles in the user's one session, also of any turn that was replaced."""
    (only,) = server.all(f"sessions?user_id={session.user_id}")
    roles = [message["role"] for message in server.transcript(only["session_id"])]
    return [role for role in roles if role != "system"]


@pytest.mark.sqlite
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_with_our_model_no_turn_is_doubled(server, scripted, session, ask, stream):
    function = {"name": "weather", "arguments": '{"city": "Oslo"}'}
    two_calls = [
        {"id": name, "type": "function", "function": function} for name in "ab"
    ]
    scripted.will(Answer("Let me look", two_calls), "OK", "OK")
    ask("Weather?", stream=stream)
    last = ask("Weather?", stream=stream)
    assert items_of(session) == last.to_input_list()
    loop = ["user", "assistant", "tool", "tool", "assistant"]
    assert spoken(server, session) == [*loop, "user", "assistant"]


@pytest.mark.sqlite
def test_nor_after_a_photo_a_pop_or_a_clear(server, scripted, session, ask):
    scripted.will("A cat", "A dog", "Hello")
    look = {"type": "input_text", "text": "What is it?"}
    ask([user([look, input_image(photo(900_000))])])
    asyncio.run(session.pop_item())
    ask("Look again")
    asyncio.run(session.clear_session())
    ask("Hi")
    assert spoken(server, session) == ["user", "user", "assistant", "user", "assistant"]


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_instructions_bring_memory_to_another_model(server, scripted, session, stream):
    earlier = session_on(server, uuid4().hex, session.user_id)
    server.append(earlier.session_id, user("I live in Oslo"), user_id=session.user_id)
    scripted.will("In Oslo")
    own = {"url": scripted.url, "key": "x", "stream": stream}
    instructions = session.instructions("Be brief")
    run_agent(session, "Where do I live?", instructions=instructions, **own)
    assert "I live in Oslo" in scripted.prompt[0]["content"]
    assert scripted.prompt[0]["content"].endswith("Be brief")
    assert server.transcript(session.session_id)[-1]["context_id"]


def test_a_client_goes_from_a_fact_to_its_erasure(server, scripted):
    client = Client(server.url, server.key, user_id=uuid4().hex)
    client.append(uuid4().hex, user("I live in Oslo"), wait=True)
    client.remember("Keeps bees")
    assert client.search("bees")[0]["content"] == "Keeps bees"
    assert "Oslo" in str(client.context(query="Where do I live?")["messages"])
    scripted.will("In Oslo")
    reply = client.chat("Where do I live?")
    assert client.feedback(reply["message_id"], "good")["rating"] == "good"
    assert client.erase(client.user_id)["counts"]["feedback"] == 1
    with pytest.raises(errors.Gone):
        client.chat("Hi", session_id=reply["session_id"])


@pytest.fixture
def programs(server, settings, rf):
    settings.MEMORYHUB_URL = server.url
    return snippets.for_clients(rf.get("/"), server.key)


@pytest.mark.parametrize(
    "name", ["MemoryHub for Python", "OpenAI Agents SDK, with a session"]
)
def test_the_python_snippets_of_settings_work(programs, scripted, name, capsys):
    scripted.will("Hello, Alice")
    # In a thread, whose event loop ends with it.
    thread = threading.Thread(target=exec, args=(programs[name], {}))
    thread.start()
    thread.join()
    assert "Hello, Alice" in capsys.readouterr().out


def test_the_mcp_snippet_of_settings_works(server, programs):
    entry = json.loads(programs["MCP"])["mcpServers"]["memoryhub"]
    params = {"name": "history", "arguments": {}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    answer = server.client.post(entry["url"], json=body, headers=entry["headers"])
    assert not answer.json()["result"]["isError"]


def test_an_object_that_is_no_item_is_refused(api):
    items = [{"role": "user", "content": "Hello"}, {"text": "Hello"}]
    error = api.error(400, "POST", "sessions/s/items", {"items": items})
    assert error["field"] == "items"
    assert api.all("sessions") == []
