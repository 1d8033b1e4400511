"""How `Client` retries and what it raises, against a server that follows a script."""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memoryhub import Client, MemoryHubError, errors
from memoryhub.integrations import transport
from scripts.services import ROOT

HANGS_UP = None


def refused(status, code="x", **headers):
    body = {"error": {"code": code, "message": "No", "field": "f"}, "session_id": "s"}
    return status, body, {name.replace("_", "-"): headers[name] for name in headers}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.keys.append(self.headers["Idempotency-Key"])
        answer = self.server.script.pop(0) if self.server.script else (200, {}, {})
        if answer is HANGS_UP:
            return
        status, body, headers = answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.keys, server.waits = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(transport, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def chat(server, *script):
    server.script += script
    return Client(server.url, "key").chat("Hi")


def test_the_tries_of_one_call_share_a_key_and_obey_retry_after(server):
    chat(server, HANGS_UP, refused(429, Retry_After="7"), refused(503))
    chat(server)
    assert server.waits == [0.5, 7, 2]
    assert len(set(server.keys[:4])) == 1
    assert server.keys[4] != server.keys[0]


def test_it_waits_for_an_earlier_try_that_is_still_running(server):
    assert chat(server, *[refused(409, "in_progress", Retry_After="1")] * 6) == {}


def test_it_gives_up(server):
    with pytest.raises(errors.Unavailable):
        chat(server, *[HANGS_UP] * 9)
    assert len(server.keys) == 4


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (refused(400), errors.Invalid),
        (refused(401), errors.Unauthenticated),
        (refused(409), errors.Conflict),
        (refused(429, Retry_After="3600"), errors.TooFrequent),
        (refused(502, "model_key_refused"), errors.ModelFailure),
        (refused(302, Location="/elsewhere"), MemoryHubError),
    ],
)
def test_what_a_retry_would_not_mend_is_raised_at_once(server, answer, kind):
    with pytest.raises(kind) as raised:
        chat(server, answer)
    assert (raised.value.status, raised.value.field) == (answer[0], "f")
    assert len(server.keys) == 1


def test_it_imports_no_django_and_leaves_another_project_alone(server):
    script = f"""
import sys
from memoryhub import Client
Client({server.url!r}, "key").chat("Hi")
assert "django" not in sys.modules
from django.conf import settings
settings.configure()
Client({server.url!r}, "key").chat("Hi")
assert settings.INSTALLED_APPS == []
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_uuid_is_sent_as_its_text():
    user_id = uuid.UUID(int=7)
    sent = json.loads(transport.encoded({"user_id": user_id}))
    assert sent == {"user_id": str(user_id)}
