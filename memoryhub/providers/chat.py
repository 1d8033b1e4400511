"""A chat model behind any OpenAI-compatible address."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from memoryhub.core import limits
from memoryhub.core.database import release_connection
from memoryhub.core.errors import ModelFailure
from memoryhub.core.ids import new_id
from memoryhub.providers.client import make_client
from memoryhub.text.repair import repair

OVERLONG = re.compile(
    r"context.{0,20}(length|window|size)|too (long|many tokens)|maximum.{0,30}tokens",
    re.I,
)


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
    # False for a small local model, which is trusted to chat but not to call tools, extract or summarize.
    is_capable: bool = True

    def serving(self, name: str) -> "ChatModel":
        """Another model at the same provider."""
        return replace(self, name=name)

    def complete(self, messages: list[dict[str, Any]], /, **options: Any) -> Completion:
        with self._explaining_failures():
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
        pieces: list[str] = []
        calls: dict[int, dict[str, Any]] = {}
        finish_reason, length = "", 0
        with (
            self._explaining_failures(),
            self._create(messages, options, stream=True) as chunks,
        ):
            for choice in (
                choice for chunk in chunks for choice in chunk.choices or []
            ):
                finish_reason = choice.finish_reason or finish_reason
                for part in getattr(choice.delta, "tool_calls", None) or []:
                    _extend_call(calls, part)
                if piece := getattr(choice.delta, "content", None):
                    pieces.append(piece)
                    yield repair(piece)
                    if (length := length + len(piece)) > limits.MESSAGE_BYTES:
                        break
        completion = _checked(
            Completion("".join(pieces), list(calls.values()), finish_reason)
        )
        if not finish_reason:
            raise ModelFailure(
                "The model's reply was cut short. Send the message again.",
                code="model_cut_short",
            )
        return completion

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
        # As a body, not as arguments: a caller's options must not reach the SDK's own, such as headers.
        return client.chat.completions.create(
            model=self.name, messages=messages, stream=stream, extra_body=options
        )

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            code, message = self._explain(error)
            raise ModelFailure(message, code=code) from error

    def _explain(self, error: Exception) -> tuple[str, str]:
        import openai

        server = (
            f"The model server at {urlsplit(self.base_url).netloc.rpartition('@')[2]}"
        )
        kind = type(error).__name__
        if "Timeout" in kind:
            return (
                "model_timeout",
                f"{server} timed out. Try again, or raise MEMORYHUB_MODEL_TIMEOUT.",
            )
        if "Protocol" in kind + type(error.__cause__).__name__ or kind == "ReadError":
            return (
                "model_cut_short",
                f"{server} cut its reply short. Send the message again.",
            )
        if isinstance(error, openai.APIConnectionError):
            return (
                "model_unreachable",
                f"{server} could not be reached. Check its address and that it runs.",
            )
        if not isinstance(error, openai.APIError):
            return (
                "model_error",
                f"{server} sent something that is not a chat reply. Check its address.",
            )
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            return (
                "model_key_refused",
                f"{server} refused the API key ({status}). Set a valid key for it.",
            )
        if status == 429:
            return (
                "model_rate_limited",
                f"{server} is rate limited or out of quota (429). Wait and retry.",
            )
        body = error.body if isinstance(error.body, dict) else {}
        said = repair(str(body.get("message") or body.get("detail") or error.message))
        said = (said.replace(self.api_key, "[key]") if self.api_key else said)[:300]
        if OVERLONG.search(said):
            return (
                "model_context_too_long",
                f"The prompt is too long. Lower the agent's token limits. ({said})",
            )
        if status == 404:
            return (
                "model_not_found",
                f"{server} has no model '{self.name}' at that address (404): {said}",
            )
        code = "model_refused" if status in (400, 422) else "model_error"
        return (
            code,
            f"{server} answered with an error{f' ({status})' if status else ''}: {said}",
        )


def _usage(answer: Any) -> tuple[int, int] | None:
    counts = [
        getattr(answer.usage, name, None)
        for name in ("prompt_tokens", "completion_tokens")
    ]
    return (
        (counts[0], counts[1])
        if isinstance(counts[0], int) and isinstance(counts[1], int)
        else None
    )


def _tool_call(
    call_id: str | None, name: str | None, arguments: str | None
) -> dict[str, Any]:
    function = {"name": name or "", "arguments": arguments or ""}
    return {"id": call_id or new_id("call"), "type": "function", "function": function}


def _signature(call: Any) -> dict[str, Any]:
    """Gemini refuses a tool's result unless this comes back with the call."""
    return (
        {"extra_content": extra}
        if (extra := getattr(call, "extra_content", None))
        else {}
    )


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
    # An emoji that a stream split in two is joined before stray halves are replaced.
    text = completion.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if len(text.encode()) > limits.MESSAGE_BYTES - limits.KB:
        raise ModelFailure("The model's reply is over the limit of 1 MB for a message.")
    return replace(
        completion, text=repair(text), tool_calls=repair(completion.tool_calls)
    )
