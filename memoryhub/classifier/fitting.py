"""Fits a multinomial logistic regression to examples, with numpy alone."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from memoryhub.classifier.examples import Example
from memoryhub.classifier.features import RARE_WORD, WORD, WordClasses, features_of
from memoryhub.classifier.weights import Matrix, Weights, softmax, strength
from memoryhub.language.words import term_code

STEPS = 120
STEP_SIZE = 0.25
# Adam's two rates of decay.
MOMENTUM = 0.9
SMOOTHING = 0.99
# The cost of a squared weight, against the loss summed over the examples.
FEATURE_PENALTY = 0.02
VECTOR_PENALTY = 0.12


def digest_of(examples: Sequence[Example], classes: WordClasses | None = None) -> str:
    """Changes whenever the examples, their features or the settings above do."""
    settings = [STEPS, STEP_SIZE, MOMENTUM, SMOOTHING, FEATURE_PENALTY, VECTOR_PENALTY]
    rows = [(one.label, one.text, features_of(one.text, classes)) for one in examples]
    return hashlib.sha256(json.dumps([settings, rows]).encode()).hexdigest()


class FeatureTable:
    """A sparse matrix with a row for each text, and a column for each feature."""

    def __init__(
        self, texts: Sequence[str], classes: WordClasses | None = None
    ) -> None:
        found = [features_of(text, classes) for text in texts]
        uses = Counter(name for features in found for name in features)
        rows: list[int] = []
        codes: list[int] = []
        values: list[float] = []
        for row, features in enumerate(found):
            rare = [n for n in features if uses[n] == 1 and n.startswith(WORD)]
            shared = [name for name in features if uses[name] > 1]
            names = shared + rare + [RARE_WORD] * len(rare)
            rows += [row] * len(names)
            codes += map(term_code, names)
            values += [strength(features)] * len(names)
        self.codes, self._columns = np.unique(
            np.array(codes, dtype=np.uint32), return_inverse=True
        )
        self._rows = np.array(rows, dtype=np.intp)
        self._values = np.array(values, dtype=np.float32)

    def times(self, weights: Matrix, height: int) -> Matrix:
        return self._product(weights, self._columns, self._rows, height)

    def transposed_times(self, errors: Matrix) -> Matrix:
        return self._product(errors, self._rows, self._columns, len(self.codes))

    def _product(
        self, other: Matrix, source: np.ndarray, target: np.ndarray, height: int
    ) -> Matrix:
        sums = [
            np.bincount(target, column[source] * self._values, height)
            for column in np.ascontiguousarray(other.T)
        ]
        return np.array(sums, dtype=np.float32).T


def _descend(table: FeatureTable, vectors: Matrix, targets: Matrix) -> list[Matrix]:
    """The weights of the features, those of the vectors, and the bias, by Adam."""
    count, labels = targets.shape
    heights = (len(table.codes), vectors.shape[1], 1)
    parts = [np.zeros((height, labels), dtype=np.float32) for height in heights]
    means = [np.zeros_like(part) for part in parts]
    squares = [np.zeros_like(part) for part in parts]
    by_feature, by_vector, bias = parts
    for step in range(1, STEPS + 1):
        scores = table.times(by_feature, count) + vectors @ by_vector + bias
        errors = softmax(scores) - targets
        slopes = [
            table.transposed_times(errors) + FEATURE_PENALTY * by_feature,
            vectors.T @ errors + VECTOR_PENALTY * by_vector,
            errors.sum(axis=0, keepdims=True),
        ]
        size = STEP_SIZE * min(1, 2 * (1 - step / (STEPS + 1)))
        for part, slope, mean, square in zip(
            parts, slopes, means, squares, strict=True
        ):
            mean += (1 - MOMENTUM) * (slope - mean)
            square += (1 - SMOOTHING) * (slope**2 - square)
            spread = np.sqrt(square / (1 - SMOOTHING**step)) + 1e-6
            part -= size * mean / (1 - MOMENTUM**step) / spread
    return parts


def fit(
    examples: Sequence[Example],
    vectors: Matrix | None = None,
    *,
    model: str = "",
    with_words: bool = True,
    classes: WordClasses | None = None,
) -> Weights:
    """Fits to the examples' words, to their vectors from `model`, or to both."""
    labels = sorted({example.label for example in examples})
    numbers = [labels.index(example.label) for example in examples]
    targets = np.eye(len(labels), dtype=np.float32)[numbers]
    texts = [example.text for example in examples] if with_words else []
    table = FeatureTable(texts, classes)
    if vectors is None:
        vectors = np.zeros((len(examples), 0), dtype=np.float32)
    # Some models crowd their vectors into a narrow cone. This spreads all alike.
    centre = vectors.mean(axis=0)
    radius = float(np.linalg.norm(vectors - centre, axis=1).mean()) or 1.0
    by_feature, by_vector, bias = _descend(table, (vectors - centre) / radius, targets)
    by_vector /= radius
    return Weights(
        labels=labels,
        codes=table.codes,
        by_feature=by_feature,
        by_vector=by_vector,
        bias=bias[0] - centre @ by_vector,
        digest=digest_of(examples, classes),
        model=model,
        classes=classes or {},
    )
