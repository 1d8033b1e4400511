"""Clients that stop sending or reading hold no database connection, and no thread."""

import asyncio
import io
import socket
from contextlib import ExitStack

import pytest
from django.core.wsgi import get_wsgi_application
from django.db import connection

from memoryhub.server.gateway import Gateway
from memoryhub.server.request_body import READ_AHEAD_BYTES
from memoryhub.server.web import THREADS
from tests.clients import Api, user

FORM = "application/x-www-form-urlencoded"
UPLOAD = "multipart/form-data; boundary=b"
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'


def half_send(hub, key, path, content_type="application/json", sent=100):
    client = socket.create_connection(("127.0.0.1", hub.port), timeout=60)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Cookie: memoryhub-csrf={'a' * 32}\r\nContent-Type: {content_type}\r\n"
        f"Content-Length: {sent + 100}\r\n\r\n"
    )
    client.sendall(head.encode() + FILE_PART.ljust(sent))
    return client


def test_more_stalled_bodies_than_threads_hold_up_nobody(new_hub):
    hub = new_hub(MEMORYHUB_CLIENT_TIMEOUT="600", MEMORYHUB_DATABASE_POOL="5")
    api = Api(hub.new_key(), hub.url)
    with ExitStack() as stalled:
        for _ in range(THREADS + 10):
            stalled.enter_context(half_send(hub, api.key, "/api/v1/chat"))
        for _ in range(6):
            long = half_send(hub, api.key, "/api/v1/chat", sent=2 * READ_AHEAD_BYTES)
            stalled.enter_context(long)
        assert api.chat("Hello")["reply"]
        assert api.client.get("/readyz").status_code == 200


def test_a_stalled_body_is_answered_with_408_and_hung_up_on(new_hub):
    hub = new_hub(MEMORYHUB_CLIENT_TIMEOUT="1")
    key = hub.new_key()
    clients = [
        half_send(hub, key, "/api/v1/chat"),
        half_send(hub, key, "/v1/chat/completions", sent=2 * READ_AHEAD_BYTES),
        half_send(hub, key, "/sign-in", FORM),
        half_send(hub, key, "/sign-in", FORM, sent=2 * READ_AHEAD_BYTES),
        half_send(hub, key, "/sign-in", UPLOAD, sent=2 * READ_AHEAD_BYTES),
    ]
    for client in clients:
        with client, client.makefile("rb") as answer:
            assert answer.read().startswith(b"HTTP/1.1 408")
    assert "Traceback" not in hub.log.read_text()


def serve(key, method, path, receive, send):
    scope = {
        "method": method,
        "path": path,
        "query_string": b"",
        "http_version": "1.1",
        "scheme": "http",
        "server": ("localhost", 80),
        "client": ("127.0.0.1", 1),
        "headers": [(b"authorization", f"Bearer {key}".encode())],
    }
    asyncio.run(Gateway(get_wsgi_application(), 1)(scope, receive, send))


def test_a_body_that_trickles_meets_the_deadline(api, settings):
    settings.MEMORYHUB_CLIENT_TIMEOUT = 0.1
    sent = []

    async def trickle():
        await asyncio.sleep(0.02)
        return {"type": "http.request", "body": b" ", "more_body": True}

    async def send(message):
        sent.append(message)

    serve(api.key, "POST", "/api/v1/chat", trickle, send)
    assert sent[0]["status"] == 408


def test_a_client_that_stops_reading_loses_its_thread(api, settings):
    settings.MEMORYHUB_CLIENT_TIMEOUT = 0.1
    messages = [{"type": "http.request", "body": b"", "more_body": False}]
    sent = []

    async def receive():
        if not messages:
            await asyncio.Event().wait()
        return messages.pop()

    async def send(message):
        sent.append(message["type"])
        if "body" in message:
            await asyncio.Event().wait()

    serve(api.key, "GET", "/api/v1/export", receive, send)
    assert sent == ["http.response.start", "http.response.body"]


@pytest.mark.postgres
def test_no_connection_is_held_while_a_wsgi_server_reads_a_body(api):
    held = []

    class Body(io.BytesIO):
        def read(self, size=-1):
            held.append(connection.connection)
            return super().read(size)

    body = b'{"message": "Hi"}'
    api.client.post(
        "/api/v1/chat",
        body,
        "application/json",
        headers={"Authorization": f"Bearer {api.key}"},
        **{"wsgi.input": Body(body)},
    )
    assert held == [None]


@pytest.mark.postgres
@pytest.mark.parametrize(
    "request_line",
    [
        ("GET", "export"),
        ("GET", "export?format=csv"),
        ("POST", "chat", {"message": "Hi", "stream": True}),
    ],
)
def test_no_connection_is_held_between_the_pieces_of_a_stream(api, request_line):
    api.append("s", user("I keep bees"))
    pieces = api.raw(*request_line).streaming_content
    assert {connection.connection for _ in pieces} == {None}
