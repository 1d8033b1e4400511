"""A session for the OpenAI Agents SDK, kept by a MemoryHub server."""

import asyncio
import json
import os
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from memoryhub.core.errors import Refusal, Unavailable

Item = dict[str, Any]
TIMEOUT = 60
DEFAULT_URL = "http://127.0.0.1:8000"
# The most messages that the API takes or gives in one request.
PAGE_SIZE = 1000


def _as_message(item: Item) -> Item:
    """Turns an SDK item into a chat message.

    Words go where staff read, edit and redact them. Other fields are kept under `sdk`.
    """
    rest = dict(item)
    if "role" in item:
        message = {"role": rest.pop("role"), "content": rest.pop("content", None)}
    elif item.get("type") == "function_call":
        function = {"name": rest.pop("name"), "arguments": rest.pop("arguments")}
        call = {"id": rest.pop("call_id"), "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    elif item.get("type") == "function_call_output":
        message = {
            "role": "tool",
            "tool_call_id": rest.pop("call_id"),
            "content": rest.pop("output"),
        }
    else:
        return {"role": "assistant", "content": None, "sdk_item": item}
    if rest:
        message["sdk"] = rest
    return message


def _as_items(message: Item) -> list[Item]:
    """Turns a chat message back into SDK items: one, or one for each tool call."""
    if "sdk_item" in message:
        return [message["sdk_item"]]
    rest = message.get("sdk", {})
    role = message["role"]
    content = message.get("content")
    if role == "tool":
        output = {
            "type": "function_call_output",
            "call_id": message.get("tool_call_id"),
            "output": content or "",
        }
        return [rest | output]
    if message.get("tool_calls"):
        return [
            {**rest, "type": "function_call", "call_id": call["id"], **call["function"]}
            for call in message["tool_calls"]
        ]
    if role == "assistant" and isinstance(content, str) and "status" in rest:
        # Staff edited this reply. The SDK takes plain text only without its own fields.
        rest = {}
    return [{**rest, "role": role, "content": content or ""}]


def _detail_of(error: HTTPError) -> Item:
    """What MemoryHub said about a refusal. A proxy's error page says nothing."""
    if error.headers.get_content_type() != "application/json":
        return {}
    return json.load(error).get("error", {})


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
    ) -> None:
        self.session_id = session_id
        self.user_id = user_id
        self.agent = agent
        base_url = base_url or os.environ.get("MEMORYHUB_URL") or DEFAULT_URL
        self._api = base_url.rstrip("/") + "/api/v1"
        self._key = api_key or os.environ.get("MEMORYHUB_API_KEY", "")
        self._path = f"sessions/{quote(session_id, safe='')}"

    def _send(self, method: str, path: str, body: Item | None) -> Any:
        """Returns the JSON answer, or None if there is none or no such session."""
        headers = {"Authorization": f"Bearer {self._key}"}
        request = Request(f"{self._api}/{path}", headers=headers, method=method)
        if body is not None:
            request.data = json.dumps(body).encode()
        try:
            with urlopen(request, timeout=TIMEOUT) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            detail = _detail_of(error)
            if detail.get("field") == "session_id" and error.code == 404:
                return None
            raise Refusal(
                detail.get("message", f"{self._api} answered {error.code}."),
                code=detail.get("code"),
            ) from None
        except OSError as error:
            raise Unavailable(
                f"MemoryHub at {self._api} can't be reached: {error}"
            ) from error

    async def _request(self, method: str, path: str, body: Item | None = None) -> Any:
        return await asyncio.to_thread(self._send, method, path, body)

    async def _messages(self) -> list[Item]:
        session = await self._request("GET", self._path)
        if session is None:
            return []
        if self.user_id and session["user_id"] not in (None, self.user_id):
            raise Refusal("This session belongs to another user.", code="conflict")
        messages: list[Item] = []
        query = f"after={session['history_start'] - 1}&limit={PAGE_SIZE}"
        while query:
            page = await self._request("GET", f"{self._path}/messages?{query}")
            messages += [
                message for message in page["results"] if not message.get("replaced")
            ]
            query = (page["next"] or "").partition("?")[2]
        return messages

    async def get_items(self, limit: int | None = None) -> list[Any]:
        items = []
        for message in await self._messages():
            items += _as_items(message)
        if limit is None:
            return items
        first = max(len(items) - limit, 0)
        return items[first:]

    async def add_items(self, items: list[Any]) -> None:
        for start in range(0, len(items), PAGE_SIZE):
            messages = [_as_message(item) for item in items[start : start + PAGE_SIZE]]
            body = {"messages": messages, "user_id": self.user_id, "agent": self.agent}
            await self._request("POST", f"{self._path}/messages", body)

    async def pop_item(self) -> Any:
        messages = await self._messages()
        if not messages:
            return None
        await self._request("DELETE", f"messages/{messages[-1]['id']}")
        return _as_items(messages[-1])[-1]

    async def clear_session(self) -> None:
        """Starts the history afresh. The transcript stays, for audit."""
        await self._request("DELETE", f"{self._path}/history")
