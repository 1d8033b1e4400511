"""A receiver of webhooks on loopback, whose answers a test chooses."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from memoryhub.webhooks import addresses, delivering, managing
from memoryhub.webhooks.models import Event, Webhook

# In place of a status: sends its headers a byte at a time, for ever.
DRIP = "drip"
# In place of a status: answers in another protocol.
NOISE = "noise"


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def payload(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.requests.append(Request(self.path, dict(self.headers), body))
        if status == DRIP:
            self.drip()
        elif status == NOISE:
            self.wfile.write(b"-ERR unknown command\r\n")
        else:
            self.send_response(status)
            for name, value in self.server.answer_headers.items():
                self.send_header(name, value)
            self.end_headers()

    def drip(self):
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not self.server.closing.wait(0.05):
                self.wfile.write(b"a")

    def log_message(self, *args):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self, status=204):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status = status
        self.answer_headers = {}
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


def add_webhook(actor, url, events=Event.values):
    """Adds a webhook without checking its address, which each attempt does anyway."""
    return managing.create_webhook(actor, addresses.parse(url), events)


def deliver():
    for webhook in Webhook.objects.all():
        delivering.deliver_due(webhook.pk)
