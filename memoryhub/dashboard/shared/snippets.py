"""Requests that people copy and run."""

import json
import shlex
from string import Template
from typing import Any

from django.conf import settings
from django.http import HttpRequest


def origin(request: HttpRequest) -> str:
    return settings.MEMORYHUB_URL or request.build_absolute_uri("/").rstrip("/")


def curl(
    request: HttpRequest, route: str, body: dict[str, Any], key: str | None = None
) -> str:
    address = f"{origin(request)}/api/v1/{route}"
    bearer = key or "$MEMORYHUB_API_KEY"
    lines = [
        f"curl {shlex.quote(address)}",
        f'-H "Authorization: Bearer {bearer}"',
        '-H "Content-Type: application/json"',
        f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}",
    ]
    return " \\\n  ".join(lines)


def python(request: HttpRequest, route: str, body: dict[str, Any]) -> str:
    return (
        "import json, os, urllib.request\n\n"
        "request = urllib.request.Request(\n"
        f'    "{origin(request)}/api/v1/{route}",\n'
        f"    json.dumps({body!r}).encode(),\n"
        '    {"Authorization": "Bearer " + os.environ["MEMORYHUB_API_KEY"]},\n'
        ")\n"
        'print(json.load(urllib.request.urlopen(request))["reply"])'
    )


SDK_SESSION = Template("""\
import os
from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from memoryhub import MemoryHubSession
from openai import AsyncOpenAI

key = $python_key
session = MemoryHubSession(
    "first-chat", user_id="alice", base_url=$url, api_key=key
)
client = AsyncOpenAI(base_url=$v1, api_key=key, default_headers=session.headers)
set_tracing_disabled(True)
agent = Agent(name="Helper", model=OpenAIChatCompletionsModel("assistant", client))
print(Runner.run_sync(agent, "My name is Alice", session=session).final_output)""")

PYTHON_CLIENT = Template("""\
import os
from memoryhub import Client

client = Client($url, $python_key, user_id="alice")
print(client.chat("My name is Alice")["reply"])""")

MCP = Template("""\
{
  "mcpServers": {
    "memoryhub": {
      "type": "http",
      "url": $mcp,
      "headers": {"Authorization": $bearer, "x-user-id": "alice"}
    }
  }
}""")

OPENAI = Template("""\
import os
from openai import OpenAI

client = OpenAI(base_url=$v1, api_key=$python_key)
response = client.responses.create(
    model="assistant", user="alice", input="My name is Alice"
)
print(response.output_text)""")

AGENTS_SDK = Template("""\
import os
from agents import Agent, Runner, set_default_openai_client, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)
client = AsyncOpenAI(
    base_url=$v1,
    api_key=$python_key,
    default_headers={"x-user-id": "alice"},
)
set_default_openai_client(client, use_for_tracing=False)
agent = Agent(name="Helper", model="assistant")
print(Runner.run_sync(agent, "My name is Alice").final_output)""")

AI_SDK = Template("""\
import { createOpenAI } from "@ai-sdk/openai";
import { generateText } from "ai";

const openai = createOpenAI({
  baseURL: $v1,
  apiKey: $node_key,
  headers: { "x-user-id": "alice" },
});
const { text } = await generateText({
  model: openai("assistant"),
  prompt: "My name is Alice",
});
console.log(text);""")

USE_CHAT = Template("""\
import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";

// Your server gets the token from POST /api/v1/tokens. Keep keys out of pages.
// Add the page's origin to MEMORYHUB_CORS_ORIGINS.
export function useMemoryChat(token) {
  const transport = new DefaultChatTransport({
    api: $chat,
    headers: { Authorization: "Bearer " + token },
  });
  return useChat({ transport });
}""")

CLIENTS = {
    "OpenAI for Python": OPENAI,
    "OpenAI Agents SDK": AGENTS_SDK,
    "Vercel AI SDK": AI_SDK,
    "Vercel useChat": USE_CHAT,
    "MemoryHub for Python": PYTHON_CLIENT,
    "OpenAI Agents SDK, with a session": SDK_SESSION,
    "MCP": MCP,
}


def for_clients(request: HttpRequest, key: str | None = None) -> dict[str, str]:
    """A first program for each client, by the client's name."""
    values = {
        "url": json.dumps(origin(request)),
        "mcp": json.dumps(f"{origin(request)}/mcp"),
        "bearer": json.dumps(f"Bearer {key or '${MEMORYHUB_API_KEY}'}"),
        "v1": json.dumps(f"{origin(request)}/v1"),
        "python_key": json.dumps(key) if key else 'os.environ["MEMORYHUB_API_KEY"]',
        "chat": json.dumps(f"{origin(request)}/api/chat"),
        "node_key": json.dumps(key) if key else "process.env.MEMORYHUB_API_KEY",
    }
    return {name: program.substitute(values) for name, program in CLIENTS.items()}
