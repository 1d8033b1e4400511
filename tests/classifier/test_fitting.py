"""Fitting and scoring, on labels of the test's own."""

import numpy as np
import pytest

from memoryhub.classifier.examples import Example, read_examples
from memoryhub.classifier.fitting import digest_of, fit
from memoryhub.classifier.weights import Weights

EXAMPLES = [
    Example("this is awful", "cross"),
    Example("what an awful service", "cross"),
    Example("this is lovely", "calm"),
    Example("what a lovely service", "calm"),
]
VECTORS = np.array([[1, 0], [1, 0], [0, 1], [0, 1]], dtype=np.float32)


def test_words_label_a_new_text():
    assert fit(EXAMPLES).chances("an awful day")["cross"] > 0.8


def test_a_vector_labels_a_text_whose_words_are_unknown():
    assert fit(EXAMPLES, VECTORS).chances("schrecklich", VECTORS[0])["cross"] > 0.8


def test_vectors_that_crowd_together_serve_as_well():
    crowded = VECTORS / 100 + 0.7
    weights = fit(EXAMPLES, crowded, with_words=False)
    assert weights.chances("", crowded[2])["calm"] > 0.8


def test_saved_weights_score_alike(tmp_path):
    fitted = fit(EXAMPLES, VECTORS, model="mine/2")
    fitted.save(tmp_path / "weights.npz")
    loaded = Weights.load(tmp_path / "weights.npz")
    expected = fitted.chances("a lovely day", VECTORS[0])
    assert loaded.chances("a lovely day", VECTORS[0]) == pytest.approx(
        expected, abs=0.02
    )
    assert (loaded.model, loaded.digest) == ("mine/2", digest_of(EXAMPLES))


def test_another_label_changes_the_digest():
    relabelled = [Example(EXAMPLES[0].text, "calm"), *EXAMPLES[1:]]
    assert digest_of(relabelled) != digest_of(EXAMPLES)


def test_an_examples_folder_is_its_label(tmp_path):
    (tmp_path / "calm").mkdir()
    (tmp_path / "calm" / "shops.txt").write_text("# A comment\n\nall is well\n")
    assert read_examples(tmp_path) == [Example("all is well", "calm")]
