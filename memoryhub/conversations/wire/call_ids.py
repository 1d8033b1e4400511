"""Gives each tool call of a prompt an id that is its own, and that its server takes."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace
from itertools import count

from memoryhub.conversations.wire.chat_form import Json
from memoryhub.conversations.wire.exchanges import Turn

SHORT_LENGTH = 9
# The only form that Mistral takes. Every other server takes it too.
SHORT = re.compile(f"[a-zA-Z0-9]{{{SHORT_LENGTH}}}")
# OpenAI's limit, in Anthropic's alphabet.
PORTABLE = re.compile("[a-zA-Z0-9_-]{1,40}")
ANY = re.compile(".+", re.DOTALL)


def with_usable_ids(pieces: list[Turn], *, short: bool) -> list[Turn]:
    """Replaces the ids that must be replaced. Results must follow their calls.

    The calls since the newest question are the model's own, and it may have put a
    meaning in their ids. So those stay in any form, and win where an id is repeated.
    """
    taken: set[str] = set()
    allowed = SHORT if short else ANY
    results: list[Turn] = []
    newest_first: list[Turn] = []
    for piece in reversed(pieces):
        if piece.role == "tool":
            results.insert(0, piece)
            continue
        if "tool_calls" in piece.message:
            newest_first += reversed(_renamed(piece, results, allowed, taken))
            results = []
        else:
            newest_first.append(piece)
        if piece.role == "user" and not short:
            allowed = PORTABLE
    return newest_first[::-1]


def _renamed(
    asking: Turn, results: list[Turn], allowed: re.Pattern[str], taken: set[str]
) -> list[Turn]:
    """A message and its results, with new ids where needed. Adds to `taken`."""
    calls = []
    new_ids = defaultdict(list)
    for call in asking.message["tool_calls"]:
        call_id = call["id"]
        if call_id in taken or not allowed.fullmatch(call_id):
            call_id = _free_id(call_id, taken)
        taken.add(call_id)
        new_ids[call["id"]].append(call_id)
        calls.append(call | {"id": call_id})

    message = asking.message | {"tool_calls": calls}
    if isinstance(message.get("reasoning_details"), list):
        details = message["reasoning_details"]
        message["reasoning_details"] = [_following(one, new_ids) for one in details]
    renamed = [replace(asking, message=message)]
    for result in results:
        answered = {"tool_call_id": new_ids[result.answered_id].pop(0)}
        renamed.append(replace(result, message=result.message | answered))
    return renamed


def _following(detail: Json, new_ids: dict[str, list[str]]) -> Json:
    """OpenRouter ties a signature to its call by the call's id."""
    named = detail.get("id") if isinstance(detail, dict) else None
    if isinstance(named, str) and named in new_ids:
        return detail | {"id": new_ids[named][0]}
    return detail


def _free_id(old: str, taken: set[str]) -> str:
    """Made from the old one, so that a server's cache of the prompt still matches."""
    digests = (hashlib.sha256(f"{old}:{n}".encode()).hexdigest() for n in count())
    candidates = (digest[:SHORT_LENGTH] for digest in digests)
    return next(candidate for candidate in candidates if candidate not in taken)
