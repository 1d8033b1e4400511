"""OpenAI's client and its Agents SDK, against one real server with no provider.

Each test has a user of its own.
"""

import asyncio
from copy import copy
from uuid import uuid4

import agents
import openai
import pytest

from memoryhub import MemoryHubSession
from scripts.services import wait_for
from tests.clients import Api, assistant, user
from tests.model_server import calls
from tests.photos import input_image, photo


@pytest.fixture(scope="module")
def server(new_module_hub):
    hub = new_module_hub()
    return Api(hub.new_key(), hub.url)


@pytest.fixture(scope="module")
def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.key, max_retries=0)


@pytest.fixture
def user_id():
    return uuid4().hex


@pytest.fixture
def ask(client, user_id):
    def create(messages, **options):
        options = {"model": "assistant", "user": user_id, **options}
        return client.chat.completions.create(messages=messages, **options)

    return create


@pytest.fixture
def said(ask):
    """Three turns, for each of which the app sent all that went before."""
    messages = [{"role": "system", "content": "Be brief"}]
    for text in ("My name is Alice", "yes", "yes"):
        messages.append(user(text))
        messages.append(ask(messages).choices[0].message)
    return messages


def test_a_resent_history_is_stored_once(server, user_id, said):
    (session,) = server.all(f"sessions?user_id={user_id}")
    assert session["message_count"] == 7


def test_a_regenerated_or_edited_turn_replaces_the_old(server, user_id, ask, said):
    ask(said[:-1])
    ask([*said[:-2], user("no")])
    (session,) = server.all(f"sessions?user_id={user_id}")
    transcript = server.transcript(session["session_id"])
    live = [row["content"] for row in transcript if not row.get("replaced")]
    assert len(live) == 7
    assert live[-2] == "no"


def test_usage_is_estimated(ask):
    usage = ask([user("Hi")]).usage
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens > 0


def test_a_stream_recalls_and_ends_with_its_usage(ask):
    ask([user("My name is Alice")])
    *pieces, last = ask(
        [user("What's my name?")], stream=True, stream_options={"include_usage": True}
    )
    assert "Alice" in "".join(piece.choices[0].delta.content or "" for piece in pieces)
    assert pieces[-1].choices[0].finish_reason == "stop"
    assert last.choices == []
    assert last.usage


def test_another_user_is_told_nothing(ask):
    ask([user("My name is Alice")])
    answer = ask([user("What's my name?")], user="bob")
    assert "Alice" not in answer.choices[0].message.content


def test_headers_name_the_user_and_the_session_and_cookies_do_not(server, ask):
    headers = {
        "x-user-id": "cy",
        "x-session-id": "named",
        "Cookie": "memoryhub-session=no",
    }
    ask([user("Hi")], user=openai.omit, extra_headers=headers)
    assert server.get("sessions/named")["user_id"] == "cy"


def test_agents_are_listed_as_models(client):
    assert [model.id for model in client.models.list()] == ["assistant"]


def test_another_model_needs_a_provider(ask):
    with pytest.raises(openai.NotFoundError, match="connect a provider"):
        ask([user("Hi")], model="gpt-4.1", user=openai.omit)


def test_a_wrong_key_is_an_authentication_error(client):
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_a_bad_request_names_its_parameter(ask):
    with pytest.raises(openai.BadRequestError) as refused:
        ask([])
    assert refused.value.param == "messages"


@agents.function_tool
def weather(city: str) -> str:
    return f"Cold in {city}"


@pytest.fixture
def session(server, user_id):
    return MemoryHubSession(
        f"with spaces {user_id}",
        user_id=user_id,
        base_url=server.url,
        api_key=server.key,
    )


@pytest.fixture
def run_agent(session, model_server):
    async def run(text):
        async with openai.AsyncOpenAI(base_url=model_server.url, api_key="x") as client:
            model = agents.OpenAIChatCompletionsModel("m", client)
            agent = agents.Agent(name="A", model=model, tools=[weather])
            config = agents.RunConfig(tracing_disabled=True)
            # A new object each time, so that only the server can carry the history.
            return await agents.Runner.run(
                agent, text, session=copy(session), run_config=config
            )

    model_server.will(calls("weather", city="Oslo"), "It is cold", "Oslo")
    return lambda text: asyncio.run(run(text))


def test_a_photo_of_several_mb_comes_back_from_the_session(session):
    items = [{"role": "user", "content": [input_image(photo(3_000_000))]}]
    asyncio.run(session.add_items(items))
    assert asyncio.run(session.get_items()) == items


def test_the_runners_items_are_kept_and_learned_from(server, session, run_agent):
    result = run_agent("I live in Oslo. Weather?")
    assert asyncio.run(session.get_items()) == result.to_input_list()
    assert server.said(session.session_id)[2] == "Cold in Oslo"
    wait_for(lambda: server.facts(session.user_id) == ["I live in Oslo"], "learning")


def test_the_runner_continues_from_the_kept_items(session, run_agent, model_server):
    run_agent("I live in Oslo. Weather?")
    run_agent("Where do I live?")
    roles = [message["role"] for message in model_server.prompt]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    assert asyncio.run(session.pop_item())["role"] == "assistant"
    assert asyncio.run(session.get_items(1)) == [user("Where do I live?")]


def test_a_cleared_session_has_no_items_and_keeps_its_transcript(server, session):
    asyncio.run(session.add_items([user("Hi"), assistant("Hello")]))
    asyncio.run(session.clear_session())
    assert asyncio.run(session.get_items()) == []
    assert asyncio.run(session.pop_item()) is None
    assert server.said(session.session_id) == ["Hi", "Hello"]
