"""A client for a MemoryHub server, which needs nothing but the standard library."""

from collections.abc import Sequence
from typing import Any

from memoryhub.integrations.transport import RETRIES, TIMEOUT, Transport, session_path
from memoryhub.integrations.values import Json


class Client:
    """Each method is one route of the HTTP API, and returns its JSON.

    Further keywords are the route's fields, or an `idempotency_key` of your own.
    `user_id` is the user of every call that names none, except `erase`. The address and
    the key default to MEMORYHUB_URL and MEMORYHUB_API_KEY. Threads may share a client.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        user_id: str | None = None,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> None:
        self.user_id = user_id
        self._transport = Transport(url, key, timeout=timeout, retries=retries)

    def chat(
        self, message: str | Sequence[Any], user_id: str | None = None, **fields: Any
    ) -> Json:
        """Answers a text or a list of messages. Go on with its `session_id`."""
        if fields.get("stream"):
            raise TypeError("Client doesn't stream. Use an OpenAI client with /v1.")
        name = "message" if isinstance(message, str) else "messages"
        return self._post("chat", {name: message, **fields}, user_id)

    def append(
        self, session_id: str, messages: Any, user_id: str | None = None, **fields: Any
    ) -> list[Json]:
        """Stores a message or a list of them, OpenAI's or LangChain's."""
        if not isinstance(messages, list | tuple):
            messages = [messages]
        path = f"{session_path(session_id)}/messages"
        return self._post(path, {"messages": messages, **fields}, user_id)["results"]

    def context(
        self, session_id: str | None = None, user_id: str | None = None, **fields: Any
    ) -> Json:
        """Builds the prompt for your own model, which is its `messages`."""
        return self._post("context", {"session_id": session_id, **fields}, user_id)

    def search(
        self, query: str, user_id: str | None = None, **fields: Any
    ) -> list[Json]:
        """Returns the relevant memories and messages, best first."""
        return self._post("search", {"query": query, **fields}, user_id)["results"]

    def remember(self, content: str, user_id: str | None = None, **fields: Any) -> Json:
        """Stores a memory. Without any user, it is shared by all."""
        return self._post("memories", {"content": content, **fields}, user_id)

    def feedback(
        self,
        message_id: str | None = None,
        rating: str | None = None,
        comment: str | None = None,
        *,
        session_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Json:
        """Rates a reply, or a whole session, as "good" or "bad"."""
        body = {
            "message_id": message_id,
            "session_id": session_id,
            "rating": rating,
            "comment": comment,
        }
        return self._transport.send(
            "POST", "feedback", body, idempotency_key=idempotency_key
        )

    def erase(self, user_id: str, *, wait: bool = True, **fields: Any) -> Json:
        """Erases a user, and returns the receipt. It needs an admin key."""
        return self._post("erasures", {"user_id": user_id, "wait": wait, **fields})

    def _post(self, path: str, body: Json, user_id: str | None = None) -> Json:
        if user_id is None:
            user_id = self.user_id
        if user_id is not None:
            body = {"user_id": user_id, **body}
        key = body.pop("idempotency_key", None)
        return self._transport.send("POST", path, body, idempotency_key=key)
