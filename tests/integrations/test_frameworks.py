"""The tool loops of real agent frameworks, against one real server.

The frameworks are imported by the tests that use them, because that takes seconds.
"""

import asyncio
import json
from uuid import uuid4

import pytest

from tests.clients import Api
from tests.model_server import Answer

QUESTIONS = ["Weather in Tromsø and Rome?", "Thanks"]


@pytest.fixture(scope="module")
def server(new_module_hub, scripted):
    hub = new_module_hub(MEMORYHUB_MODEL="scripted", OPENAI_BASE_URL=scripted.url)
    return Api(hub.new_key(), hub.url)


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")


def weather(city: str) -> str:
    """Tells the weather."""
    return f"Dry in {city}"


def weather_calls(*cities):
    """An answer whose arguments are spaced as no framework would write them back."""
    calls = []
    for city in cities:
        arguments = json.dumps({"city": city}, indent=1)
        function = {"name": "weather", "arguments": arguments}
        calls.append({"id": uuid4().hex, "type": "function", "function": function})
    return Answer("", calls)


def chat_model(server, user_id, stream):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(
        model="assistant",
        base_url=f"{server.url}/v1",
        api_key=server.key,
        default_headers={"x-user-id": user_id},
        streaming=stream,
        max_retries=0,
    )


def run_langchain(server, user_id, stream):
    from langchain.agents import create_agent

    model = chat_model(server, user_id, stream)
    agent = create_agent(model, [weather], system_prompt="Be brief")
    messages = []
    for question in QUESTIONS:
        messages = agent.invoke({"messages": [*messages, question]})["messages"]
    return messages[-1].content


def run_langgraph(server, user_id, stream):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = chat_model(server, user_id, stream).bind_tools([weather])

    def answer(state):
        return {"messages": model.invoke([("system", "Be brief"), *state["messages"]])}

    graph = StateGraph(MessagesState)
    graph.add_node("model", answer).add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    agent = graph.compile(InMemorySaver())
    for question in QUESTIONS:
        state = agent.invoke({"messages": question}, {"configurable": {"thread_id": 1}})
    return state["messages"][-1].content


def run_pydantic_ai(server, user_id, stream):
    from openai import AsyncOpenAI
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def converse(agent):
        history = []
        for question in QUESTIONS:
            if stream:
                async with agent.run_stream(question, message_history=history) as run:
                    output = await run.get_output()
            else:
                run = await agent.run(question, message_history=history)
                output = run.output
            history = run.all_messages()
        return output

    async def connect():
        async with AsyncOpenAI(
            base_url=f"{server.url}/v1", api_key=server.key
        ) as client:
            provider = OpenAIProvider(openai_client=client)
            agent = Agent(
                OpenAIChatModel("assistant", provider=provider),
                instructions="Be brief",
                tools=[weather],
                model_settings={"openai_user": user_id},
            )
            return await converse(agent)

    return asyncio.run(connect())


@pytest.mark.sqlite
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("run", [run_langchain, run_langgraph, run_pydantic_ai])
def test_a_tool_loop_is_one_session_with_each_turn_stored_once(
    server, scripted, run, stream
):
    user_id = uuid4().hex
    scripted.will(weather_calls("Tromsø", "Rome"), weather_calls("Oslo"), "Dry", "Bye")
    assert run(server, user_id, stream) == "Bye"
    (session,) = server.all(f"sessions?user_id={user_id}")
    assert server.said(session["session_id"]) == [
        *["Be brief", QUESTIONS[0]],
        *[None, "Dry in Tromsø", "Dry in Rome"],
        *[None, "Dry in Oslo"],
        *["Dry", QUESTIONS[1], "Bye"],
    ]
