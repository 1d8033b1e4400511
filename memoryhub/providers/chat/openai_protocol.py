"""OpenAI's chat completions protocol, which most model servers speak.

Servers share no codes for their errors, so their own words are read here, and only
here.
"""

import re
from typing import Any

from django.conf import settings

from memoryhub.core import limits
from memoryhub.core.errors import ModelFailure
from memoryhub.core.ids import new_id
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.model import Completion, Messages, Streaming
from memoryhub.providers.chat.remote import RemoteModel
from memoryhub.providers.client import make_client
from memoryhub.text.repair import repair

ABOUT_LENGTH = re.compile(
    r"context.{0,20}(length|window|size)|too (long|many tokens)|maximum.{0,30}tokens",
    re.IGNORECASE,
)
ABOUT_TOOLS = re.compile("tool|function", re.IGNORECASE)
LONGEST_QUOTE = 300

ToolCall = dict[str, Any]


class OpenAIModel(RemoteModel):
    def request(self, messages: Messages, options: dict[str, Any]) -> Completion:
        return _read_answer(self._send(messages, options, stream=False))

    def request_stream(self, messages: Messages, options: dict[str, Any]) -> Streaming:
        with self._send(messages, options, stream=True) as chunks:
            return (yield from _read_stream(chunks))

    def explain(self, error: Exception) -> ModelFailure:
        failure = _explain(error, self)
        may_be_tools = failure.code in failures.MAYBE_UNSUPPORTED
        if may_be_tools and ABOUT_TOOLS.search(str(error)):
            return failures.ToolsRefused(failure.message, code=failure.code)
        return failure

    def _send(
        self, messages: Messages, options: dict[str, Any], *, stream: bool
    ) -> Any:
        timeout = settings.MEMORYHUB_MODEL_TIMEOUT
        client = make_client(self.base_url, self.api_key, timeout)
        # As a body, so that a caller's options can't set the SDK's, such as headers.
        return client.chat.completions.create(
            model=self.name, messages=messages, stream=stream, extra_body=options
        )


def _read_answer(answer: Any) -> Completion:
    choice = answer.choices[0]
    calls = []
    for sent in choice.message.tool_calls or []:
        calls.append(_tool_call(sent, sent.function.name, sent.function.arguments))
    text = choice.message.content or choice.message.refusal or ""
    return Completion(text, calls, choice.finish_reason or "", _usage(answer))


def _read_stream(chunks: Any) -> Streaming:
    pieces: list[str] = []
    calls: dict[int, ToolCall] = {}
    finish_reason = ""
    length = 0
    choices = (choice for chunk in chunks for choice in chunk.choices or [])
    for choice in choices:
        finish_reason = choice.finish_reason or finish_reason
        for part in getattr(choice.delta, "tool_calls", None) or []:
            _extend_call(calls, part)
        piece = getattr(choice.delta, "content", None)
        if piece:
            pieces.append(piece)
            yield repair(piece)
            length += len(piece)
            if length > limits.MESSAGE_BYTES:
                break
    return Completion("".join(pieces), list(calls.values()), finish_reason)


def _usage(answer: Any) -> tuple[int, int] | None:
    prompt_tokens = getattr(answer.usage, "prompt_tokens", None)
    reply_tokens = getattr(answer.usage, "completion_tokens", None)
    if isinstance(prompt_tokens, int) and isinstance(reply_tokens, int):
        return prompt_tokens, reply_tokens
    return None


def _tool_call(sent: Any, name: str | None, arguments: str | None) -> ToolCall:
    call = {
        "id": sent.id or new_id("call"),
        "type": "function",
        "function": {"name": name or "", "arguments": arguments or ""},
    }
    # Gemini refuses a tool's result unless this comes back with the call.
    signature = getattr(sent, "extra_content", None)
    if signature:
        call["extra_content"] = signature
    return call


def _position_of(part: Any, calls: dict[int, ToolCall]) -> int:
    """Which call a streamed part belongs to."""
    # Some servers send each call whole, with no index or always the same one.
    if part.index is None:
        return len(calls)
    if part.index in calls and part.id and part.id != calls[part.index]["id"]:
        return len(calls)
    return part.index


def _extend_call(calls: dict[int, ToolCall], part: Any) -> None:
    position = _position_of(part, calls)
    if position not in calls:
        calls[position] = _tool_call(part, name="", arguments="")
    if part.function:
        function = calls[position]["function"]
        function["name"] = part.function.name or function["name"]
        function["arguments"] += part.function.arguments or ""


def _explain(error: Exception, model: RemoteModel) -> ModelFailure:
    # Imported here: it takes half a second, and the default install never needs it.
    import openai

    server = f"The model server at {model.host}"
    # By name, since a stream raises the errors of the SDK's HTTP library unwrapped.
    kind = type(error).__name__
    kind_of_cause = type(error.__cause__).__name__
    if "Timeout" in kind:
        return ModelFailure(
            f"{server} timed out. Try again, or raise MEMORYHUB_MODEL_TIMEOUT.",
            code=failures.TIMEOUT,
        )
    if "Protocol" in kind or "Protocol" in kind_of_cause or kind == "ReadError":
        return ModelFailure(
            f"{server} cut its reply short. Send the message again.",
            code=failures.CUT_SHORT,
        )
    if isinstance(error, openai.APIConnectionError):
        return ModelFailure(
            f"{server} could not be reached. Check its address and that it runs.",
            code=failures.UNREACHABLE,
        )
    if not isinstance(error, openai.APIError):
        return ModelFailure(
            f"{server} sent something that is not a chat reply. Check its address."
        )
    status = getattr(error, "status_code", None)
    return _explain_answer(server, model.name, status, _quote(error, model.api_key))


def _quote(error: Any, api_key: str) -> str:
    """What the server said, without the key."""
    body = error.body if isinstance(error.body, dict) else {}
    said = repair(str(body.get("message") or body.get("detail") or error.message))
    if api_key:
        said = said.replace(api_key, "[key]")
    return said[:LONGEST_QUOTE]


def _explain_answer(
    server: str, model_name: str, status: int | None, said: str
) -> ModelFailure:
    """Explains an error that the server sent. One inside a stream has no status."""
    if status in (401, 403):
        return ModelFailure(
            f"{server} refused the API key ({status}). Set a valid key for it.",
            code=failures.KEY_REFUSED,
        )
    if status == 429:
        return ModelFailure(
            f"{server} is rate limited or out of quota (429). Wait and retry.",
            code=failures.RATE_LIMITED,
        )
    if ABOUT_LENGTH.search(said):
        return ModelFailure(
            f"The prompt is too long. Lower the agent's token limits. ({said})",
            code=failures.CONTEXT_TOO_LONG,
        )
    if status == 404:
        return ModelFailure(
            f"{server} has no model '{model_name}' at that address (404): {said}",
            code=failures.NOT_FOUND,
        )
    if not status:
        return ModelFailure(f"{server} answered with an error: {said}")
    message = f"{server} answered with an error ({status}): {said}"
    if status in (400, 422):
        return ModelFailure(message, code=failures.REFUSED)
    return ModelFailure(message, code=failures.OTHER_ERROR)
