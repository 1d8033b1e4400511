"""Reads a chat completion, whole or streamed, and drops nothing of it."""

import json
from collections.abc import Iterable
from typing import Any

from memoryhub.core import limits
from memoryhub.core.ids import new_id
from memoryhub.providers.chat.model import (
    REASONING_KEYS,
    Completion,
    Delta,
    Json,
    Streaming,
)
from memoryhub.providers.chat.usage import read_usage
from memoryhub.text.repair import repair
from memoryhub.text.thinking import CLOSING, OPENING

KNOWN_KEYS = ("role", "content", "tool_calls", "refusal", "annotations")
# Each kind of tool call, and its key that a stream sends in pieces.
INPUT_KEYS = {"function": "arguments", "custom": "input"}
# The keys of a block of `reasoning_details` that a stream sends in pieces.
DETAIL_TEXTS = ("text", "summary")


class ErrorInAnswer(Exception):
    """A gateway sent the status 200 before the model failed."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body


def read_answer(answer: Json) -> Completion:
    choice = _choice(answer)
    message = choice["message"]
    calls = []
    for sent in message.get("tool_calls") or []:
        calls.append(_new_call(sent))
        _extend_call(calls[-1], sent)
    return _completion(
        message,
        text=_text(message.get("content")),
        tool_calls=calls,
        finish_reason=choice.get("finish_reason") or "",
        usage=read_usage(answer.get("usage")),
        logprobs=choice.get("logprobs"),
    )


def as_chunk(answer: Json) -> Json:
    """A whole answer as the only chunk of a stream."""
    choice = _choice(answer)
    finish_reason = choice.get("finish_reason") or "stop"
    whole = choice | {"delta": choice["message"], "finish_reason": finish_reason}
    return answer | {"choices": [whole]}


def read_stream(chunks: Iterable[Json]) -> Streaming:
    answer = _StreamedAnswer()
    for chunk in chunks:
        # Some servers send a running total with every chunk, so the last one counts.
        answer.usage = read_usage(chunk.get("usage")) or answer.usage
        choice = _choice(chunk)
        fields = answer.add(choice)
        logprobs = choice.get("logprobs") or None
        if fields.keys() == {"content"} and not logprobs:
            yield repair(fields["content"])
        elif fields or logprobs:
            yield Delta(repair(fields), repair(logprobs))
        if answer.is_too_long:
            break
    return answer.completion()


def _choice(answer: Json) -> Json:
    choices = answer.get("choices") or [{}]
    error = answer.get("error") or choices[0].get("error")
    if error:
        raise ErrorInAnswer(error)
    return choices[0]


def _text(content: Any) -> str:
    """A message's content as text. Mistral sends parts, with its thinking in some."""
    if not isinstance(content, list):
        return content or ""
    texts = []
    for part in content:
        if part.get("type") == "thinking":
            texts.append(OPENING + _text(part.get("thinking")) + CLOSING)
        else:
            texts.append(part.get("text") or "")
    return "".join(texts)


def _completion(message: Json, **read: Any) -> Completion:
    # A result names its call by id, and some servers give every call the same one.
    ids = set()
    for call in read["tool_calls"]:
        if call["id"] in ids:
            call["id"] = new_id("call")
        ids.add(call["id"])
    reasoning = {}
    other = {}
    for key, value in message.items():
        # DeepSeek wants even an empty `reasoning_content` back.
        if key in REASONING_KEYS and (value or value == ""):
            reasoning[key] = value
        elif key not in KNOWN_KEYS and value:
            other[key] = value
    return Completion(
        reasoning=reasoning,
        refusal=str(message.get("refusal") or ""),
        annotations=message.get("annotations") or [],
        other=other,
        **read,
    )


def _new_call(sent: Json) -> Json:
    kind = "custom" if sent.get("custom") else "function"
    return {
        "id": sent.get("id") or new_id("call"),
        "type": kind,
        kind: {"name": "", INPUT_KEYS[kind]: ""},
    }


def _extend_call(call: Json, part: Json) -> None:
    kind = call["type"]
    tool = call[kind]
    given = part.get(kind) or {}
    tool["name"] = given.get("name") or tool["name"]
    more_input = given.get(INPUT_KEYS[kind])
    if isinstance(more_input, dict):
        more_input = json.dumps(more_input)
    tool[INPUT_KEYS[kind]] += more_input or ""
    # Gemini refuses a tool's result unless this comes back with the call.
    if part.get("extra_content"):
        call["extra_content"] = part["extra_content"]


def _continues(block: Json, part: Json) -> bool:
    """Whether a streamed part of `reasoning_details` is more of the block before it."""
    if "data" in part or block.get("signature"):
        return False
    for key in ("type", "index", "id"):
        if part.get(key) is not None and block.get(key) not in (None, part[key]):
            return False
    return True


def _extend_details(blocks: list[Json], parts: list[Json]) -> None:
    """Joins each block's pieces, since a signature holds only for its whole text."""
    for part in parts:
        if not blocks or not _continues(blocks[-1], part):
            blocks.append(dict(part))
            continue
        block = blocks[-1]
        for key, value in part.items():
            if key in DETAIL_TEXTS:
                block[key] = (block.get(key) or "") + (value or "")
            elif value:
                block[key] = value


class _StreamedAnswer:
    """Puts a stream's chunks together."""

    def __init__(self) -> None:
        self.usage: Json | None = None
        self._texts: dict[str, list[str]] = {}
        self._message: Json = {}
        self._calls: list[Json] = []
        self._calls_by_index: dict[int | None, Json] = {}
        self._finish_reason = ""
        self._lengths: dict[str, int] = {}

    @property
    def is_too_long(self) -> bool:
        return any(length > limits.MESSAGE_BYTES for length in self._lengths.values())

    def add(self, choice: Json) -> Json:
        """Returns the fields to pass on. Tool calls wait, since some may be ours."""
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        fields = dict(choice.get("delta") or {})
        fields.pop("role", None)
        fields["content"] = _text(fields.get("content"))
        for part in fields.pop("tool_calls", None) or []:
            call = self._call_of(part)
            _extend_call(call, part)
            kind = call["type"]
            self._lengths["tool_calls"] = len(call[kind][INPUT_KEYS[kind]])
        for key, value in fields.items():
            self._keep(key, value)
        return {key: value for key, value in fields.items() if value}

    def _keep(self, key: str, value: Any) -> None:
        if key not in KNOWN_KEYS and key not in REASONING_KEYS:
            return
        if isinstance(value, str):
            self._texts.setdefault(key, []).append(value)
            self._lengths[key] = self._lengths.get(key, 0) + len(value)
        elif key == "reasoning_details" and value:
            _extend_details(self._message.setdefault(key, []), value)
        elif isinstance(value, list):
            self._message.setdefault(key, []).extend(value)
        elif value:
            self._message[key] = value

    def _call_of(self, part: Json) -> Json:
        """The call that a part belongs to, which may be a new one."""
        index = part.get("index")
        call = self._calls_by_index.get(index)
        # Some servers send each call whole, with no index or always the same one.
        if part.get("id"):
            is_new = call is not None and part["id"] != call["id"]
        else:
            is_new = index is None and bool((part.get("function") or {}).get("name"))
        if call is None or is_new:
            call = self._calls_by_index[index] = _new_call(part)
            self._calls.append(call)
        return call

    def completion(self) -> Completion:
        texts = {key: "".join(pieces) for key, pieces in self._texts.items()}
        return _completion(
            self._message | texts,
            text=texts.get("content", ""),
            tool_calls=self._calls,
            finish_reason=self._finish_reason,
            usage=self.usage,
        )
