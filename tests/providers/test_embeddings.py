"""Embedding servers' limits, and models that need prefixes or CLS pooling."""

from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import numpy as np
import pytest
from django.utils import timezone

from memoryhub.memories.indexing import store_label
from memoryhub.pipeline.embedding import catch_up_batch, waiting_count
from memoryhub.providers.embeddings.embedder import each_text_once, embedder
from tests.clients import user
from tests.model_server import letter_counts

LINES = [f"Line {'a' * number}" for number in range(70)]


@pytest.fixture
def server(_migrated, model_server, settings):
    # Embedders are cached by name and address, and a port may come round again.
    settings.MEMORYHUB_EMBEDDING_MODEL = f"scripted-{uuid4()}"
    settings.MEMORYHUB_EMBEDDING_URL = model_server.url
    return model_server


def unit_vector(text):
    counts = np.array(letter_counts(text))
    return counts / np.linalg.norm(counts)


def batch_sizes(server):
    return [len(texts) for texts in server.embedding_requests]


def test_each_text_gets_its_own_vector_though_the_first_row_has_no_index(server):
    assert np.allclose(embedder().embed(LINES), [unit_vector(line) for line in LINES])


def test_a_turn_embeds_a_text_once_and_keeps_nothing_afterwards(server):
    with each_text_once():
        embedder().embed(LINES[:1])
        vectors = embedder().embed(LINES[:2])
    assert np.allclose(vectors, [unit_vector(line) for line in LINES[:2]])
    embedder().embed(LINES[:1])
    assert server.embedding_requests[-3:] == [LINES[:1], LINES[1:2], LINES[:1]]


def test_a_request_has_32_inputs_at_most(server):
    embedder().embed(LINES)
    assert max(batch_sizes(server)) == 32


@pytest.mark.parametrize("limit", [1, 10])
def test_a_lower_limit_is_learned_once(server, limit):
    server.most_inputs = limit
    assert np.allclose(embedder().embed(LINES), [unit_vector(line) for line in LINES])
    server.embedding_requests.clear()
    embedder().embed(LINES)
    assert limit / 2 < max(batch_sizes(server)) <= limit


def test_an_over_long_text_gets_the_vector_of_its_beginning(server):
    text = "a tune " * 300 + "is so " * 2000
    short, long = embedder().embed(["Hello", text])
    assert np.allclose(short, unit_vector("Hello"))
    assert long @ unit_vector(text[: server.longest_input]) > 0.95


def test_an_over_long_text_does_not_make_later_batches_smaller(server):
    embedder().embed(["Hello", "long " * 1000])
    server.embedding_requests.clear()
    embedder().embed(LINES)
    assert batch_sizes(server) == [32, 32, 6]


@pytest.mark.parametrize("seconds", [2, 120])
def test_background_embedding_waits_as_long_as_it_is_asked_to(
    api, server, monkeypatch, seconds
):
    start = timezone.now()
    clock = SimpleNamespace(
        now=lambda: start + timedelta(seconds=clock.passed), passed=0
    )
    monkeypatch.setattr("memoryhub.providers.retries.timezone", clock)
    embedder().load()
    server.embedding_wait = seconds
    api.remember("I keep bees")
    server.embedding_wait = None
    server.embedding_requests.clear()

    clock.passed = seconds - 1
    embedder().load()
    assert (catch_up_batch(), server.embedding_requests) == (0, [])
    clock.passed = seconds
    assert (catch_up_batch(), waiting_count()) == (1, 0)


def test_queries_and_stored_texts_get_their_prefixes(api, server, settings):
    settings.MEMORYHUB_EMBEDDING_QUERY_PREFIX = "query: "
    settings.MEMORYHUB_EMBEDDING_PASSAGE_PREFIX = "passage: "
    api.remember("I keep bees")
    api.append("s", user("The hive is dry"), learn=False)
    api.search("honey")
    sent = {text for texts in server.embedding_requests for text in texts}
    wanted = {"passage: I keep bees", "passage: The hive is dry", "query: honey"}
    assert sent - {"ready"} == wanted


def test_cls_pooling_gives_the_first_tokens_vector(project, settings):
    texts = ["I keep bees", "I am a beekeeper", "The invoice is overdue"]
    by_mean = embedder().embed(texts)
    settings.MEMORYHUB_EMBEDDING_POOLING = "cls"
    bees, beekeeper, invoice = embedder().embed(texts)
    assert not np.allclose(bees, by_mean[0], atol=0.01)
    assert bees @ beekeeper > bees @ invoice


@pytest.mark.parametrize(
    ("name", "value"),
    [("QUERY_PREFIX", "q: "), ("PASSAGE_PREFIX", "p: "), ("POOLING", "cls")],
)
def test_a_changed_setting_makes_new_vectors(api, server, settings, name, value):
    api.remember("I keep bees")
    api.append("s", user("The hive is dry"), learn=False)
    label_in_store = store_label()
    setattr(settings, f"MEMORYHUB_EMBEDDING_{name}", value)
    assert (catch_up_batch(), waiting_count()) == (2, 0)
    assert store_label() != label_in_store


def test_without_the_settings_vectors_keep_their_released_label(project):
    assert embedder().label == "Xenova/all-MiniLM-L6-v2/384"
    assert store_label() == "database Xenova/all-MiniLM-L6-v2"
