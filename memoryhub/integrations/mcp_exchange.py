"""Passes one request through the `mcp` package's ASGI application, on this thread."""

import asyncio
from collections.abc import MutableMapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings

from memoryhub.core import limits

Event = MutableMapping[str, Any]

PATH = "/mcp"
# The host and the origin have been checked against MemoryHub's own settings.
CHECKED = TransportSecuritySettings(enable_dns_rebinding_protection=False)


def _scope(request: HttpRequest) -> Event:
    headers = [
        (name.lower().encode(), value.encode("latin-1", "replace"))
        for name, value in request.headers.items()
    ]
    return {
        "type": "http",
        "method": "POST",
        "path": PATH,
        "query_string": b"",
        "headers": headers,
    }


async def _run(server: MCPServer, scope: Event, body: bytes) -> HttpResponse:
    incoming: asyncio.Queue[Event] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": body})
    response = HttpResponse(content_type="application/json")

    async def send(event: Event) -> None:
        if event["type"] == "http.response.start":
            response.status_code = event["status"]
        else:
            response.write(event.get("body", b""))

    application = server.streamable_http_app(
        streamable_http_path=PATH,
        json_response=True,
        stateless_http=True,
        max_request_body_size=limits.REQUEST_BYTES,
        transport_security=CHECKED,
    )
    async with server.session_manager.run():
        await application(scope, incoming.get, send)
    return response


def exchange(server: MCPServer, request: HttpRequest, body: bytes) -> HttpResponse:
    """The answer is JSON, or empty for a notification."""
    return asyncio.run(_run(server, _scope(request), body))
