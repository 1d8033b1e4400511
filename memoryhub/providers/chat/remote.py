"""What every protocol shares: limits on the answer, and the list of failing parts.

To speak another protocol, subclass `RemoteModel` in one new module, and have
`connect.model_at` choose it.
"""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from memoryhub.core import health, limits
from memoryhub.core.database import release_connection
from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.model import ChatModel, Completion, Messages, Streaming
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
        """Sends one request, and yields the answer's text, repaired, as it comes.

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
        with self._calling():
            return _storable(self.request(messages, options))

    def stream(self, messages: Messages, /, **options: Any) -> Streaming:
        with self._calling():
            received = yield from self.request_stream(messages, options)
            completion = _storable(received)
            if not completion.finish_reason:
                raise ModelFailure(
                    "The model's reply was cut short. Send the message again.",
                    code=failures.CUT_SHORT,
                )
            return completion

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Explains any failure of a call, and keeps the list of failing parts true."""
        identity = f"{self.base_url} {self.name}"
        try:
            release_connection()
            yield
        except ModelFailure as failure:
            self._report(failure, identity)
            raise
        except Exception as error:
            explained = self.explain(error)
            self._report(explained, identity)
            raise explained from error
        health.report_model_recovery(identity)

    def _report(self, failure: ModelFailure, identity: str) -> None:
        failure.model = identity
        is_typo = self.is_callers_choice and failure.code == failures.NOT_FOUND
        if is_typo or failure.code in REQUESTS_FAULT:
            return
        named = PART if self.is_callers_choice else f"{PART} {self.name}"
        message = f"The {named} failed ({failure.code}). Chats with it get no reply."
        health.report_failure(PART, message, identity)


def _storable(completion: Completion) -> Completion:
    """Repairs characters that no database takes, and refuses an answer too long."""
    # Joins an emoji that a stream split in two, before stray halves are replaced.
    encoded = completion.text.encode("utf-16", "surrogatepass")
    text = encoded.decode("utf-16", "replace")
    if len(text.encode()) > limits.MESSAGE_BYTES - limits.KB:
        raise ModelFailure("The model's reply is over the limit of 1 MB for a message.")
    tool_calls = repair(completion.tool_calls)
    return replace(completion, text=repair(text), tool_calls=tool_calls)
