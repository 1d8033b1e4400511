"""The real clients of /v1/responses and of useChat, against one real server.

Node is started once, for all the scenarios in tests/node/clients.mjs.
"""

import asyncio
import json
import os
import subprocess
import threading
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.test import RequestFactory, override_settings

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.agents.connections import save_connection
from memoryhub.dashboard.shared import snippets
from scripts.services import NODE_TESTS, node_program
from tests.clients import Api
from tests.conftest import need
from tests.docs.manual import DOCS, blocks_in
from tests.model_server import Answer, calls
from tests.photos import PIXEL, data_url

pytestmark = pytest.mark.sqlite

IMAGE = data_url(PIXEL, "image/png")
LOOP = [
    "Be brief",
    "Weather in Rome?",
    "Let me see",
    "Dry in Rome",
    "Dry",
    "Thanks",
    "Bye",
]


@pytest.fixture(scope="module")
def server(new_module_hub, scripted):
    """The agent `scripted` has the model, and `assistant` the built-in responder."""
    hub = new_module_hub()

    def connect():
        actor = system_actor(ensure_project(), "test")
        save_connection(actor, name="stand-in", base_url=scripted.url, model="scripted")

    hub.in_database(connect)
    api = Api(hub.new_key(), hub.url)
    api.post("agents", name="scripted", model="stand-in", extractor="builtin")
    api.patch("agents/assistant", model="builtin")
    return api


@pytest.fixture(scope="module")
def programs(server):
    """What Settings shows, with the server's address and key."""
    with override_settings(MEMORYHUB_URL=server.url):
        return snippets.for_clients(RequestFactory().get("/"), server.key)


def tool_loop():
    """The scripted server refuses a prompt that has lost this reasoning."""
    call = calls("weather", city="Rome").calls[0] | {"id": uuid4().hex}
    reasoning = {"reasoning_content": "I should look."}
    return [Answer("Let me see", [call], message=reasoning), "Dry", "Bye"]


def said_by(server, user_id):
    (session,) = server.all(f"sessions?user_id={user_id}")
    return server.said(session["session_id"])


def weather(city: str) -> str:
    """Tells the weather."""
    return f"Dry in {city}"


@pytest.fixture
def client(server):
    from openai import OpenAI

    with OpenAI(base_url=f"{server.url}/v1", api_key=server.key) as client:
        yield client


def test_openais_stream_reader_follows_a_tool_loop(server, scripted, client):
    scripted.will(*tool_loop()[:2])
    settings = {"model": "scripted", "user": "reader", "instructions": "Be brief"}
    settings["tools"] = [{"type": "function", "name": "weather", "parameters": {}}]
    with client.responses.stream(input="Weather in Rome?", **settings) as stream:
        first = stream.get_final_response()
    thought, _, _, call = first.output
    assert (thought.summary[0].text, first.output_text) == ("I should look.", LOOP[2])
    output = {"type": "function_call_output", "call_id": call.call_id}
    with client.responses.stream(
        input=[output | {"output": "Dry in Rome"}],
        previous_response_id=first.id,
        **settings,
    ) as stream:
        assert stream.get_final_response().output_text == "Dry"
    assert said_by(server, "reader") == LOOP[:5]


def test_openais_stream_reader_raises_a_failure(scripted, client):
    from openai import APIError

    scripted.will(Answer("Half of it", cut_short=True))
    with (
        pytest.raises(APIError, match="cut short"),
        client.responses.stream(model="scripted", input="Hi") as stream,
    ):
        stream.until_done()


@pytest.mark.parametrize("way", ["plain", "streamed", "chained"])
def test_the_agents_sdk_stores_a_tool_loop_once(server, scripted, way):
    from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool
    from openai import AsyncOpenAI

    user_id = f"agents-{way}"
    agent = Agent("a", instructions="Be brief", model="scripted")
    agent.tools = [function_tool(weather)]

    async def run(said, **options):
        if way != "streamed":
            return await Runner.run(agent, said, **options)
        result = Runner.run_streamed(agent, said, **options)
        async for _ in result.stream_events():
            pass
        return result

    async def converse():
        async with AsyncOpenAI(
            base_url=f"{server.url}/v1",
            api_key=server.key,
            default_headers={"x-user-id": user_id},
        ) as client:
            provider = OpenAIProvider(openai_client=client)
            config = RunConfig(model_provider=provider, tracing_disabled=True)
            options = {
                "run_config": config,
                "auto_previous_response_id": way == "chained",
            }
            first = await run("Weather in Rome?", **options)
            said = [{"role": "user", "content": "Thanks"}]
            if way == "chained":
                options["previous_response_id"] = first.last_response_id
            else:
                said = first.to_input_list() + said
            return await run(said, **options)

    scripted.will(*tool_loop())
    assert asyncio.run(converse()).final_output == "Bye"
    assert said_by(server, user_id) == LOOP


@pytest.mark.parametrize("name", ["OpenAI for Python", "OpenAI Agents SDK"])
def test_the_python_snippets_of_settings_work(server, programs, name, capsys):
    before = len(server.all("sessions?user_id=alice"))
    # In a thread, whose event loop ends with it.
    thread = threading.Thread(target=exec, args=(programs[name], {}))
    thread.start()
    thread.join()
    assert "Alice" in capsys.readouterr().out
    assert len(server.all("sessions?user_id=alice")) == before + 1


@pytest.fixture(scope="module")
def examples(programs, tmp_path_factory):
    """A folder with the JavaScript of the manual and of Settings."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "node_modules").symlink_to(NODE_TESTS / "node_modules")
    blocks = blocks_in(DOCS / "integrations.md")
    sources = {
        "docs": [block.code for block in blocks if block.language == "js"],
        "settings": [programs["Vercel AI SDK"], programs["Vercel useChat"]],
    }
    for source, codes in sources.items():
        for number, code in enumerate(codes):
            (folder / f"{source}-{number}.mjs").write_text(code)
    return folder


@pytest.fixture(scope="module")
def node(server, scripted, examples):
    """What each scenario returned."""
    program = need(node_program(), "Node with npm")
    stopped = threading.Event()
    scripted.will(*tool_loop(), *tool_loop(), *tool_loop())
    scripted.will(Answer("Half of it", cut_short=True))
    scripted.will(Answer("Once upon a time", gate=stopped), "The end")
    scripted.will(Answer("Overloaded", status=500), "Hello")
    scripted.will("One", "Again", "Two", "Three")
    environment = os.environ | {
        "MEMORYHUB_URL": server.url,
        "MEMORYHUB_API_KEY": server.key,
        "TOKEN": server.post("tokens", user_id="page")["token"],
        "EXAMPLES": examples.as_uri(),
        "IMAGE": IMAGE,
    }
    done = subprocess.run(
        [program, NODE_TESTS / "clients.mjs"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    stopped.set()
    assert done.returncode == 0, done.stderr
    *printed, results = done.stdout.splitlines()
    return SimpleNamespace(printed=printed, **json.loads(results))


@pytest.mark.parametrize("way", ["plain", "streamed", "unstored"])
def test_the_ai_sdk_stores_a_tool_loop_once(server, node, way):
    assert getattr(node, way) == "Bye"
    assert said_by(server, way) == LOOP


def test_the_ai_sdk_reports_a_broken_stream_once(node):
    (error,) = node.brokenStream
    assert "cut short" in error


def test_the_manuals_ai_sdk_example_recalls_a_fact(node):
    assert "Graz" in node.docsAiSdk


def test_use_chat_goes_on_from_a_stopped_reply(server, node):
    assert node.stop == ["Tell a story", "Once", "Shorter", "The end"]
    assert said_by(server, "stop") == node.stop


def test_use_chat_shows_a_failure_and_tries_again(server, node):
    assert "Overloaded" in node.failure["error"]
    assert node.failure["status"] == "ready"
    assert said_by(server, "failure") == ["Hi", "Hello"]


def test_use_chat_regenerates_and_edits(server, node):
    assert node.edit == ["Edited", "Three"]
    *replaced, question, _ = server.transcript("edit")
    assert [one["content"] for one in replaced if one["replaced"]] == [
        *["First", "One", "Again"],
        *["Second", "Two"],
    ]
    assert question["content"][0]["image_url"] == {"url": IMAGE}


def test_use_chat_is_told_what_was_recalled_from_another_chat(server, node):
    text, recalled = node.recall["parts"]
    assert "Turin" in text["text"]
    assert recalled["type"] == "data-recalled"
    assert "I live in Turin" in [item["content"] for item in recalled["data"]]
    stored = server.get(f"messages/{node.recall['id']}")
    assert stored["context_id"] == node.recall["metadata"]["context_id"]


def test_the_manuals_use_chat_example_survives_a_refresh(server, node):
    assert len(node.docsUseChat) == 4
    assert "Ghent" in node.docsUseChat[-1]
    assert server.said("refreshed") == node.docsUseChat


def test_the_javascript_snippets_of_settings_work(server, node):
    assert "Alice" in node.printed[0]
    assert "I keep bees" in server.facts("page")


def test_the_lock_file_names_no_registry():
    lock = json.loads((NODE_TESTS / "package-lock.json").read_text())
    assert [name for name, one in lock["packages"].items() if "resolved" in one] == []
