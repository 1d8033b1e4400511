"""Pairs tool calls with their results, and leaves out what no chat API would take.

Messages keep the form that they came in, which may be Anthropic's.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from memoryhub.conversations.wire.chat_form import (
    LONGEST_NAME,
    Json,
    blocks_in,
    calls_in,
    is_thinking,
    parts_of,
)
from memoryhub.text.thinking import REASONING_KEYS, without_thinking

NOT_IN_NAMES = re.compile(r"[\s<|\\/>]+")
# For a `function_call`, which has none.
LEGACY_ID = "function_call"


@dataclass(frozen=True)
class Turn:
    """One message of a window, with its place in the transcript."""

    seq: int
    message: Json
    pinned: bool = False
    # Whether a drop-in caller sent it with the request that is being answered.
    is_sent: bool = False

    @property
    def role(self) -> str:
        """Anthropic's API files a tool's result under `user`. Here it is a `tool`."""
        role = self.message["role"]
        if role == "user" and _is_only_results(self.message.get("content")):
            return "tool"
        return role

    @property
    def answered_id(self) -> str:
        """The id of the call whose result this is. Empty if it names none."""
        named = self.message.get("tool_call_id")
        blocks = blocks_in(self.message, "tool_result")
        if blocks and not named:
            named = blocks[0].get("tool_use_id")
        return str(named or "")


# A message, followed by the results of the tools that it called.
Group = list[Turn]
# A tool call that has no result yet, and the group that made it.
OpenCall = tuple[Json, Group]


def exchanges(turns: Iterable[Turn]) -> list[Group]:
    """Groups each message with the results of its tool calls, one result a turn.

    Results with no call, calls with no result, empty messages and thinking that led to
    no call are left out.
    """
    groups: list[Group] = []
    open_calls: list[OpenCall] = []
    for whole in turns:
        for turn in _results_apart(_for_chat_api(whole)):
            if turn.role == "tool":
                _join_its_call(turn, open_calls)
                continue
            group = [turn]
            groups.append(group)
            # The newest message's calls come first, in their own order.
            open_calls[:0] = [(call, group) for call in calls_in(turn.message)]

    # By identity, since a client may send two calls that are alike.
    unanswered = {id(call) for call, _ in open_calls}
    for group in groups:
        if group[0].role == "assistant":
            _keep_answered_calls(group[0].message, unanswered)
    return [group for group in groups if len(group) > 1 or _says_something(group[0])]


def rejoined(group: Group) -> Group:
    """The group with the `tool_result` blocks of one message together again."""
    joined = group[:1]
    for turn in group[1:]:
        last = joined[-1]
        if turn.seq == last.seq and turn.message["role"] == "user":
            blocks = last.message["content"] + turn.message["content"]
            joined[-1] = _with_content(last, blocks)
        else:
            joined.append(turn)
    return joined


def _is_only_results(content: object) -> bool:
    if not isinstance(content, list) or not content:
        return False
    return all(part.get("type") == "tool_result" for part in content)


def _says_something(turn: Turn) -> bool:
    for part in parts_of(turn.message.get("content")):
        text = part.get("text")
        if not isinstance(text, str) or text.strip():
            return True
    return False


def _with_content(turn: Turn, content: list[Json]) -> Turn:
    return replace(turn, message=turn.message | {"content": content})


def _results_apart(turn: Turn) -> list[Turn]:
    """A turn for each `tool_result` block, and then one for what else the user said."""
    results = blocks_in(turn.message, "tool_result")
    if turn.message["role"] != "user" or not results:
        return [turn]
    rest = [part for part in turn.message["content"] if part not in results]
    apart = [_with_content(turn, [result]) for result in results]
    return [*apart, _with_content(turn, rest)]


def _join_its_call(result: Turn, open_calls: list[OpenCall]) -> None:
    """Adds a result to the group of the newest open call with its id, if any.

    A result that names no call, as in the API before `tool_calls`, takes any.
    """
    wanted = result.answered_id
    for position, (call, group) in enumerate(open_calls):
        call_id = str(call.get("id") or "")
        if wanted in (call_id, ""):
            if not wanted:
                result.message["tool_call_id"] = call_id
            group.append(result)
            del open_calls[position]
            return


def _keep_answered_calls(message: Json, unanswered: set[int]) -> None:
    """Removes the other calls, and the reasoning if no call is left."""
    answered = [call for call in calls_in(message) if id(call) not in unanswered]
    calls = message.pop("tool_calls", [])
    kept = [call for call in calls if id(call) not in unanswered]
    if kept:
        # Gemini signs only the first of several calls.
        if calls[0].get("extra_content"):
            kept[0] = {"extra_content": calls[0]["extra_content"]} | kept[0]
        message["tool_calls"] = kept
    if not answered:
        for key in REASONING_KEYS:
            message.pop(key, None)

    def stays(part: Json) -> bool:
        if part.get("type") == "tool_use":
            is_answered = part.get("id") in [call.get("id") for call in answered]
            return is_answered and id(part) not in unanswered
        return bool(answered) or not is_thinking(part)

    if isinstance(message.get("content"), list):
        message["content"] = [part for part in message["content"] if stays(part)]


def _for_chat_api(turn: Turn) -> Turn:
    """A copy of the turn with only what a chat API accepts for its role."""
    given = turn.message
    message = {"role": given["role"]}
    if given["role"] == "assistant":
        message |= _reply_fields(given)
    else:
        message["content"] = given.get("content") or ""
    if given.get("name"):
        message["name"] = NOT_IN_NAMES.sub("_", given["name"])[:LONGEST_NAME]
    if given["role"] == "tool" and given.get("tool_call_id"):
        message["tool_call_id"] = given["tool_call_id"]
    return replace(turn, message=message)


def _reply_fields(reply: Json) -> Json:
    fields = {key: reply[key] for key in REASONING_KEYS if reply.get(key) is not None}
    content = reply.get("content")
    if not content and isinstance(reply.get("refusal"), str):
        fields["content"] = reply["refusal"]
    elif isinstance(content, list):
        fields["content"] = [_without_think_tags(part) for part in content]
    elif "content" in reply:
        fields["content"] = content and without_thinking(content)

    if reply.get("tool_calls"):
        fields["tool_calls"] = [dict(call) for call in reply["tool_calls"]]
    elif isinstance(reply.get("function_call"), dict):
        call = {"id": LEGACY_ID, "type": "function", "function": reply["function_call"]}
        fields["tool_calls"] = [call]
    return fields


def _without_think_tags(part: Json) -> Json:
    if isinstance(part.get("text"), str):
        return part | {"text": without_thinking(part["text"])}
    return dict(part)
