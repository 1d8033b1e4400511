"""The labelled clauses, and the weights that ship with them."""

from collections import Counter

from memoryhub.classifier.classifier import DEFAULT_MODEL_FILE, WORDS_FILE
from memoryhub.classifier.examples import read_examples
from memoryhub.classifier.fitting import digest_of
from memoryhub.classifier.weights import Weights
from memoryhub.language.registry import current_language
from memoryhub.language.verdicts import REASONS, Kind
from memoryhub.learning.labels import clause_classifier

FOLDER = current_language().facts.examples
EXAMPLES = read_examples(FOLDER)


def test_the_weights_are_fitted_to_the_examples_as_they_are_now():
    shipped = {
        Weights.load(FOLDER / name).digest for name in (WORDS_FILE, DEFAULT_MODEL_FILE)
    }
    assert shipped == {digest_of(EXAMPLES)}, "Run python -m scripts.refit"


def test_the_default_model_needs_no_fitting():
    assert clause_classifier().takes_vectors()


def test_every_label_has_a_meaning():
    assert {example.label for example in EXAMPLES} == {*Kind, *REASONS}


def test_no_example_stands_twice():
    counts = Counter(example.text for example in EXAMPLES)
    assert [text for text, count in counts.items() if count > 1] == []
