"""Translates `functions`, the older form of tools in OpenAI's protocol, both ways."""

from typing import Any

from memoryhub.api.resources.records import Json
from memoryhub.core.errors import Invalid

# The older form has no ids. A result answers the call before it, so one id serves all.
CALL_ID = "call_function"


def are_used(body: Json) -> bool:
    return bool(body.get("functions")) and not body.get("tools")


def as_tool_options(body: Json) -> Json:
    """The options that say what `functions` and `function_call` do."""
    functions = body["functions"]
    if not isinstance(functions, list) or not all(map(_is_named, functions)):
        raise Invalid(
            "functions must be a list of objects, each with a name.", field="functions"
        )
    options = {
        "tools": [{"type": "function", "function": each} for each in functions],
        # The answer has room for one call.
        "parallel_tool_calls": False,
    }
    choice = body.get("function_call")
    if isinstance(choice, dict):
        return options | {"tool_choice": {"type": "function", "function": choice}}
    return options | {"tool_choice": choice}


def _is_named(function: Any) -> bool:
    return isinstance(function, dict) and isinstance(function.get("name"), str)


def as_tool_messages(messages: Any) -> Any:
    """The messages, with calls and results in today's form. They are checked later."""
    if not isinstance(messages, list):
        return messages
    translated: list[Any] = []
    is_call_open = False
    for message in messages:
        role = message.get("role") if isinstance(message, dict) else None
        is_call = role == "assistant" and _has_only_older_call(message)
        if is_call:
            translated.append(_as_tool_call(message))
        elif role == "function":
            if not is_call_open:
                # Some apps send the result alone, which today's form doesn't allow.
                function = {"name": message.get("name"), "arguments": "{}"}
                translated.append(_as_tool_call({"function_call": function}))
            translated.append(message | {"role": "tool", "tool_call_id": CALL_ID})
        else:
            translated.append(message)
        is_call_open = is_call
    return translated


def _has_only_older_call(message: Json) -> bool:
    return bool(message.get("function_call")) and not message.get("tool_calls")


def _as_tool_call(message: Json) -> Json:
    rest = dict(message)
    call = {"id": CALL_ID, "type": "function", "function": rest.pop("function_call")}
    return {"role": "assistant", "content": None, **rest, "tool_calls": [call]}


def as_asked(body: Json, choice: Json) -> Json:
    """A choice of an answer or of a chunk, with its call in the request's own form."""
    if not are_used(body):
        return choice
    key = "message" if "message" in choice else "delta"
    message = dict(choice[key])
    if calls := message.pop("tool_calls", None):
        message["function_call"] = calls[0]["function"]
    translated = choice | {key: message}
    if choice["finish_reason"] == "tool_calls":
        translated["finish_reason"] = "function_call"
    return translated
