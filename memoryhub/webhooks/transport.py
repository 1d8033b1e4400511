"""Makes one request to a receiver: to a checked address, and under one deadline.

It uses `http.client`, which can be given a socket, and knows no redirects or proxies.
"""

import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from django.conf import settings

from memoryhub.core.errors import Invalid
from memoryhub.core.hosts import Address
from memoryhub.providers.waits import asked_wait
from memoryhub.webhooks import addresses
from memoryhub.webhooks.addresses import Receiver

DEADLINE_SECONDS = 15
CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Answer:
    # For admins. It quotes nothing that the receiver sent but its status.
    description: str
    # None if no answer came.
    status: int | None = None
    retry_after: float | None = None

    @property
    def is_success(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _connect(candidates: list[Address], port: int, deadline: float) -> socket.socket:
    failure: OSError = TimeoutError()
    for address in candidates:
        seconds = min(CONNECT_SECONDS, deadline - time.monotonic())
        if seconds <= 0:
            break
        try:
            return socket.create_connection((str(address), port), seconds)
        except OSError as error:
            failure = error
    raise failure


@contextmanager
def _cut_off_at(deadline: float, connected: socket.socket) -> Iterator[None]:
    """Raises `TimeoutError` at the deadline.

    A socket's own time-out starts again with every byte, so it never stops a drip.
    """
    was_cut = threading.Event()
    # TLS takes over the original.
    duplicate = connected.dup()

    def cut() -> None:
        was_cut.set()
        with suppress(OSError):
            duplicate.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(deadline - time.monotonic(), cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        duplicate.close()
        if was_cut.is_set():
            raise TimeoutError


def _speak_over(connected: socket.socket, receiver: Receiver) -> HTTPConnection:
    connected.settimeout(DEADLINE_SECONDS)
    client: HTTPConnection
    if receiver.is_secure:
        client = HTTPSConnection(receiver.host, receiver.port, context=_tls())
        client.sock = _tls().wrap_socket(connected, server_hostname=receiver.host)
    else:
        client = HTTPConnection(receiver.host, receiver.port)
        client.sock = connected
    return client


def _exchange(receiver: Receiver, headers: dict[str, str], body: str) -> Answer:
    deadline = time.monotonic() + DEADLINE_SECONDS
    candidates = addresses.callable_addresses(receiver)
    if not candidates:
        return Answer(addresses.NOT_FOUND)
    with (
        _connect(candidates, receiver.port, deadline) as connected,
        _cut_off_at(deadline, connected),
        closing(_speak_over(connected, receiver)) as client,
    ):
        client.request("POST", receiver.path, body.encode(), headers)
        # Its body is never read, so it may be of any size.
        with client.getresponse() as response:
            asked = {"retry-after": response.getheader("retry-after", "")}
    description = f"It answered {response.status}."
    if 300 <= response.status < 400:
        description += " Redirects aren't followed."
    return Answer(description, response.status, asked_wait(asked))


def post(url: str, headers: dict[str, str], body: str) -> Answer:
    """Sends the JSON, and says how it went. No fault of the receiver's is raised."""
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"MemoryHub/{settings.MEMORYHUB_VERSION}",
        "Connection": "close",
        **headers,
    }
    try:
        return _exchange(addresses.parse(url), headers, body)
    except Invalid as refusal:
        return Answer(refusal.message)
    except TimeoutError:
        return Answer("It didn't answer in time.")
    except ssl.SSLCertVerificationError as error:
        return Answer(f"Its certificate was refused: {error.verify_message[:200]}.")
    except ssl.SSLError:
        return Answer("No secure connection could be made.")
    except ConnectionRefusedError:
        return Answer("It refused the connection.")
    except OSError:
        return Answer("The connection failed.")
    except (HTTPException, ValueError):
        return Answer("Its answer wasn't HTTP.")
