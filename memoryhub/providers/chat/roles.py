"""Rewrites a prompt for a chat template that lacks the system or the tool role."""

import re

from memoryhub.providers.chat.model import Json, Messages
from memoryhub.text.quoting import quote
from memoryhub.text.tokens import content_text

# Their names among the settings that a server may refuse. Contexts store them.
SYSTEM = "system message"
TOOL = "order of roles"
# Its template writes the system message into a last message of the user's, and drops
# it without an error if the prompt ends in any other way, as in a tool loop.
NEEDS_USER_LAST = re.compile("mistral.nemo", re.IGNORECASE)


def optional_in(messages: Messages) -> set[str]:
    """Those of the two roles that the prompt has, and could do without."""
    roles = [message["role"] for message in messages]
    found = set()
    if roles[:2] == ["system", "user"]:
        found.add(SYSTEM)
    if "tool" in roles:
        found.add(TOOL)
    return found


def would_lose_system(model_name: str, messages: Messages) -> bool:
    if SYSTEM not in optional_in(messages) or messages[-1]["role"] == "user":
        return False
    return bool(NEEDS_USER_LAST.search(model_name))


def without(left_out: set[str], messages: Messages) -> Messages:
    """The prompt with what those roles said as the user's and the assistant's text."""
    if TOOL in left_out:
        messages = _joined([_tool_traffic_as_text(message) for message in messages])
    if SYSTEM in left_out:
        messages = _joined([messages[0] | {"role": "user"}, *messages[1:]])
    return messages


def _tool_traffic_as_text(message: Json) -> Json:
    text = content_text(message.get("content"))
    if message["role"] == "tool":
        return {"role": "user", "content": f"[The tool answered: {quote(text)}]"}
    if not message.get("tool_calls"):
        return message
    lines = [text] if text else []
    for call in message["tool_calls"]:
        tool = call.get("function") or call["custom"]
        arguments = tool.get("arguments") or tool.get("input", "")
        lines.append(f"[Called the tool {tool['name']}: {arguments}]")
    return {"role": "assistant", "content": "\n".join(lines)}


def _joined(messages: Messages) -> Messages:
    """Makes one message of neighbours that now are both the user's."""
    joined: Messages = []
    for message in messages:
        if not joined or not joined[-1]["role"] == message["role"] == "user":
            joined.append(message)
            continue
        # Only text has changed its role, so the earlier content is a string.
        earlier = joined.pop()["content"]
        content = message["content"]
        if isinstance(content, list):
            content = [{"type": "text", "text": earlier}, *content]
        else:
            content = f"{earlier}\n\n{content}"
        joined.append(message | {"content": content})
    return joined
