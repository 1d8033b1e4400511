"""A request's body, read from the client under a deadline."""

import asyncio
import io
import time
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

from memoryhub.core import limits

Receive = Callable[[], Awaitable[dict[str, Any]]]

# So much arrives before the request gets a thread, which is all of nearly any body.
READ_AHEAD_BYTES = 2 * limits.MB
# What arrives extends the deadline at this rate, so a large upload may take long.
SLOWEST_BYTES_PER_SECOND = 4 * limits.KB


class RequestBody(io.RawIOBase):
    """Filled on the event loop, and read as a file by the request's thread."""

    def __init__(self, receive: Receive) -> None:
        self.is_complete = False
        self.is_too_slow = False
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._unread = bytearray()
        self._deadline = time.monotonic() + settings.MEMORYHUB_CLIENT_TIMEOUT

    async def read_ahead(self) -> None:
        while not self.is_complete and len(self._unread) < READ_AHEAD_BYTES:
            await self._take_piece()

    async def _take_piece(self) -> None:
        """Raises TimeoutError or ConnectionError if the rest will never come."""
        time_left = self._deadline - time.monotonic()
        patience = min(time_left, settings.MEMORYHUB_CLIENT_TIMEOUT)
        try:
            async with asyncio.timeout(patience):
                message = await self._receive()
        except TimeoutError:
            self.is_too_slow = True
            raise
        if message["type"] == "http.disconnect":
            raise ConnectionResetError("The client left before its body ended.")
        self._unread += message["body"]
        self._deadline += len(message["body"]) / SLOWEST_BYTES_PER_SECOND
        self.is_complete = not message["more_body"]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread and not self.is_complete:
            asyncio.run_coroutine_threadsafe(self.read_ahead(), self._loop).result()
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        del self._unread[:size]
        return size
