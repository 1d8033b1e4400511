"""Writes a request's tools and settings as a chat model takes them."""

from typing import Any

from memoryhub.api.protocols.reading import (
    as_object,
    given,
    objects_in,
    string_in,
    unsupported,
)
from memoryhub.api.resources.records import Json
from memoryhub.chat.replies import tool_name
from memoryhub.core.errors import Invalid

OWN_TOOLS = "It runs no hosted tools. Use tools of the type function or custom."
CHOICES = ("auto", "none", "required")
LOGPROBS = "message.output_text.logprobs"


def model_options(data: Json) -> Json:
    options = given(data, "temperature", "top_p", "top_logprobs")
    if "top_logprobs" in data or LOGPROBS in data.get("include", []):
        options["logprobs"] = True
    return options | _tool_options(data) | _format(_object(data, "text").get("format"))


def model_preferences(data: Json) -> Json:
    """Settings that not every model takes, or not under this name."""
    hints = {
        "reasoning_effort": _object(data, "reasoning").get("effort"),
        "verbosity": _object(data, "text").get("verbosity"),
    }
    preferences: Json = {
        name: hint for name, hint in hints.items() if isinstance(hint, str)
    }
    if "max_output_tokens" in data:
        preferences["max_tokens"] = data["max_output_tokens"]
    return preferences


def _object(data: Json, name: str) -> Json:
    return as_object(data.get(name, {}), name)


def _tool_options(data: Json) -> Json:
    tools = [_tool(tool, at) for at, tool in objects_in(data.get("tools", []), "tools")]
    choice = data.get("tool_choice", "auto")
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        # Few servers know this form, and offering no others comes to the same.
        listed = objects_in(choice.get("tools"), "tool_choice.tools")
        tools = [_named(tools, allowed, at) for at, allowed in listed]
        choice = choice.get("mode") or "auto"
    choice = _choice(choice, tools)
    if not tools:
        # Servers refuse settings for tools when there are none.
        return {}
    options = {"tools": tools} | given(data, "parallel_tool_calls")
    if choice != "auto":
        options["tool_choice"] = choice
    return options


def _tool(tool: Json, place: str) -> Json:
    kind = tool.get("type")
    if kind not in ("function", "custom"):
        raise unsupported(kind, f"{place}.type", OWN_TOOLS)
    described = {"name": string_in(tool, "name", place)} | given(tool, "description")
    if kind == "function":
        if tool.get("parameters") is not None:
            as_object(tool["parameters"], f"{place}.parameters")
        described |= given(tool, "parameters", "strict")
    elif tool.get("format") is not None:
        form = as_object(tool["format"], f"{place}.format")
        if form.get("type") == "grammar":
            form = {"type": "grammar", "grammar": given(form, "syntax", "definition")}
        described["format"] = form
    return {"type": kind, kind: described}


def _choice(choice: Any, tools: list[Json]) -> Any:
    if isinstance(choice, dict):
        tool = _named(tools, choice, "tool_choice")
        return {"type": tool["type"], tool["type"]: {"name": tool_name(tool)}}
    if choice not in CHOICES:
        raise unsupported(choice, "tool_choice", "Use auto, none, required or a tool.")
    if choice == "required" and not tools:
        raise Invalid(
            "tool_choice is required, but there are no tools.", field="tool_choice"
        )
    return choice


def _named(tools: list[Json], choice: Json, place: str) -> Json:
    if choice.get("type") not in ("function", "custom"):
        raise unsupported(choice.get("type"), f"{place}.type", OWN_TOOLS)
    name = string_in(choice, "name", place)
    for tool in tools:
        if tool_name(tool) == name:
            return tool
    raise Invalid(f"{place}.name is not the name of one of tools.", field=place)


def _format(form: Any) -> Json:
    if form is None:
        return {}
    kind = as_object(form, "text.format").get("type")
    if kind == "text":
        return {}
    if kind == "json_object":
        return {"response_format": {"type": kind}}
    if kind != "json_schema":
        raise unsupported(
            kind, "text.format.type", "Use text, json_object or json_schema."
        )
    schema = {
        "name": string_in(form, "name", "text.format"),
        "schema": as_object(form.get("schema"), "text.format.schema"),
        **given(form, "description", "strict"),
    }
    return {"response_format": {"type": kind, "json_schema": schema}}
