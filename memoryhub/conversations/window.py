"""Chooses the part of a transcript that a model sees. The result is always valid for a chat API."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memoryhub.text.tokens import message_tokens

CHAT_KEYS = ("role", "content", "name", "tool_calls", "tool_call_id")
NOT_IN_NAMES = re.compile(r"[\s<|\\/>]+")


@dataclass(frozen=True)
class Turn:
    seq: int
    message: dict[str, Any]
    pinned: bool = False

    @property
    def role(self) -> str:
        return self.message["role"]


def _for_chat_api(turn: Turn) -> Turn:
    message = {
        key: value
        for key, value in turn.message.items()
        if key in CHAT_KEYS and (value or key == "content")
    }
    if "name" in message:
        message["name"] = NOT_IN_NAMES.sub("_", message["name"])[:64]
    if turn.role != "assistant":
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or ""
    if turn.role != "tool":
        message.pop("tool_call_id", None)
    return Turn(turn.seq, message, turn.pinned)


def exchanges(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Groups each tool call with its results, leaving out results with no call and calls with no result."""
    groups: list[list[Turn]] = []
    open_calls: list[tuple[dict[str, Any], list[Turn]]] = []
    for turn in map(_for_chat_api, turns):
        if turn.role != "tool":
            groups.append([turn])
            open_calls += [
                (call, groups[-1]) for call in turn.message.get("tool_calls", [])
            ]
            continue
        for position in reversed(range(len(open_calls))):
            if open_calls[position][0].get("id", "") == turn.message.get(
                "tool_call_id"
            ):
                open_calls.pop(position)[1].append(turn)
                break
    unanswered = {id(call) for call, _ in open_calls}
    for message in (group[0].message for group in groups):
        if answered := [
            call for call in message.pop("tool_calls", []) if id(call) not in unanswered
        ]:
            message["tool_calls"] = answered
    return [
        group for group in groups if len(group) > 1 or group[0].message.get("content")
    ]


def _tokens(group: list[Turn]) -> int:
    return sum(message_tokens(turn.message) for turn in group)


def trim(
    turns: Iterable[Turn], max_messages: int, max_tokens: int | None = None
) -> list[Turn]:
    """The newest turns that fit. Pinned instructions come first, and count toward neither limit.

    The newest user message is kept whatever its size, and so are tool results that await a reply.
    """
    groups = exchanges(turns)
    pinned = [group[0] for group in groups if group[0].pinned]
    groups = [group for group in groups if not group[0].pinned]
    kept = set(
        [index for index, group in enumerate(groups) if group[0].role == "user"][-1:]
    )
    if groups and len(groups[-1]) > 1:
        kept.add(len(groups) - 1)
    count = sum(len(groups[index]) for index in kept)
    tokens = sum(_tokens(groups[index]) for index in kept) if max_tokens else 0
    for index in reversed(range(len(groups))):
        if index in kept:
            continue
        count += len(groups[index])
        tokens += _tokens(groups[index]) if max_tokens else 0
        if count > max_messages or (max_tokens and tokens > max_tokens):
            break
        kept.add(index)
    return pinned + [turn for index in sorted(kept) for turn in groups[index]]
