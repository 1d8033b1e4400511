"""Renders the prompts of random transcripts through real chat templates.

Each transcript goes to /v1 of a fresh MemoryHub. Its model is a template, which refuses
a prompt as a server would, and the result must hold the memory and the last words.
"""

import json
import sys
from argparse import ArgumentParser
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any, NoReturn

import httpx
from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from scripts.compatibility.endpoint import (
    Answer,
    Json,
    error_answer,
    hub_with_model,
    json_answer,
)

FACT = "My lucky word is zephyr"
INSTRUCTION = "Answer like a lighthouse keeper"
LAST_WORDS = "What is my lucky word?"
LOOK_UP = {
    "name": "look_up",
    "description": "Looks a word up.",
    "parameters": {"type": "object", "properties": {"word": {"type": "string"}}},
}


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def load(path: Path) -> Template:
    """Compiles a template with what the transformers library gives to one."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = json.dumps
    environment.globals["raise_exception"] = _raise_exception
    environment.globals["strftime_now"] = datetime.now(UTC).strftime
    return environment.from_string(path.read_text())


def _as_servers_pass_it(message: Json) -> Json:
    """Servers parse arguments, and give a template text for null or for text parts."""
    content = message.get("content") or ""
    if isinstance(content, list) and all("text" in part for part in content):
        content = "\n".join(part["text"] for part in content)
    for call in message.get("tool_calls", []):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return message | {"content": content}


class Renderer:
    """Answers a request for the model of a template's name."""

    def __init__(self, paths: list[Path]) -> None:
        self.templates = {path.stem: load(path) for path in paths}
        self.last_prompt = ""
        self.refusals = 0

    def respond(self, body: Json) -> Answer:
        try:
            self.last_prompt = self.templates[body["model"]].render(
                messages=[_as_servers_pass_it(each) for each in body["messages"]],
                tools=body.get("tools"),
                add_generation_prompt=True,
                bos_token="<s>",
                eos_token="</s>",
            )
        except (TemplateError, TypeError, ValueError) as error:
            self.refusals += 1
            return error_answer(400, str(error))
        message = {"role": "assistant", "content": "Zephyr."}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return json_answer(200, {"choices": [choice]})


def _content(random: Random) -> Any:
    text = f"Line {random.randrange(10**6)}"
    kind = random.choice(["text", "input_text", "output_text"])
    return random.choice([text] * 6 + ["", None, [{"type": kind, "text": text}]])


def _tool_round(random: Random, *, is_whole: bool) -> list[Json]:
    calls, results = [], []
    for number in range(random.choice([1, 1, 2, 3])):
        call_id = random.choice([f"call_{number}", f"toolu_{random.randrange(10**12)}"])
        function = {
            "name": random.choice(["look_up", "web.run"]),
            "arguments": random.choice(['{"word": "tide"}'] * 3 + ["", '{"wo', "[1]"]),
        }
        if is_whole or random.random() < 0.9:
            calls.append({"id": call_id, "type": "function", "function": function})
        if is_whole or random.random() < 0.9:
            result = {"tool_call_id": call_id, "content": _content(random)}
            results.append({"role": "tool", **result})
    text = random.choice([None, None, "Let me look."])
    return [{"role": "assistant", "content": text, "tool_calls": calls}, *results]


def transcript(random: Random) -> list[Json]:
    """Any order of messages, with the caller's instruction and then a question."""
    messages: list[Json] = [{"role": "system", "content": INSTRUCTION}]
    roles = ["user", "assistant"] * 4 + ["tool", "tool", "system", "developer"]
    for role in random.choices(roles, k=random.randrange(14)):
        if role == "tool":
            messages += _tool_round(random, is_whole=False)
        else:
            messages.append({"role": role, "content": _content(random)})
    messages.append({"role": "user", "content": LAST_WORDS})
    for _ in range(random.choice([0, 0, 0, 1, 3])):
        messages += _tool_round(random, is_whole=True)
    if random.random() < 0.1:
        messages.append({"role": "assistant", "content": "It is"})
    return messages


def fault_in(hub: httpx.Client, renderer: Renderer, name: str, seed: int) -> str:
    """What went wrong with one transcript and one template, if anything did."""
    user_id = f"{name}-{seed}"
    memory = {"user_id": user_id, "content": FACT}
    hub.post("/api/v1/memories", json=memory).raise_for_status()
    body = {
        "model": name,
        "user": user_id,
        "messages": transcript(Random(seed)),
        "tools": [{"type": "function", "function": LOOK_UP}],
    }
    response = hub.post("/v1/chat/completions", json=body)
    if response.is_error:
        return response.json()["error"]["message"]
    for words in (FACT, INSTRUCTION, LAST_WORDS):
        if words not in renderer.last_prompt:
            return f"The prompt lacks '{words}'"
    return ""


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the templates, as NAME.jinja")
    parser.add_argument("--transcripts", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the first transcript")
    options = parser.parse_args()
    renderer = Renderer(sorted(options.folder.glob("*.jinja")))
    if not renderer.templates:
        parser.error(f"{options.folder} holds no .jinja file")

    seeds = range(options.seed, options.seed + options.transcripts)
    status = 0
    with hub_with_model(next(iter(renderer.templates)), renderer.respond) as hub:
        settings = {"extractor": "off", "summarize": False}
        hub.patch("/api/v1/agents/assistant", json=settings).raise_for_status()
        for name in renderer.templates:
            renderer.refusals = 0
            faults = {seed: fault_in(hub, renderer, name, seed) for seed in seeds}
            counts = Counter(faults.values())
            print(
                f"{name}: {counts.pop('', 0)} of {len(seeds)} answered whole, "
                f"{renderer.refusals} requests refused on the way"
            )
            for fault, count in counts.most_common():
                first = next(seed for seed in seeds if faults[seed] == fault)
                print(f"  {count}, first with seed {first}: {fault}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
