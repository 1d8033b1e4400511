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


def _as_message(item: Item) -> Item:
    """Words go where staff read, edit and redact them. The SDK's other fields ride along under `sdk`."""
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
    return message | ({"sdk": rest} if rest else {})


def _as_items(message: Item) -> list[Item]:
    rest, content = message.get("sdk", {}), message.get("content")
    if "sdk_item" in message:
        return [message["sdk_item"]]
    if message["role"] == "tool":
        return [
            {
                **rest,
                "type": "function_call_output",
                "call_id": message.get("tool_call_id"),
                "output": content or "",
            }
        ]
    if calls := message.get("tool_calls"):
        return [
            {**rest, "type": "function_call", "call_id": call["id"], **call["function"]}
            for call in calls
        ]
    # A reply that staff edited is plain text, which the SDK takes only without its own fields.
    is_edited = (
        message["role"] == "assistant" and isinstance(content, str) and "status" in rest
    )
    return [
        {
            **({} if is_edited else rest),
            "role": message["role"],
            "content": content or "",
        }
    ]


class MemoryHubSession:
    """For `Runner.run(session=)`. The address and key default to MEMORYHUB_URL and MEMORYHUB_API_KEY."""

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
        self.session_id, self.user_id, self.agent = session_id, user_id, agent
        self._api = (
            base_url or os.environ.get("MEMORYHUB_URL") or "http://127.0.0.1:8000"
        ).rstrip("/") + "/api/v1"
        self._key = api_key or os.environ.get("MEMORYHUB_API_KEY", "")
        self._path = f"sessions/{quote(session_id, safe='')}"

    def _send(self, method: str, path: str, body: Item | None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = Request(
            f"{self._api}/{path}",
            data,
            {"Authorization": f"Bearer {self._key}"},
            method=method,
        )
        try:
            with urlopen(request, timeout=TIMEOUT) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            is_ours = error.headers.get_content_type() == "application/json"
            detail = json.load(error).get("error", {}) if is_ours else {}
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
        if (session := await self._request("GET", self._path)) is None:
            return []
        if self.user_id and session["user_id"] not in (None, self.user_id):
            raise Refusal("This session belongs to another user.", code="conflict")
        messages: list[Item] = []
        query = f"after={session['history_start'] - 1}&limit=1000"
        while query:
            page = await self._request("GET", f"{self._path}/messages?{query}")
            messages += [
                message for message in page["results"] if not message.get("replaced")
            ]
            query = (page["next"] or "").partition("?")[2]
        return messages

    async def get_items(self, limit: int | None = None) -> list[Any]:
        items = [
            item for message in await self._messages() for item in _as_items(message)
        ]
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[Any]) -> None:
        for start in range(0, len(items), 1000):
            messages = [_as_message(item) for item in items[start : start + 1000]]
            body = {"messages": messages, "user_id": self.user_id, "agent": self.agent}
            await self._request("POST", f"{self._path}/messages", body)

    async def pop_item(self) -> Any:
        if not (messages := await self._messages()):
            return None
        await self._request("DELETE", f"messages/{messages[-1]['id']}")
        return _as_items(messages[-1])[-1]

    async def clear_session(self) -> None:
        """The agent starts afresh. The transcript stays, for audit."""
        await self._request("DELETE", f"{self._path}/history")
