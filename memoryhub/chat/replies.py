"""A model's answer as the transcript keeps it, and as the caller is given it."""

from collections.abc import Collection
from typing import Any

from memoryhub.providers.chat.model import Completion

Json = dict[str, Any]


def tool_name(tool_or_call: Json) -> str | None:
    """The name in a tool's definition or in a call, of a function or a custom tool."""
    tool = tool_or_call.get("function") or tool_or_call.get("custom") or {}
    return tool.get("name")


def body_of(completion: Completion) -> Json:
    """What is stored. Reasoning is kept only where the model needs it back."""
    # A refusal is the text too, for every door that shows nothing but text.
    body: Json = {"content": completion.text or completion.refusal}
    if completion.tool_calls:
        body["content"] = body["content"] or None
        body |= {"tool_calls": completion.tool_calls, **completion.reasoning}
    if completion.refusal:
        body["refusal"] = completion.refusal
    if completion.annotations:
        body["annotations"] = completion.annotations
    return body


def unstored_part(completion: Completion) -> Json:
    """The keys of the answer that only the caller gets."""
    part = dict(completion.other)
    if not completion.tool_calls:
        part |= completion.reasoning
    if completion.thinking and not completion.reasoning.get("reasoning_content"):
        part["reasoning_content"] = completion.thinking
    return part


def for_caller(body: Json, answered: Collection[str]) -> Json:
    """A stored body without the memory tools' calls, whose ids are `answered`."""
    shown = dict(body)
    if body.get("refusal") and body["refusal"] == body.get("content"):
        shown["content"] = None
    if not answered:
        return shown
    calls = body["tool_calls"]
    theirs = [call for call in calls if call["id"] not in answered]
    # Gemini signs only the first of its calls, and wants the first one signed.
    if theirs and "extra_content" in calls[0]:
        theirs[0] = {"extra_content": calls[0]["extra_content"]} | theirs[0]
    shown["tool_calls"] = theirs
    return shown
