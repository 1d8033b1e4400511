"""Gets vectors from an OpenAI-compatible embedding server."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from django.conf import settings

from memoryhub.core.database import Vector, release_connection
from memoryhub.providers.client import make_client

TIMEOUT_SECONDS = 20
LONGEST_TEXT = 8000
SHORTEST_CUT = 16
# How servers refuse a text or a batch for its size. llama.cpp answers 500.
REFUSING_STATUSES = (400, 413, 422, 500)


class InputRefused(Exception):
    """The server answered with an error that the texts may have caused."""


class RemoteEncoder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._client = make_client(
            settings.MEMORYHUB_EMBEDDING_URL,
            settings.MEMORYHUB_EMBEDDING_API_KEY,
            TIMEOUT_SECONDS,
        )

    def encode(self, texts: Sequence[str]) -> list[Vector]:
        """A text that the server refuses is cut until it is taken, or gets zeros."""
        release_connection()
        inputs = [text[:LONGEST_TEXT] or " " for text in texts]
        try:
            return self._request(inputs)
        except InputRefused:
            # If this is refused too, the server is failing, and the error stands.
            (sample,) = self._request(["ready"])
        vectors = self._in_smaller_requests(inputs)
        # A server that broke meanwhile must not leave sound texts without vectors.
        self._request(["ready"])
        zeros = np.zeros_like(sample)
        return [zeros if vector is None else vector for vector in vectors]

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
        if len(text) <= SHORTEST_CUT:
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
            if error.status_code in REFUSING_STATUSES:
                raise InputRefused from error
            raise
        rows = {item.index: item.embedding for item in answer.data}
        return [np.array(rows[index], dtype=np.float32) for index in range(len(texts))]
