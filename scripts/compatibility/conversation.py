"""Holds a conversation of 20 turns with a real model server, through a fresh MemoryHub.

It has tool loops, a failure in the middle and a summary, and every other turn is
streamed. This checks the protocol, and not what the model says.
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass, field

import httpx
import openai

from scripts.compatibility.endpoint import Answer, Json, error_answer, hub_with_model
from scripts.services import wait_for

SAID = [
    "Hello, my name is Ines.",
    "I live in Porto.",
    "What is the weather in Porto?",
    "I work as a nurse.",
    "Suggest a quick lunch.",
    "I am allergic to peanuts.",
    "Name a good walk.",
    "What is the weather in Braga?",
    "Thanks.",
    "Tell me a short joke.",
    "Are you still there?",
    "My dog is called Pipo.",
    "Name a toy for a dog.",
    "I have moved to Lisbon.",
    "What is the weather in Lisbon?",
    "Name a book to read.",
    "Where do I live?",
    "What is my dog called?",
    "What is my name?",
    "Goodbye.",
]
# The turn during which the server is down. The user goes on without a reply to it.
FAILING_TURN = 10
WEATHER = {
    "name": "weather",
    "description": "Tells the weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
}


@dataclass
class Relay:
    """Passes requests to the real server, and notes what that refuses."""

    server: httpx.Client
    is_down: bool = False
    requests: int = 0
    refusals: Counter[str] = field(default_factory=Counter)

    def respond(self, body: Json) -> Answer:
        if self.is_down:
            return error_answer(503, "Loading the model")
        self.requests += 1
        response = self.server.post("chat/completions", json=body)
        if response.is_error:
            self.refusals[f"{response.status_code} {response.text[-300:]}"] += 1
        kind = response.headers["Content-Type"]
        return Answer(response.status_code, response.content, kind)


@dataclass
class App:
    """A chat app that names no session, and resends its messages with every turn."""

    client: openai.OpenAI
    reply_tokens: int
    messages: list[Json] = field(default_factory=list)
    calls_by_model: int = 0
    calls_supplied: int = 0

    def say(self, text: str, *, stream: bool) -> str:
        self.messages.append({"role": "user", "content": text})
        if "weather" in text:
            self._use_tool(text.split()[-1].rstrip("?"), stream)
        self.messages.append(self._ask(stream, max_tokens=self.reply_tokens))
        return self.messages[-1].get("content") or ""

    def _use_tool(self, city: str, stream: bool) -> None:
        tools = [{"type": "function", "function": WEATHER}]
        reply = self._ask(stream, tools=tools, tool_choice="required")
        if reply.get("tool_calls"):
            self.calls_by_model += 1
        else:
            # Not every model can call one, but its server must still take the result.
            self.calls_supplied += 1
            function = {"name": "weather", "arguments": f'{{"city": "{city}"}}'}
            call = {"id": f"call_{city}", "type": "function", "function": function}
            reply["tool_calls"] = [call]
        self.messages.append(reply)
        for call in reply["tool_calls"]:
            result = {"tool_call_id": call["id"], "content": "Sunny, 21 degrees"}
            self.messages.append({"role": "tool", **result})

    def _ask(self, stream: bool, **options: object) -> Json:
        request = {"model": "assistant", "user": "ines", "messages": self.messages}
        if stream:
            with self.client.chat.completions.stream(
                **request, extra_body=options
            ) as run:
                answer = run.until_done().current_completion_snapshot
        else:
            answer = self.client.chat.completions.create(**request, extra_body=options)
        return answer.choices[0].message.to_dict(exclude_none=True)


def converse(app: App, relay: Relay) -> list[int]:
    """Returns the turns that failed."""
    failed = []
    for turn, text in enumerate(SAID, start=1):
        relay.is_down = turn == FAILING_TURN
        try:
            reply = app.say(text, stream=turn % 2 == 0)
        except openai.APIError as error:
            failed.append(turn)
            reply = error.message
        print(f"{turn:2} {text} -> {reply[:150]!r}", flush=True)
    return failed


def check_records(hub: httpx.Client, app: App) -> dict[str, bool]:
    sessions = hub.get("/api/v1/sessions").json()["results"]
    path = f"/api/v1/sessions/{sessions[0]['session_id']}"
    rows = hub.get(f"{path}/messages", params={"limit": 200}).json()["results"]
    asked = [row["content"] for row in rows if row["role"] == "user"]
    replaced = [row for row in rows if row.get("replaced")]
    summary = wait_for(
        lambda: hub.get(f"{path}/history").json()["summary"], "a summary", 300
    )
    print(f"Summary: {summary!r}")
    return {
        "one session": len(sessions) == 1,
        "each question stored once": asked == SAID,
        "only replies that the app changed were replaced": (
            len(replaced) == app.calls_supplied
        ),
    }


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the server's, such as http://127.0.0.1:8080/v1")
    parser.add_argument("model")
    parser.add_argument("--extractor", choices=["builtin", "auto"], default="builtin")
    parser.add_argument("--reply-tokens", type=int, default=500)
    options = parser.parse_args()

    relay = Relay(httpx.Client(base_url=options.url, timeout=600, trust_env=False))
    with hub_with_model(options.model, relay.respond) as hub:
        settings = {
            "max_messages": 8,
            "summarize": True,
            "extractor": options.extractor,
        }
        hub.patch("/api/v1/agents/assistant", json=settings).raise_for_status()
        key = hub.headers["Authorization"].removeprefix("Bearer ")
        url = str(hub.base_url.join("/v1"))
        client = openai.OpenAI(base_url=url, api_key=key, max_retries=0, timeout=900)
        app = App(client, options.reply_tokens)
        app.messages.append({"role": "system", "content": "Answer in one sentence."})
        failed = converse(app, relay)
        checks = {f"only turn {FAILING_TURN} failed": failed == [FAILING_TURN]}
        checks |= check_records(hub, app)

    print(
        f"Tool calls: {app.calls_by_model} by the model, {app.calls_supplied} supplied"
    )
    print(f"The server refused {relay.refusals.total()} of {relay.requests} requests")
    for refusal, count in relay.refusals.most_common():
        print(f"  {count}: {refusal}")
    for check, holds in checks.items():
        print(f"{'ok' if holds else 'FAILED'}: {check}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
