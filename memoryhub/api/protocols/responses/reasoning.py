"""Seals the reasoning behind tool calls, for a client to send back with them.

A turn that continues its session has the stored copy. This one serves where there is
none, as for an agent with memory off.
"""

import json
from typing import Any

from cryptography.fernet import InvalidToken

from memoryhub.api.resources.records import Json
from memoryhub.core.crypto import decrypt, encrypt
from memoryhub.text.thinking import REASONING_KEYS

# Other things are encrypted with the same key, and must not be opened here.
LABEL = "reasoning:"


def sealed(message: Json) -> str:
    """Empty unless the message has calls, and something that must go with them."""
    calls = message.get("tool_calls") or []
    keys = {key: message[key] for key in REASONING_KEYS if key in message}
    signatures = {
        call["id"]: call["extra_content"] for call in calls if "extra_content" in call
    }
    if not calls or not (keys or signatures):
        return ""
    return encrypt(LABEL + json.dumps({"keys": keys, "signatures": signatures}))


def restore(message: Json, seal: Any) -> None:
    """Puts the reasoning back. What another server sealed is no use, and is dropped."""
    if not isinstance(seal, str) or not message.get("tool_calls"):
        return
    try:
        text = decrypt(seal)
    except InvalidToken:
        return
    if not text.startswith(LABEL):
        return
    opened = json.loads(text.removeprefix(LABEL))
    message |= opened["keys"]
    for call in message["tool_calls"]:
        if call.get("id") in opened["signatures"]:
            call["extra_content"] = opened["signatures"][call["id"]]
