import asyncio

import agents
import openai
import pytest

from memoryhub import MemoryHubSession
from scripts.services import wait_for
from tests.clients import Api, user
from tests.model_server import Answer, calls


def client_of(hub, key):
    return openai.OpenAI(base_url=f"{hub.url}/v1", api_key=key, max_retries=0)


def test_changing_the_base_url_gives_an_app_memory_and_a_transcript(hub, remote):
    client = client_of(hub, remote.key)

    def ask(messages, who="ann", **options):
        return client.chat.completions.create(
            model="assistant", messages=messages, user=who, **options
        )

    said = [{"role": "system", "content": "Be brief"}]
    for text in ("My name is Alice", "yes", "yes"):
        said.append(user(text))
        answer = ask(said)
        said.append(answer.choices[0].message)
    (session,) = remote.all("sessions")
    assert session["message_count"] == 7
    assert (
        answer.usage.total_tokens
        == answer.usage.prompt_tokens + answer.usage.completion_tokens
        > 0
    )
    ask(said[:-1])
    ask([*said[:-2], user("no")])
    live = [
        row["content"]
        for row in remote.transcript(session["session_id"])
        if not row.get("replaced")
    ]
    assert (len(remote.all("sessions")), len(live), live[-2]) == (1, 7, "no")

    chunks = list(
        ask(
            [user("What's my name?")],
            stream=True,
            stream_options={"include_usage": True},
        )
    )
    assert "Alice" in "".join(
        chunk.choices[0].delta.content or "" for chunk in chunks[:-1]
    )
    assert (
        chunks[-2].choices[0].finish_reason,
        chunks[-1].choices,
        bool(chunks[-1].usage),
    ) == (
        "stop",
        [],
        True,
    )
    assert (
        "Alice" not in ask([user("What's my name?")], "bob").choices[0].message.content
    )
    ask(
        [user("Hi")],
        openai.omit,
        extra_headers={
            "x-user-id": "cy",
            "x-session-id": "named",
            "Cookie": "memoryhub-session=no",
        },
    )
    assert remote.get("sessions/named")["user_id"] == "cy"
    assert [model.id for model in client.models.list()] == ["assistant"]
    with pytest.raises(openai.NotFoundError, match="connect a provider"):
        client.chat.completions.create(model="gpt-4.1", messages=[user("Hi")])
    with pytest.raises(openai.AuthenticationError):
        client_of(hub, "wrong").models.list()
    with pytest.raises(openai.BadRequestError) as refused:
        ask([])
    assert refused.value.param == "messages"


def test_another_name_goes_to_the_provider_with_the_callers_settings_and_tools(
    new_hub, model_server
):
    hub = new_hub(MEMORYHUB_MODEL="default-model", OPENAI_BASE_URL=model_server.url)
    api = Api(hub.new_key(), hub.url)
    api.remember("I live in Oslo")
    completions = client_of(hub, api.key).chat.completions
    tools = [
        {
            "type": "function",
            "function": {
                "name": "weather",
                "parameters": {"type": "object", "properties": {}},
            },
        }
    ]
    options = {
        "model": "other-model",
        "user": "ann",
        "tools": tools,
        "temperature": 0.1,
        "max_tokens": 50,
    }
    said = [
        {"role": "system", "content": "Be brief"},
        user("What is the weather where I live?"),
    ]
    model_server.will(calls("weather", city="Oslo"), "Cold")
    with completions.stream(messages=said, **options) as stream:
        choice = stream.get_final_completion().choices[0]
    sent = model_server.requests[0]
    assert (
        sent["model"],
        sent["temperature"],
        sent["max_tokens"],
        sent["tools"][0],
    ) == (
        "other-model",
        0.1,
        50,
        tools[0],
    )
    assert "I live in Oslo" in sent["messages"][0]["content"]
    assert sent["messages"][1:] == said
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.arguments) == (
        "tool_calls",
        '{"city": "Oslo"}',
    )
    answer = completions.create(
        messages=[
            *said,
            choice.message,
            {"role": "tool", "tool_call_id": call.id, "content": "-5"},
        ],
        **options,
    )
    assert (answer.choices[0].message.content, answer.usage.total_tokens) == (
        "Cold",
        18,
    )
    (session,) = api.all("sessions")
    assert [row["role"] for row in api.transcript(session["session_id"])] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
    ]

    for stream in (False, True):
        model_server.will(Answer("Slow down", status=429))
        with pytest.raises(openai.RateLimitError):
            completions.create(messages=[user("Again")], stream=stream, **options)
    model_server.will(Answer("Half a reply", cut_short=True))
    with pytest.raises(openai.APIError, match="cut short"):
        list(completions.create(messages=[user("Again")], stream=True, **options))
    assert api.said(api.all("sessions")[0]["session_id"]) == ["Again"]
    assert len(api.all("sessions")) == 2


def test_the_agents_sdk_runner_keeps_its_session_here(hub, remote, model_server):
    @agents.function_tool
    def weather(city: str) -> str:
        return f"Cold in {city}"

    def session():
        return MemoryHubSession(
            "a b", user_id="ann", base_url=hub.url, api_key=remote.key
        )

    async def converse():
        model = agents.OpenAIChatCompletionsModel(
            "m", openai.AsyncOpenAI(base_url=model_server.url, api_key="none")
        )
        agent, config = (
            agents.Agent(name="A", model=model, tools=[weather]),
            agents.RunConfig(tracing_disabled=True),
        )
        model_server.will(calls("weather", city="Oslo"), "It is cold", "Oslo")
        first = await agents.Runner.run(
            agent, "I live in Oslo. Weather?", session=session(), run_config=config
        )
        assert await session().get_items() == first.to_input_list()
        await agents.Runner.run(
            agent, "Where do I live?", session=session(), run_config=config
        )
        assert [message["role"] for message in model_server.prompt] == [
            "user",
            "assistant",
            "tool",
            "assistant",
            "user",
        ]
        assert (await session().pop_item())["role"] == "assistant"
        assert await session().get_items(1) == [user("Where do I live?")]
        await session().clear_session()
        assert (await session().get_items(), await session().pop_item()) == ([], None)

    asyncio.run(converse())
    assert remote.said("a b")[2] == "Cold in Oslo"
    wait_for(lambda: remote.facts() == ["I live in Oslo"], "learning")
