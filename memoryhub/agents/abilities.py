"""Finds out what a model can do, by trying each thing that MemoryHub asks of one."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat.model import ChatModel, Json, text_of


class Verdict(StrEnum):
    YES = "Yes"
    NO = "No"
    # The server failed in a way that says nothing about this ability.
    UNKNOWN = "Unknown"


@dataclass(frozen=True)
class Ability:
    name: str
    verdict: Verdict
    # What happened, and what follows from it. Empty if all is well.
    detail: str = ""


@dataclass(frozen=True)
class Report:
    answer: str
    abilities: list[Ability]


GREETING = {"role": "user", "content": "Reply with the word OK."}
TOOL = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the weather in a city now.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
        },
    },
}
RESPONSE_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "answer",
        "strict": True,
        "schema": {
            "type": "object",
            "properties": {"answer": {"type": "string"}},
            "required": ["answer"],
            "additionalProperties": False,
        },
    },
}


def _try_streaming(model: ChatModel) -> None:
    text = "".join(text_of(piece) for piece in model.stream([GREETING]))
    if not text.strip():
        raise ModelFailure("The stream held no text.")


def _try_tools(model: ChatModel) -> None:
    """A whole round, since some servers take a call and then refuse its result."""
    question = {"role": "user", "content": "Use get_weather: how warm is it in Oslo?"}
    answer = model.complete([question], tools=[TOOL])
    if not answer.tool_calls:
        raise ModelFailure("The server took the tool, but the model didn't call it.")
    call: Json = {"role": "assistant", "content": answer.text or None}
    call |= {"tool_calls": answer.tool_calls, **answer.reasoning}
    results = [
        {"role": "tool", "tool_call_id": made["id"], "content": "12 °C"}
        for made in answer.tool_calls
    ]
    model.complete([question, call, *results], tools=[TOOL])


def _try_structured_output(model: ChatModel) -> None:
    # It doesn't give the schema, which a model could follow without the server's help.
    question = {"role": "user", "content": "Name a colour. Answer in JSON."}
    answer = model.complete([question], response_format=RESPONSE_FORMAT)
    try:
        value = json.loads(answer.text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or "answer" not in value:
        raise ModelFailure("The server took the schema, but the reply didn't fit it.")


# Each ability's trial, and what its lack means.
TRIALS: dict[str, tuple[Callable[[ChatModel], None], str]] = {
    "Streaming": (_try_streaming, "The playground and streamed requests need it."),
    "Tools": (_try_tools, "Agents still learn and recall without memory tools."),
    "Structured output": (
        _try_structured_output,
        "Facts are read from whatever JSON the model writes, which is less reliable.",
    ),
}


def _try(name: str, model: ChatModel) -> Ability:
    trial, consequence = TRIALS[name]
    try:
        trial(model)
    except ModelFailure as failure:
        if failure.is_transient:
            return Ability(name, Verdict.UNKNOWN, failure.message)
        happened = failure.message.rstrip(".")
        return Ability(name, Verdict.NO, f"{happened}. {consequence}")
    return Ability(name, Verdict.YES)


def try_model(actor: Actor, model: ChatModel) -> Report:
    """Raises a `ModelFailure` if it can't even chat.

    What was learned about the connection's refusals is forgotten, since its server may
    have changed.
    """
    actor.require(Permission.ADMINISTER)
    model.quirks.forget()
    answer = model.complete([GREETING]).text
    if not answer.strip():
        raise ModelFailure(
            "The server answered, but the model's reply was empty. Check the model's "
            "name, and that it is a chat model.",
            code="model_empty",
        )
    tried = [_try(name, model) for name in TRIALS]
    return Report(answer, [Ability("Chat", Verdict.YES), *tried])
