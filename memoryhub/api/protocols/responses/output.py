"""Builds a response's output items from a reply's pieces, with the events that tell it.

A plain response is built in the same way, from one piece, so the two can't differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memoryhub.api.protocols.responses import reasoning, stored
from memoryhub.api.resources.records import Json
from memoryhub.providers.chat.model import Delta

# An event's type and its other keys. They may change later, so write them out at once.
Event = tuple[str, Json]
# For each kind of call: its item's type, the key of what it passes, and its events.
CALLS = {
    "function": ("function_call", "arguments", "response.function_call_arguments"),
    "custom": ("custom_tool_call", "input", "response.custom_tool_call_input"),
}
CITATION_KEYS = ("url", "title", "start_index", "end_index")


@dataclass
class Output:
    reply_id: str
    items: list[Json] = field(default_factory=list)
    # The last item and its last part, until they are done.
    _item: Json | None = None
    _part: Json | None = None

    def add(self, delta: Delta) -> Iterator[Event]:
        fields = delta.fields
        thought = fields.get("reasoning_content") or fields.get("reasoning")
        # A reply is one message, so thoughts that come amid its text have no place.
        if thought and isinstance(thought, str) and not self._is_in("message"):
            yield from self._think(thought)
        text = fields.get("content")
        # Only a write tells the server of a hang-up, so an empty piece is sent too.
        if text or (text == "" and self._is_in_part("output_text")):
            yield from self._say(text, _logprobs(delta.logprobs))
        if fields.get("refusal"):
            yield from self._refuse(fields["refusal"])

    def finish(self, message: Json, status: str) -> Iterator[Event]:
        """Adds what only the whole reply has: citations, and calls."""
        calls = message.get("tool_calls") or []
        if not calls and not self._is_in("message"):
            yield from self._open_part(_empty_text())
        if self._is_in_part("output_text"):
            yield from self._cite(message.get("annotations") or [])
        if seal := reasoning.sealed(message):
            if not self._is_in("reasoning"):
                yield from self._open_reasoning()
            self.items[-1]["encrypted_content"] = seal
        yield from self._close_item(status)
        for number, call in enumerate(calls):
            yield from self._call(call, number)

    def _is_in(self, kind: str) -> bool:
        return self._item is not None and self._item["type"] == kind

    def _is_in_part(self, kind: str) -> bool:
        return self._part is not None and self._part["type"] == kind

    def _event(self, name: str, /, **keys: Any) -> Event:
        """An event about the open item, and about its open part if it has one."""
        item = self.items[-1]
        place = {"item_id": item["id"], "output_index": len(self.items) - 1}
        if self._is_in_part("summary_text"):
            place["summary_index"] = 0
        elif self._part is not None:
            place["content_index"] = len(item["content"]) - 1
        return name, place | keys

    def _open_item(self, item: Json) -> Iterator[Event]:
        yield from self._close_item("completed")
        self._item = item | {"status": "in_progress"}
        self.items.append(self._item)
        added = {"output_index": len(self.items) - 1, "item": self._item}
        yield "response.output_item.added", added

    def _close_item(self, status: str) -> Iterator[Event]:
        if self._item is None:
            return
        yield from self._close_part()
        item, self._item = self._item, None
        item["status"] = status
        done = {"output_index": len(self.items) - 1, "item": item}
        yield "response.output_item.done", done

    def _open_reasoning(self) -> Iterator[Event]:
        item_id = stored.item_id(stored.REASONING, self.reply_id, len(self.items))
        yield from self._open_item({"id": item_id, "type": "reasoning", "summary": []})

    def _open_part(self, part: Json) -> Iterator[Event]:
        """Begins a part of the message, and the message if need be."""
        if not self._is_in("message"):
            message = {"id": self.reply_id, "type": "message", "role": "assistant"}
            yield from self._open_item({**message, "content": []})
        yield from self._close_part()
        self._part = part
        self.items[-1]["content"].append(part)
        yield self._event("response.content_part.added", part=part)

    def _close_part(self) -> Iterator[Event]:
        part = self._part
        if part is None:
            return
        if part["type"] == "summary_text":
            yield self._event("response.reasoning_summary_text.done", text=part["text"])
            yield self._event("response.reasoning_summary_part.done", part=part)
        elif part["type"] == "refusal":
            yield self._event("response.refusal.done", refusal=part["refusal"])
            yield self._event("response.content_part.done", part=part)
        else:
            whole = {"text": part["text"], "logprobs": part["logprobs"]}
            yield self._event("response.output_text.done", **whole)
            yield self._event("response.content_part.done", part=part)
        self._part = None

    def _think(self, text: str) -> Iterator[Event]:
        if self._part is None:
            yield from self._open_reasoning()
            self._part = {"type": "summary_text", "text": ""}
            self.items[-1]["summary"].append(self._part)
            yield self._event("response.reasoning_summary_part.added", part=self._part)
        self._part["text"] += text
        yield self._event("response.reasoning_summary_text.delta", delta=text)

    def _say(self, text: str, logprobs: list[Json]) -> Iterator[Event]:
        if not self._is_in_part("output_text"):
            yield from self._open_part(_empty_text())
        part = self.items[-1]["content"][-1]
        part["text"] += text
        part["logprobs"] += logprobs
        yield self._event("response.output_text.delta", delta=text, logprobs=logprobs)

    def _refuse(self, text: str) -> Iterator[Event]:
        if not self._is_in_part("refusal"):
            yield from self._open_part({"type": "refusal", "refusal": ""})
        self.items[-1]["content"][-1]["refusal"] += text
        yield self._event("response.refusal.delta", delta=text)

    def _cite(self, annotations: list[Any]) -> Iterator[Event]:
        listed = self.items[-1]["content"][-1]["annotations"]
        for citation in filter(None, map(_citation, annotations)):
            listed.append(citation)
            yield self._event(
                "response.output_text.annotation.added",
                annotation=citation,
                annotation_index=len(listed) - 1,
            )

    def _call(self, call: Json, number: int) -> Iterator[Event]:
        kind = "custom" if "custom" in call else "function"
        item_type, key, events = CALLS[kind]
        name, passed = call[kind]["name"], call[kind].get(key) or ""
        item_id = stored.item_id(stored.CALL, self.reply_id, number)
        item = {"id": item_id, "type": item_type, "call_id": call["id"], "name": name}
        yield from self._open_item(item | {key: ""})
        self.items[-1][key] = passed
        yield self._event(f"{events}.delta", delta=passed)
        yield self._event(f"{events}.done", **{"name": name, key: passed})
        yield from self._close_item("completed")


def _empty_text() -> Json:
    return {"type": "output_text", "text": "", "annotations": [], "logprobs": []}


def _logprobs(logprobs: Json | None) -> list[Json]:
    return (logprobs or {}).get("content") or []


def _citation(annotation: Any) -> Json | None:
    """None for an annotation that has no form in this protocol."""
    cited = annotation.get("url_citation") if isinstance(annotation, dict) else None
    if not isinstance(cited, dict) or any(key not in cited for key in CITATION_KEYS):
        return None
    return {"type": "url_citation"} | {key: cited[key] for key in CITATION_KEYS}
