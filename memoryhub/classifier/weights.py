"""A fitted linear model: how it scores texts, and how it is kept in a file."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memoryhub.classifier.features import RARE_WORD, WORD, WordClasses, features_of
from memoryhub.core.database import Vector
from memoryhub.language.words import term_code

Matrix = NDArray[np.float32]
# The probability of each label.
Chances = dict[str, float]


def softmax(scores: Matrix) -> Matrix:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def strength(features: Sequence[str]) -> float:
    """What each of a text's features counts for, so that long texts don't shout."""
    return len(features) ** -0.5


@dataclass(frozen=True)
class Weights:
    labels: list[str]
    # The sorted codes of the features, and a row of `by_feature` for each.
    codes: NDArray[np.uint32]
    by_feature: Matrix
    # A row for each dimension of the embedding model. Empty if it judges by words.
    by_vector: Matrix
    bias: Matrix
    # Stands for the examples and settings that it was fitted with.
    digest: str
    # The embedder's label, if it takes vectors.
    model: str = ""
    classes: WordClasses = field(default_factory=dict)

    def chances(self, text: str, vector: Vector | None = None) -> Chances:
        scores = self.bias.copy()
        if len(self.codes):
            scores += self._scores_of_words(text)
        if vector is not None:
            scores += vector @ self.by_vector
        return dict(zip(self.labels, softmax(scores).tolist(), strict=True))

    def _scores_of_words(self, text: str) -> Matrix:
        features = features_of(text, self.classes)
        codes = np.array([*map(term_code, [*features, RARE_WORD])], dtype=np.uint32)
        rows = np.minimum(self.codes.searchsorted(codes), len(self.codes) - 1)
        counts = (self.codes[rows] == codes).astype(np.float32)
        known = zip(features, counts.tolist(), strict=False)
        counts[-1] *= sum(name.startswith(WORD) and not count for name, count in known)
        return counts @ self.by_feature[rows] * strength(features)

    def save(self, path: Path) -> None:
        """Writes the file in one step, since other processes may be reading it."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            np.savez_compressed(
                draft,
                labels=self.labels,
                codes=self.codes,
                # In sixteenths, which compress well and lose nothing that matters.
                by_feature=np.round(self.by_feature * 16).astype(np.int16),
                by_vector=self.by_vector,
                bias=self.bias,
                digest=self.digest,
                model=self.model,
                classes=list(self.classes.items()),
            )
            draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as stored:
            return cls(
                labels=stored["labels"].tolist(),
                codes=stored["codes"],
                by_feature=stored["by_feature"].astype(np.float32) / 16,
                by_vector=stored["by_vector"],
                bias=stored["bias"],
                digest=str(stored["digest"]),
                model=str(stored["model"]),
                classes=dict(stored["classes"].tolist() if "classes" in stored else []),
            )
