"""What the embedding model makes of names that no list knows."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from memoryhub.core.database import Vector
from memoryhub.language.registry import current_language
from memoryhub.providers.embeddings.embedder import embedder

# A name is of the sort whose nearest examples lead the others' by this much.
NEAREST = 3
LEAST_LEAD = 0.1
ALIKE = 0.35
# Bounds the time that one message can take.
MOST_NAMES = 12

# By the embedder's label, the vectors of each sort's examples.
_examples: dict[str, dict[str, Vector]] = {}


def _example_vectors() -> dict[str, Vector]:
    label = embedder().label
    if label not in _examples:
        found = {}
        for sort, names in current_language().facts.sort_examples.items():
            vectors = embedder().embed([name.lower() for name in names])
            if vectors is None:
                return {}
            found[sort] = np.array(vectors)
        _examples[label] = found
    return _examples[label]


class Likeness:
    """Asks the model only within `asking`, so never under a lock.

    Elsewhere it answers from what it has learned by then, or says that it doesn't know.
    """

    def __init__(self) -> None:
        self._may_ask = False
        self._vectors: dict[str, Vector] = {}
        self._sorts: dict[str, str] = {}

    @contextmanager
    def asking(self) -> Iterator[None]:
        self._may_ask = embedder().state == "ready"
        try:
            yield
        finally:
            self._may_ask = False

    def _vector(self, name: str) -> Vector | None:
        is_wanted = name not in self._vectors and len(self._vectors) < MOST_NAMES
        if self._may_ask and is_wanted and (vectors := embedder().embed([name])):
            self._vectors[name] = vectors[0]
        return self._vectors.get(name)

    def sort_of(self, name: str) -> str:
        """A place, a person or the like. Empty if that isn't plain."""
        if self._may_ask and name not in self._sorts:
            self._sorts[name] = self._nearest_sort(name)
        return self._sorts.get(name, "")

    def _nearest_sort(self, name: str) -> str:
        vector = self._vector(name)
        if vector is None:
            return ""
        scores = sorted(
            (float(np.sort(examples @ vector)[-NEAREST:].mean()), sort)
            for sort, examples in _example_vectors().items()
        )
        if len(scores) < 2 or scores[-1][0] - scores[-2][0] < LEAST_LEAD:
            return ""
        return scores[-1][1]

    def are_alike(self, name: str, other: str) -> bool:
        ours, theirs = self._vector(name), self._vector(other)
        if ours is None or theirs is None:
            return False
        return float(ours @ theirs) >= ALIKE
