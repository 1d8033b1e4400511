import numpy as np
import pytest

from memoryhub.core.vector_blobs import decode, encode


def unit_vectors(count, width):
    vectors = np.random.default_rng(1).normal(size=(count, width)).astype("<f4")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("width", [255, 384, 1536])
def test_a_byte_for_each_number_keeps_cosines_and_lengths(width):
    query, *vectors = unit_vectors(50, width)
    for vector in vectors:
        blob = encode(vector)
        assert len(blob) <= width + 6
        assert decode(blob) @ query == pytest.approx(vector @ query, abs=0.002)
        assert np.linalg.norm(decode(blob)) == pytest.approx(1, abs=1e-5)


def test_a_vector_of_zeros_stays_so():
    assert decode(encode(np.zeros(4, dtype="<f4"))).tolist() == [0] * 4


@pytest.mark.parametrize("width", [3, 384])
def test_older_blobs_are_read(width):
    (vector,) = unit_vectors(1, width)
    halves = vector.astype("<f2")
    assert (decode(vector.tobytes()) == vector).all()
    assert (decode(halves.tobytes() + b"h") == halves).all()
