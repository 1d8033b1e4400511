"""What real model servers refuse in a prompt, all at once.

This is written from their templates and documents, and imports nothing of MemoryHub's.
"""

import json
import re

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
REASONING = {"reasoning_content", "reasoning", "reasoning_details", "extra_content"}
KEYS = {
    "system": {"role", "content"},
    "user": {"role", "content", "name"},
    "assistant": {"role", "content", "name", "tool_calls", *REASONING},
    "tool": {"role", "content", "name", "tool_call_id"},
}
# Gemma's and Mistral's order, with a letter for each message: system, user, assistant,
# an assistant's calls, and a tool's result.
ORDER = re.compile("s?(u(ct+)*a)*(u(ct+)*)?")
# For models that hear and read files, and only for those.
ATTACHMENTS = {"input_audio", "file"}


def broken_rules(messages, model=""):
    """A sentence for each rule that the prompt breaks."""
    if unknown := [message for message in messages if message["role"] not in KEYS]:
        return [f"Unknown role {unknown[0]['role']}."]
    broken = [*_order(messages), *_pairing(messages)]
    for message in messages:
        broken += _fields(message)
        broken += _content(message, hears="audio" in model)
        for call in message.get("tool_calls", []):
            broken += _call(call)
    if "mistral" in model:
        broken += _mistral(messages)
    if "gemma-3" in model:
        broken += _gemma(messages)
    return broken


def forgotten_reasoning(messages, answers):
    """DeepSeek's and Gemini's rule. `answers` are the server's own messages."""
    broken = []
    for message in messages:
        origins = [one for one in answers if _asks(one) == _asks(message)]
        if origins and not any(_repeats(message, origin) for origin in origins):
            broken.append("Reasoning and signatures must come back with their calls.")
    return broken


def _asks(message):
    calls = message.get("tool_calls", [])
    return [(call["id"], call[call["type"]]) for call in calls]


def _repeats(message, origin):
    pairs = zip(message["tool_calls"], origin["tool_calls"], strict=True)
    is_signed = all(
        call.get("extra_content") == first.get("extra_content") for call, first in pairs
    )
    given = [key for key in REASONING if origin.get(key)]
    return is_signed and all(message.get(key) for key in given)


def _letter(message):
    return "c" if message.get("tool_calls") else message["role"][0]


def _order(messages):
    letters = "".join(map(_letter, messages))
    if "s" in letters[1:]:
        yield "A system message must be at the beginning."
    elif not ORDER.fullmatch(letters):
        yield f"Roles must alternate, user first, but for tool calls: {letters}."
    elif "u" not in letters:
        yield "There is no user's message."


def _pairing(messages):
    seen = []
    awaited = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") in awaited:
                awaited.remove(message["tool_call_id"])
            else:
                yield "A tool's result must answer a call just before it."
            continue
        if awaited:
            yield "Every call must be followed by its result."
        awaited = [call.get("id") for call in message.get("tool_calls", [])]
        seen += awaited
    if awaited:
        yield "Every call must be followed by its result."
    if len(seen) != len(set(seen)) or not all(seen):
        yield "Every call needs an id of its own."


def _fields(message):
    if extra := message.keys() - KEYS[message["role"]]:
        yield f"Unknown keys {sorted(extra)}."
    if "name" in message and not NAME.fullmatch(message["name"]):
        yield f"Invalid name {message['name']}."
    if message.get("tool_calls") == []:
        yield "tool_calls must not be empty."
    if message.keys() & REASONING and not message.get("tool_calls"):
        yield "Reasoning may come back only with a call."


def _content(message, hears):
    content = message.get("content")
    if isinstance(content, list):
        if message["role"] != "user" or not content:
            yield "Only a user's message may have parts, and then at least one."
        for part in content:
            is_attachment = hears and part.get("type") in ATTACHMENTS
            if not is_attachment and not _is_text_or_image(part):
                yield f"Unknown part {str(part)[:100]}."
    elif message.get("tool_calls") and content is None:
        return
    elif not isinstance(content, str):
        yield "Content must be a string or parts."
    elif not content.strip() and _letter(message) in "sua":
        yield "A message must not be empty."
    elif message["role"] == "assistant" and content.lstrip().startswith("<think>"):
        yield "Thinking must not come back as a reply."


def _is_text_or_image(part):
    match part:
        case {"type": "text", "text": str(text), **others}:
            return bool(text.strip()) and not others
        case {"type": "image_url", "image_url": {"url": str()}, **others}:
            return not others
    return False


def _call(call):
    match call:
        case {"type": "custom", "custom": {"name": str(name), "input": str()}}:
            pass
        case {
            "type": "function",
            "function": {"name": str(name), "arguments": str(arguments)},
        }:
            if not _is_object(arguments):
                yield "A call's arguments must be a JSON object."
        case _:
            yield f"Malformed call {call}."
            return
    if not NAME.fullmatch(name):
        yield f"Invalid tool name {name}."


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _mistral(messages):
    for message in messages:
        if message["role"] != "tool" and message.keys() & {"name", *REASONING}:
            yield "Extra inputs are not permitted."
        for call in message.get("tool_calls", []):
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                yield "A call's id must be nine letters or digits."


def _gemma(messages):
    """Its template has no tools. A server that adds them takes the newest loop."""
    if re.search("t.*u", "".join(map(_letter, messages))):
        yield "Roles must alternate, and there is no role for tools."
