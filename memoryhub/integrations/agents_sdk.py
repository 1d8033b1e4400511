"""A session for the OpenAI Agents SDK, kept by a MemoryHub server."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from memoryhub.core.errors import NotFound
from memoryhub.integrations.transport import Transport, encoded, session_path
from memoryhub.integrations.values import Json

# The most that one request holds: within the API's limits, unless one item isn't.
PAGE_SIZE = 1000
BATCH_BYTES = 8 * 2**20
# In characters, which keeps it within the API's 8 KB.
LONGEST_QUERY = 2000


def _batches(items: list[Any]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    batch_size = 0
    for item in items:
        size = len(encoded(item))
        if batch and (len(batch) == PAGE_SIZE or batch_size + size > BATCH_BYTES):
            yield batch
            batch = []
            batch_size = 0
        batch.append(item)
        batch_size += size
    if batch:
        yield batch


def _without_orphans(items: list[Json]) -> list[Json]:
    """Leaves out each result whose call isn't before it, which a model would refuse."""
    called = []
    kept = []
    for item in items:
        if not str(item.get("type")).endswith("_output"):
            called += [item.get("call_id"), item.get("id")]
        elif item.get("call_id") and item["call_id"] not in called:
            continue
        kept.append(item)
    return kept


def _question_in(items: list[Json]) -> str | None:
    """The words of the newest user message."""
    asked = [item.get("content") for item in items if item.get("role") == "user"]
    if not asked:
        return None
    words = asked[-1]
    if isinstance(words, list):
        words = " ".join(part["text"] for part in words if "text" in part)
    return (words or "")[-LONGEST_QUERY:].strip() or None


class MemoryHubSession:
    """A session to pass to `Runner.run(session=)`.

    The address and the key default to MEMORYHUB_URL and MEMORYHUB_API_KEY.
    """

    session_settings: Any = None

    def __init__(
        self,
        session_id: str,
        *,
        user_id: str | None = None,
        agent: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        session_settings: Any = None,
    ) -> None:
        self.session_id = session_id
        self.user_id = user_id
        self.agent = agent
        self.session_settings = session_settings
        self._transport = Transport(base_url, api_key)
        self._path = f"{session_path(session_id)}/items"
        # Of the last `recall`. The server gives it to the first reply that follows.
        self._context_id: str | None = None

    @property
    def headers(self) -> dict[str, str]:
        """Names this session and its user to MemoryHub's /v1, if that is the model."""
        named = {"x-session-id": self.session_id, "x-user-id": self.user_id}
        return {name: quote(str(value)) for name, value in named.items() if value}

    async def _request(self, method: str, path: str, body: Json | None = None) -> Json:
        return await asyncio.to_thread(self._transport.send, method, path, body)

    def _address(self, **query: Any) -> str:
        if self.user_id:
            query["user_id"] = self.user_id
        return f"{self._path}?{urlencode(query)}"

    async def _newest(self, count: int | None) -> list[Json]:
        """Messages with their items, newest first, until they hold over `count`."""
        size = PAGE_SIZE if count is None else min(count + 1, PAGE_SIZE)
        address = self._address(limit=size)
        messages: list[Json] = []
        while True:
            try:
                page = await self._request("GET", address)
            except NotFound as error:
                if error.field != "session_id":
                    raise
                return []
            messages += [message for message in page["results"] if message["items"]]
            held = sum(len(message["items"]) for message in messages)
            if not page["next"] or (count is not None and held > count):
                return messages
            _, _, query = page["next"].partition("?")
            address = f"{self._path}?{query}"

    def _default_limit(self) -> int | None:
        if isinstance(self.session_settings, dict):
            return self.session_settings.get("limit")
        return getattr(self.session_settings, "limit", None)

    async def get_items(self, limit: int | None = None) -> list[Any]:
        """The latest items, oldest first. A result whose call was cut is left out."""
        if limit is None:
            limit = self._default_limit()
        if limit is not None and limit <= 0:
            return []
        messages = await self._newest(limit)
        items = [item for message in reversed(messages) for item in message["items"]]
        if limit is None or len(items) <= limit:
            return items
        return _without_orphans(items[-limit:])

    async def add_items(self, items: list[Any]) -> None:
        for batch in _batches(items):
            body = {
                "items": batch,
                "user_id": self.user_id,
                "agent": self.agent,
                "context_id": self._context_id,
            }
            await self._request("POST", self._path, body)

    async def pop_item(self) -> Any:
        # It names what it removes, so that neither a retry nor a race takes another.
        while messages := await self._newest(0):
            last = messages[0]
            body = {"message_id": last["message_id"], "count": len(last["items"])}
            if (await self._request("POST", f"{self._path}/pop", body))["popped"]:
                return last["items"][-1]
        return None

    async def clear_session(self) -> None:
        """Starts the history afresh. The transcript stays, for audit."""
        with suppress(NotFound):
            await self._request("DELETE", self._address())

    async def recall(self, query: str | None = None) -> str:
        """A system prompt with what is remembered about the user.

        The query is the session's newest user message unless it is given.
        """
        body = {"user_id": self.user_id, "agent": self.agent, "query": query}
        recalled = await self._request("POST", f"{self._path}/recall", body)
        self._context_id = recalled["context_id"]
        return recalled["instructions"]

    def instructions(self, own: str = "") -> Callable[[Any, Any], Awaitable[str]]:
        """For `Agent(instructions=)`: what `recall` gives at each turn, then `own`."""

        async def with_memory(context: Any, agent: Any) -> str:
            # A streamed run asks for these before it adds its input to the session.
            recalled = await self.recall(_question_in(context.turn_input))
            return f"{recalled}\n\n{own}".strip()

        return with_memory
