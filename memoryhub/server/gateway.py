"""Serves Django's threads from an event loop, which does all waiting for clients.

A WSGI server's thread can't give up on a client that has stopped sending or reading,
and Django's own ASGI handler would collect a streamed reply before sending any of it.
"""

import asyncio
import io
import json
import logging
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from django.conf import settings

from memoryhub.api.bodies import BODY_HAS_ARRIVED
from memoryhub.api.errors import describe
from memoryhub.core import limits
from memoryhub.core.errors import TooSlow
from memoryhub.server.request_body import Receive, RequestBody

logger = logging.getLogger(__name__)

Scope = dict[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Headers = list[tuple[str, str]]


def _environ(scope: Scope) -> dict[str, Any]:
    """The request as WSGI describes it, but for its body."""
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        # A client's X_Forwarded_For would pass for the proxy's X-Forwarded-For.
        if b"_" in raw_name:
            continue
        name = raw_name.decode().upper().replace("-", "_")
        if name not in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            name = f"HTTP_{name}"
        # Other bytes have no known encoding, and a misread id would be a new user.
        value = raw_value.decode() if raw_value.isascii() else ""
        if name in environ:
            separator = "; " if name == "HTTP_COOKIE" else ","
            value = environ[name] + separator + value
        environ[name] = value
    return environ


def _asks_before_sending_much(environ: dict[str, Any]) -> bool:
    """Says whether the client awaits our go-ahead for a body that may be too large.

    Reading would give it that, when the request may yet be refused.
    """
    length = environ.get("CONTENT_LENGTH", "")
    is_large = length.isdecimal() and int(length) > limits.REQUEST_BYTES
    return is_large and "HTTP_EXPECT" in environ


class Exchange:
    """One request and its response."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.body = RequestBody(receive)
        self.environ = _environ(scope)
        self.environ["wsgi.input"] = io.BufferedReader(self.body)
        self._receive = receive
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._status = 500
        self._headers: Headers = []

    def run(self, application: Any) -> bytes | None:
        """Runs Django on the request's thread. Returns the content, unless streamed."""
        self.environ[BODY_HAS_ARRIVED] = self.body.is_complete
        with closing(application(self.environ, self._note_head)) as response:
            if not response.streaming:
                return response.content
            self._stream(response)
            return None

    def _note_head(self, status: str, headers: Headers) -> None:
        self._status = int(status.split()[0])
        self._headers = headers

    def _stream(self, response: Any) -> None:
        hang_up = asyncio.run_coroutine_threadsafe(self._await_hang_up(), self._loop)
        try:
            asyncio.run_coroutine_threadsafe(self._send_head(), self._loop).result()
            for piece in response:
                if hang_up.done():
                    return
                sending = self._send_piece(piece, is_last=False)
                asyncio.run_coroutine_threadsafe(sending, self._loop).result()
        except Exception as error:
            # RequestMiddleware has logged a failure. granian would log its message too.
            raise ConnectionAbortedError from error
        finally:
            hang_up.cancel()

    async def _await_hang_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _send_head(self) -> None:
        headers = [
            (name.encode("latin-1"), value.strip().encode("latin-1"))
            for name, value in self._headers
        ]
        await self._send(
            {"type": "http.response.start", "status": self._status, "headers": headers}
        )

    async def _send_piece(self, piece: bytes, *, is_last: bool) -> None:
        message = {"type": "http.response.body", "body": piece}
        async with asyncio.timeout(settings.MEMORYHUB_CLIENT_TIMEOUT):
            await self._send({**message, "more_body": not is_last})

    async def finish(self, content: bytes | None) -> None:
        if content is not None:
            await self._send_head()
        await self._send_piece(content or b"", is_last=True)

    async def refuse_slow_body(self) -> None:
        logger.warning("A request was dropped, because its body came too slowly.")
        refusal = TooSlow()
        self._status = refusal.status
        self._headers = [("Content-Type", "application/json"), ("Connection", "close")]
        await self.finish(json.dumps(describe(refusal)).encode())


class Gateway:
    """An ASGI application around Django's WSGI one."""

    def __init__(self, application: Any, threads: int) -> None:
        self._application = application
        self._threads = ThreadPoolExecutor(threads, "memoryhub-requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send)
        # A client that has left, or has stopped reading, can't be told anything.
        with suppress(ConnectionError, TimeoutError):
            if not _asks_before_sending_much(exchange.environ):
                await exchange.body.read_ahead()
            running = self._threads.submit(exchange.run, self._application)
            content = await asyncio.wrap_future(running)
            if not exchange.body.is_too_slow:
                await exchange.finish(content)
        if exchange.body.is_too_slow:
            await exchange.refuse_slow_body()
