"""An embedding server that refuses some texts, and takes the rest."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memoryhub.core import health
from memoryhub.pipeline.embedding import catch_up_batch, waiting_count
from memoryhub.providers.embeddings.embedder import embedder
from tests.clients import user

LONG = "Bees need a dry hive and plenty of clover in the summer months, " * 20


class PickyHandler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        texts = json.loads(self.rfile.read(length))["input"]
        vectors = [[text.count(letter) + 0.1 for letter in "aeiost"] for text in texts]
        rows = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        status, answer = 200, {"data": rows}
        if self.server.refuses(texts):
            status, answer = self.server.status, {"error": {"message": "No"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def server(project, settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), PickyHandler) as server:
        server.status = 400
        server.refuses = lambda texts: any(len(text) > 100 for text in texts)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        settings.MEMORYHUB_EMBEDDING_MODEL = "picky"
        settings.MEMORYHUB_EMBEDDING_URL = f"http://127.0.0.1:{server.server_port}"
        embedder().load()
        yield server
        server.shutdown()


def search(api, query, user_id="ann"):
    return api.post("search", query=query, user_id=user_id, min_score=0)


def is_found_by_meaning(api, query, user_id="ann"):
    return "similarity" in search(api, query, user_id)["results"][0]["signals"]


@pytest.mark.parametrize("status", [400, 413, 422, 500])
def test_a_long_memory_is_cut_and_gets_a_vector(api, server, status):
    server.status = status
    assert api.remember(LONG)["warnings"] == []
    assert is_found_by_meaning(api, "clover")


def test_a_long_message_leaves_its_batch_whole(api, server):
    api.append("s", user("Hello there"), user(LONG), user("Goodbye now"), learn=False)
    assert (waiting_count(), health.failures()) == (0, [])


def test_a_long_query_is_cut(api, server):
    api.remember("I keep bees")
    assert is_found_by_meaning(api, LONG)


def test_a_batch_that_is_too_large_is_sent_in_parts(api, server):
    server.refuses = lambda texts: len(texts) > 2
    api.append("s", *(user(f"Line number {n}") for n in range(9)), learn=False)
    assert waiting_count() == 0


@pytest.fixture(params=["database", "chroma"])
def _wasps_refused(request, api, server, settings):
    """Ann has a memory and a message that the server refuses at any length."""
    settings.MEMORYHUB_STORE = request.param
    server.refuses = lambda texts: any("Wasp" in text for text in texts)
    api.remember("Wasps live in my attic")
    api.append("s", user("Wasps are in the attic"), learn=False)


@pytest.mark.usefixtures("_wasps_refused")
def test_a_text_refused_at_any_length_is_found_by_its_words(api):
    assert (catch_up_batch(), waiting_count()) == (0, 0)
    assert len(api.search("attic")) == 2


@pytest.mark.usefixtures("_wasps_refused")
def test_a_refused_query_is_a_warning_and_no_outage(api):
    api.remember("I keep bees", "bob")
    assert "refused this query" in search(api, "Wasps")["warnings"][0]
    assert is_found_by_meaning(api, "bees", "bob")
    assert health.failures() == []


def test_a_server_that_refuses_everything_is_an_outage(api, server):
    server.refuses = lambda texts: True
    assert "keywords only" in api.remember("I keep bees")["warnings"][0]
    assert waiting_count() == 1
