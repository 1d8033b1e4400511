"""A chat model behind any OpenAI-compatible address."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from django.conf import settings

from memoryhub.core import health, limits
from memoryhub.core.database import release_connection
from memoryhub.core.errors import ModelFailure
from memoryhub.core.ids import new_id
from memoryhub.providers.chat.failures import explain
from memoryhub.providers.client import make_client
from memoryhub.text.repair import repair

PART = "chat model"
# The model works, and refused what one request asked of it.
REQUESTS_FAULT = ("model_context_too_long", "model_refused")


@dataclass
class Completion:
    text: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    finish_reason: str = ""
    usage: tuple[int, int] | None = None


@dataclass(frozen=True)
class ChatModel:
    name: str
    base_url: str
    api_key: str = field(repr=False)
    # False for a small local model, which only chats: no tools, facts or summaries.
    is_capable: bool = True
    # True if a request named it. That name may be a typo, and is never logged.
    is_callers_choice: bool = False

    def serving(self, name: str) -> "ChatModel":
        """Another model at the same provider."""
        return replace(self, name=name)

    def chosen_by_caller(self, name: str) -> "ChatModel":
        return replace(self, name=name, is_callers_choice=name != self.name)

    def complete(self, messages: list[dict[str, Any]], /, **options: Any) -> Completion:
        with self._watched():
            answer = self._create(messages, options)
            choice = answer.choices[0]
            calls = [
                _tool_call(call.id, call.function.name, call.function.arguments)
                | _signature(call)
                for call in choice.message.tool_calls or []
            ]
            text = choice.message.content or choice.message.refusal or ""
            return _checked(
                Completion(text, calls, choice.finish_reason or "", _usage(answer))
            )

    def stream(
        self, messages: list[dict[str, Any]], /, **options: Any
    ) -> Generator[str, None, Completion]:
        """Yields the text as it comes, and returns the whole."""
        with self._watched(), self._create(messages, options, stream=True) as chunks:
            return (yield from _read_stream(chunks))

    def _create(
        self,
        messages: list[dict[str, Any]],
        options: dict[str, Any],
        *,
        stream: bool = False,
    ) -> Any:
        release_connection()
        client = make_client(
            self.base_url, self.api_key, settings.MEMORYHUB_MODEL_TIMEOUT
        )
        # As a body, so that a caller's options can't set the SDK's, such as headers.
        return client.chat.completions.create(
            model=self.name, messages=messages, stream=stream, extra_body=options
        )

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Explains any failure of a call, and keeps the list of failing parts true."""
        identity = f"{self.base_url} {self.name}"
        try:
            yield
        except ModelFailure as failure:
            self._report(failure, identity)
            raise
        except Exception as error:
            explained = explain(error, self.name, self.base_url, self.api_key)
            self._report(explained, identity)
            raise explained from error
        health.report_model_recovery(identity)

    def _report(self, failure: ModelFailure, identity: str) -> None:
        failure.model = identity
        is_typo = self.is_callers_choice and failure.code == "model_not_found"
        if is_typo or failure.code in REQUESTS_FAULT:
            return
        named = PART if self.is_callers_choice else f"{PART} {self.name}"
        message = f"The {named} failed ({failure.code}). Chats with it get no reply."
        health.report_failure(PART, message, identity)


def _read_stream(chunks: Any) -> Generator[str, None, Completion]:
    pieces: list[str] = []
    calls: dict[int, dict[str, Any]] = {}
    finish_reason, length = "", 0
    choices = (choice for chunk in chunks for choice in chunk.choices or [])
    for choice in choices:
        finish_reason = choice.finish_reason or finish_reason
        for part in getattr(choice.delta, "tool_calls", None) or []:
            _extend_call(calls, part)
        if piece := getattr(choice.delta, "content", None):
            pieces.append(piece)
            yield repair(piece)
            length += len(piece)
            if length > limits.MESSAGE_BYTES:
                break
    whole = _checked(Completion("".join(pieces), list(calls.values()), finish_reason))
    if not finish_reason:
        raise ModelFailure(
            "The model's reply was cut short. Send the message again.",
            code="model_cut_short",
        )
    return whole


def _usage(answer: Any) -> tuple[int, int] | None:
    prompt = getattr(answer.usage, "prompt_tokens", None)
    reply = getattr(answer.usage, "completion_tokens", None)
    if isinstance(prompt, int) and isinstance(reply, int):
        return prompt, reply
    return None


def _tool_call(
    call_id: str | None, name: str | None, arguments: str | None
) -> dict[str, Any]:
    function = {"name": name or "", "arguments": arguments or ""}
    return {"id": call_id or new_id("call"), "type": "function", "function": function}


def _signature(call: Any) -> dict[str, Any]:
    """Gemini refuses a tool's result unless this comes back with the call."""
    extra = getattr(call, "extra_content", None)
    return {"extra_content": extra} if extra else {}


def _extend_call(calls: dict[int, dict[str, Any]], part: Any) -> None:
    # Some servers send each call whole, with no index or always the same one.
    is_another = part.index is None or (
        part.index in calls and part.id and part.id != calls[part.index]["id"]
    )
    position = len(calls) if is_another else part.index
    function = calls.setdefault(
        position, _tool_call(part.id, "", "") | _signature(part)
    )["function"]
    if part.function:
        function["name"] = part.function.name or function["name"]
        function["arguments"] += part.function.arguments or ""


def _checked(completion: Completion) -> Completion:
    # Joins an emoji that a stream split in two, before stray halves are replaced.
    text = completion.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if len(text.encode()) > limits.MESSAGE_BYTES - limits.KB:
        raise ModelFailure("The model's reply is over the limit of 1 MB for a message.")
    return replace(
        completion, text=repair(text), tool_calls=repair(completion.tool_calls)
    )
