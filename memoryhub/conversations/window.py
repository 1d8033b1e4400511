"""Chooses the part of a transcript that a model sees, always valid for a chat API."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memoryhub.text.tokens import total_tokens

CHAT_KEYS = ("role", "content", "name", "tool_calls", "tool_call_id")
NOT_IN_NAMES = re.compile(r"[\s<|\\/>]+")
LONGEST_NAME = 64


@dataclass(frozen=True)
class Turn:
    """One message of a window, with its place in the transcript."""

    seq: int
    message: dict[str, Any]
    pinned: bool = False

    @property
    def role(self) -> str:
        return self.message["role"]


# A message, followed by the results of the tools that it called.
Group = list[Turn]
# A tool call that has no result yet, and the group that made it.
OpenCall = tuple[dict[str, Any], Group]


def turn_tokens(turns: Iterable[Turn]) -> int:
    return total_tokens(turn.message for turn in turns)


def trim(
    turns: Iterable[Turn], max_messages: int, max_tokens: int | None = None
) -> list[Turn]:
    """The newest turns that fit the limits, after any pinned instructions.

    Pinned instructions count toward neither limit. The newest user message is kept
    whatever its size, and so are tool results that await a reply.
    """
    all_groups = exchanges(turns)
    pinned = [group[0] for group in all_groups if group[0].pinned]
    groups = [group for group in all_groups if not group[0].pinned]

    kept = _always_kept(groups)
    count = sum(len(groups[index]) for index in kept)
    tokens = 0
    if max_tokens:
        tokens = sum(turn_tokens(groups[index]) for index in kept)
    for index in reversed(range(len(groups))):
        if index in kept:
            continue
        count += len(groups[index])
        if count > max_messages:
            break
        if max_tokens:
            tokens += turn_tokens(groups[index])
            if tokens > max_tokens:
                break
        kept.add(index)
    return pinned + [turn for index in sorted(kept) for turn in groups[index]]


def _always_kept(groups: list[Group]) -> set[int]:
    """The positions of the newest question, and of tool results at the very end."""
    kept = set()
    questions = [index for index, group in enumerate(groups) if group[0].role == "user"]
    if questions:
        kept.add(questions[-1])
    if groups and len(groups[-1]) > 1:
        kept.add(len(groups) - 1)
    return kept


def exchanges(turns: Iterable[Turn]) -> list[Group]:
    """Groups each message with the results of its tool calls.

    Results with no call, calls with no result and empty messages are left out.
    """
    groups: list[Group] = []
    open_calls: list[OpenCall] = []
    for turn in map(_for_chat_api, turns):
        if turn.role == "tool":
            _join_its_call(turn, open_calls)
            continue
        group = [turn]
        groups.append(group)
        for call in turn.message.get("tool_calls", []):
            open_calls.append((call, group))

    # By identity, since a client may send two calls that are alike.
    unanswered = {id(call) for call, _ in open_calls}
    usable = []
    for group in groups:
        message = group[0].message
        calls = message.pop("tool_calls", [])
        answered = [call for call in calls if id(call) not in unanswered]
        if answered:
            message["tool_calls"] = answered
        if answered or message.get("content"):
            usable.append(group)
    return usable


def _join_its_call(result: Turn, open_calls: list[OpenCall]) -> None:
    """Adds a result to the group of the newest open call with its id, if any."""
    for position in reversed(range(len(open_calls))):
        call, group = open_calls[position]
        if call.get("id", "") == result.message.get("tool_call_id"):
            group.append(result)
            del open_calls[position]
            return


def _for_chat_api(turn: Turn) -> Turn:
    """A copy of the turn with only what a chat API accepts for its role."""
    message = {
        key: value
        for key, value in turn.message.items()
        if key in CHAT_KEYS and (value or key == "content")
    }
    if "name" in message:
        message["name"] = NOT_IN_NAMES.sub("_", message["name"])[:LONGEST_NAME]
    if turn.role != "assistant":
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or ""
    if turn.role != "tool":
        message.pop("tool_call_id", None)
    return Turn(turn.seq, message, turn.pinned)
