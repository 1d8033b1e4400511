"""Gets vectors from an OpenAI-compatible embedding server."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from django.conf import settings

from memoryhub.core.database import Vector, release_connection
from memoryhub.core.errors import ModelFailure
from memoryhub.providers.client import make_client
from memoryhub.providers.embeddings.conventions import Conventions
from memoryhub.providers.waits import asked_wait

TIMEOUT_SECONDS = 20
LONGEST_TEXT = 8000
SHORTEST_CUT = 16
# The default limit of Hugging Face's Text Embeddings Inference.
MOST_INPUTS = 32
# A text that any working server takes.
PROBE = "ready"
# How servers refuse a text or a batch for its size. llama.cpp answers 500.
REFUSING_STATUSES = (400, 413, 422, 500)


class InputRefused(Exception):
    """The server answered with an error that the texts may have caused."""


class WrongRowCount(Exception):
    """The server answered with more or fewer vectors than it was sent texts."""


def _busy(status: int, wait: float | None) -> ModelFailure:
    cause = f"its server is rate limited or overloaded, with the status {status}"
    failure = ModelFailure(
        f"The embedding model failed: {cause}.", cause=cause, is_transient=True
    )
    if wait is not None:
        failure.ask_to_wait(wait)
    return failure


class RemoteEncoder:
    def __init__(self, name: str, conventions: Conventions) -> None:
        self._name = name
        self._client = make_client(
            settings.MEMORYHUB_EMBEDDING_URL,
            settings.MEMORYHUB_EMBEDDING_API_KEY,
            TIMEOUT_SECONDS,
        )
        # It falls when the server shows that it takes fewer.
        self._most_inputs = MOST_INPUTS
        prefixes = (conventions.query_prefix, conventions.passage_prefix)
        self._shortest_cut = SHORTEST_CUT + max(map(len, prefixes))

    def encode(self, texts: Sequence[str]) -> list[Vector]:
        """A text that the server refuses is cut until it is taken, or gets zeros."""
        release_connection()
        inputs = [text[:LONGEST_TEXT] or " " for text in texts]
        vectors: list[Vector] = []
        while len(vectors) < len(inputs):
            start = len(vectors)
            vectors += self._encode_batch(inputs[start : start + self._most_inputs])
        return vectors

    def _encode_batch(self, texts: list[str]) -> list[Vector]:
        """Vectors for the texts, or for as many of the first as the server takes."""
        try:
            return self._request(texts)
        except InputRefused:
            # If this is refused too, the server is failing, and the error stands.
            (sample,) = self._request([PROBE])
        count = len(texts)
        while count > 1 and not self._takes(count):
            count = (count + 1) // 2
        vectors = self._in_smaller_requests(texts[:count])
        # A server that broke meanwhile must not leave sound texts without vectors.
        self._request([PROBE])
        if count < len(texts):
            self._most_inputs = count
        zeros = np.zeros_like(sample)
        return [zeros if vector is None else vector for vector in vectors]

    def _takes(self, count: int) -> bool:
        """Whether the server takes so many inputs when each of them is short."""
        try:
            self._request([PROBE] * count)
        except InputRefused:
            return False
        return True

    def _in_smaller_requests(self, texts: list[str]) -> Sequence[Vector | None]:
        """Halves a refused batch, and shortens a refused text. None is a lost cause."""
        with suppress(InputRefused):
            return self._request(texts)
        if len(texts) > 1:
            middle = len(texts) // 2
            first_half = self._in_smaller_requests(texts[:middle])
            second_half = self._in_smaller_requests(texts[middle:])
            return [*first_half, *second_half]
        (text,) = texts
        if len(text) <= self._shortest_cut:
            return [None]
        two_thirds = len(text) * 2 // 3
        return self._in_smaller_requests([text[:two_thirds]])

    def _request(self, texts: list[str]) -> list[Vector]:
        import openai

        try:
            answer = self._client.embeddings.create(
                model=self._name, input=texts, encoding_format="float"
            )
        except openai.APIStatusError as error:
            status = error.status_code
            wait = asked_wait(error.response.headers)
            if status == 429 or (status >= 500 and wait is not None):
                raise _busy(status, wait) from error
            if status in REFUSING_STATUSES:
                raise InputRefused from error
            raise
        if len(answer.data) != len(texts):
            raise WrongRowCount
        # Gemini leaves out an index of 0. Rows that have none at all keep their order.
        rows = sorted(answer.data, key=lambda row: row.index or 0)
        return [np.array(row.embedding, dtype=np.float32) for row in rows]
