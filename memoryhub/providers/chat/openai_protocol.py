"""OpenAI's chat completions protocol, which most model servers speak."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings

from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import openai_answers, openai_errors
from memoryhub.providers.chat.model import Completion, Json, Messages, Streaming
from memoryhub.providers.chat.remote import RemoteModel
from memoryhub.providers.client import make_client
from memoryhub.text.repair import repair

LIST_SECONDS = 15


def _chunks_of(stream: Any) -> Iterable[Json]:
    """A gateway may answer a request for a stream with a whole reply or an error."""
    response = stream.response
    is_called_json = "application/json" in response.headers.get("content-type", "")
    if is_called_json and response.read().lstrip().startswith(b"{"):
        return [openai_answers.as_chunk(response.json())]
    return stream


class OpenAIModel(RemoteModel):
    def stream(self, messages: Messages, /, **options: Any) -> Streaming:
        counting = self.preferring(stream_options={"include_usage": True})
        assert isinstance(counting, RemoteModel)
        return RemoteModel.stream(counting, messages, **options)

    def request(self, messages: Messages, options: Json) -> Completion:
        return openai_answers.read_answer(self._send(messages, options, stream=False))

    def request_stream(self, messages: Messages, options: Json) -> Streaming:
        with self._send(messages, options, stream=True) as stream:
            return (yield from openai_answers.read_stream(_chunks_of(stream)))

    def explain(self, error: Exception) -> ModelFailure:
        return openai_errors.explain(error, self)

    def names_at_server(self) -> list[str]:
        client = make_client(self.base_url, self.api_key, LIST_SECONDS)
        with self._calling():
            listed = client.get("/models", cast_to=object)
            # Together AI sends a bare list, and an Ollama without models sends null.
            rows = listed if isinstance(listed, list) else listed["data"] or []
            return sorted({repair(str(row["id"])) for row in rows})

    def _send(self, messages: Messages, options: Json, *, stream: bool) -> Any:
        # Imported here: it takes half a second, and the default install never needs it.
        import openai

        timeout = settings.MEMORYHUB_MODEL_TIMEOUT
        client = make_client(self.base_url, self.api_key, timeout)
        # As plain JSON both ways, since servers have fields that the SDK's types lack.
        return client.post(
            "/chat/completions",
            body=options | {"model": self.name, "messages": messages, "stream": stream},
            cast_to=object,
            stream=stream,
            stream_cls=openai.Stream[object],
        )
