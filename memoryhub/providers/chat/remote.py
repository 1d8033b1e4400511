"""What every protocol shares: our own settings, thinking, limits and failing parts.

To speak another protocol, subclass `RemoteModel` in one new module, and have
`connect.model_at` choose it.
"""

import json
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from typing import Any
from urllib.parse import urlsplit

from memoryhub.core import health, limits
from memoryhub.core.database import release_connection
from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures, thoughts
from memoryhub.providers.chat.model import ChatModel, Completion, Messages, Streaming
from memoryhub.providers.chat.preferences import Preferences
from memoryhub.providers.chat.quirks import BEGINS_THINKING
from memoryhub.text.repair import repair

PART = "chat model"
# The model works, and refused what one request asked of it.
REQUESTS_FAULT = (failures.CONTEXT_TOO_LONG, failures.REFUSED)


class RemoteModel(ChatModel):
    """A model behind a server. A protocol supplies the three abstract methods."""

    @abstractmethod
    def request(self, messages: Messages, options: dict[str, Any]) -> Completion:
        """Sends one request, and reads the answer."""

    @abstractmethod
    def request_stream(self, messages: Messages, options: dict[str, Any]) -> Streaming:
        """Sends one request, and yields the answer, repaired, as it comes.

        It stops reading past `limits.MESSAGE_BYTES`. A stream that ends early
        returns a completion with no `finish_reason`.
        """

    @abstractmethod
    def explain(self, error: Exception) -> ModelFailure:
        """Turns whatever a request raised into a code and some advice."""

    @property
    def host(self) -> str:
        """The host and port alone, since an address may hold a password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def complete(self, messages: Messages, /, **options: Any) -> Completion:
        quirks = self.quirks.of(self.digest)
        preferences = Preferences(self, messages, options, quirks)
        while True:
            try:
                with self._calling():
                    received = _storable(self.request(*preferences.next_try()))
                return self._conclude(received, preferences, quirks)
            except ModelFailure as failure:
                if not preferences.give_way(failure):
                    failure.left_out = frozenset(preferences.left_out)
                    self._report(failure)
                    raise

    def stream(self, messages: Messages, /, **options: Any) -> Streaming:
        quirks = self.quirks.of(self.digest)
        preferences = Preferences(self, messages, options, quirks)
        sorter = thoughts.Sorter(begins_thinking=BEGINS_THINKING in quirks)
        has_begun = False
        while True:
            pieces = self._stream_once(*preferences.next_try())
            try:
                with closing(pieces):
                    while True:
                        piece = next(pieces)
                        has_begun = True
                        yield from sorter.sort(piece)
            except StopIteration as end:
                completion = self._conclude(end.value, preferences, quirks)
                break
            except ModelFailure as failure:
                if has_begun or not preferences.give_way(failure):
                    failure.left_out = frozenset(preferences.left_out)
                    self._report(failure)
                    raise
        yield from sorter.finish(completion)
        return completion

    def _stream_once(self, messages: Messages, options: dict[str, Any]) -> Streaming:
        with self._calling():
            received = yield from self.request_stream(messages, options)
            completion = _storable(received)
            if not completion.finish_reason:
                failure = ModelFailure(
                    "The model's reply was cut short. Send the message again.",
                    code=failures.CUT_SHORT,
                    cause="its reply was cut short",
                    is_transient=True,
                )
                failure.usage = completion.usage
                raise failure
            return completion

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Explains any failure of a request."""
        try:
            release_connection()
            yield
        except ModelFailure:
            raise
        except Exception as error:
            raise self.explain(error) from error

    def _conclude(
        self, received: Completion, preferences: Preferences, quirks: set[str]
    ) -> Completion:
        """Notes what the answer shows about the model, and gives it its final form."""
        health.report_model_recovery(self._identity)
        preferences.learn()
        expected = BEGINS_THINKING in quirks
        completion, began_thinking = thoughts.apart(received, begins_thinking=expected)
        if began_thinking and not expected:
            self.quirks.add(self.digest, BEGINS_THINKING)
        elif expected and completion.text and not began_thinking:
            self.quirks.discard(self.digest, BEGINS_THINKING)
        # Gemini ends a tool call with "stop", at which clients don't run their tools.
        if completion.tool_calls and completion.finish_reason in ("stop", ""):
            completion = replace(completion, finish_reason="tool_calls")
        return replace(completion, left_out=frozenset(preferences.left_out))

    @property
    def _identity(self) -> str:
        return f"{self.base_url} {self.name}"

    def _report(self, failure: ModelFailure) -> None:
        """Lists the model as failing, unless the request was at fault."""
        failure.model = self._identity
        is_typo = self.is_callers_choice and failure.code == failures.NOT_FOUND
        is_setting = isinstance(failure, failures.SettingRefused) and failure.is_lasting
        if is_typo or is_setting or failure.code in REQUESTS_FAULT:
            return
        named = PART if self.is_callers_choice else f"{PART} {self.name}"
        message = f"The {named} {failure.summary}. Chats with it get no reply."
        health.report_failure(PART, message, self._identity)


def _whole_characters(text: str) -> str:
    """Joins an emoji that a stream split in two, before stray halves are replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _storable(completion: Completion) -> Completion:
    """Repairs characters that no database takes, and refuses an answer too long."""
    joined = replace(completion, text=_whole_characters(completion.text))
    values = {one.name: repair(getattr(joined, one.name)) for one in fields(joined)}
    repaired = Completion(**values)
    beside_text = [repaired.tool_calls, repaired.reasoning, repaired.annotations]
    for text in (repaired.text, json.dumps(beside_text, ensure_ascii=False)):
        if len(text.encode()) > limits.MESSAGE_BYTES - limits.KB:
            failure = ModelFailure(
                "The model's reply is over the limit of 1 MB for a message.",
                cause="its reply was over 1 MB",
            )
            failure.usage = completion.usage
            raise failure
    return repaired
