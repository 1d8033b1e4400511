"""The local embedding model gives one vector for a text, however it is asked."""

import threading

import numpy as np
import pytest
from django.conf import settings

from memoryhub.providers.embeddings import local_encoder

TEXTS = ["Where is my parcel?", "I keep bees in the garden. " * 30]


@pytest.fixture(scope="module")
def encoder():
    return local_encoder.OnnxEncoder(settings.DEFAULT_EMBEDDING_MODEL)


def test_a_text_has_the_same_vector_alone_and_in_a_batch(encoder):
    others = [f"Filler {number}" for number in range(local_encoder.FEW_TEXTS)]
    in_batch = encoder.encode(TEXTS + others)
    for text, vector in zip(TEXTS, in_batch, strict=False):
        assert np.allclose(encoder.encode([text])[0], vector, atol=1e-4)


def test_a_few_texts_do_not_queue_behind_a_batch(encoder):
    batch_is_over = threading.Event()
    batch = [
        encoder._pool.submit(batch_is_over.wait, 20)
        for _ in range(encoder._pool._max_workers)
    ]
    assert len(encoder.encode(TEXTS)) == 2
    assert not any(part.done() for part in batch)
    batch_is_over.set()
