"""Labels texts with the best weights that there are for the configured model.

The weights for words alone and for the default embedding model lie beside the
examples. Those for any other model are fitted once, and kept in the home.
"""

import hashlib
import logging
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from django.conf import settings

from memoryhub.classifier.examples import lines_of, read_examples
from memoryhub.classifier.fitting import fit
from memoryhub.classifier.weights import Chances, Matrix, Weights
from memoryhub.core.database import Vector, batches
from memoryhub.providers.embeddings.embedder import embedder

logger = logging.getLogger(__name__)

WORDS_FILE = "words.npz"
DEFAULT_MODEL_FILE = "default_model.npz"
# Beside the folder of examples: on each line a sentence, a tab, and a translation.
TRANSLATIONS_FILE = "translations.tsv"
# The label of examples in other languages, if there are any.
FOREIGN = "foreign"
# A model that pairs this share of the translations is multilingual.
LEAST_PAIRED = 0.85
BATCH = 32
WAIT_SECONDS = 30


class Classifier:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[Path, Weights] = {}
        # What an unfinished fit has embedded, so that a rate limit only delays it.
        self._embedded: dict[tuple[str, str], Vector] = {}
        self._timer: threading.Timer | None = None

    @cached_property
    def _words(self) -> Weights:
        return Weights.load(self.folder / WORDS_FILE)

    @cached_property
    def _default(self) -> Weights:
        return Weights.load(self.folder / DEFAULT_MODEL_FILE)

    def by_words(self, text: str) -> Chances:
        """The probability of each label, without the embedding model."""
        return self._words.chances(text)

    def chances(self, text: str, vector: Vector | None) -> Chances:
        """The probability of each label. `vector` is the embedder's, for this text."""
        weights = self._for_model()
        if weights is None or vector is None or not vector.any():
            return self.by_words(text)
        meaning = self._for_other_languages()
        if meaning and self.by_words(text).get(FOREIGN, 0) > 0.5:
            return dict.fromkeys(self._words.labels, 0.0) | meaning.chances(
                text, vector
            )
        return dict.fromkeys(self._words.labels, 0.0) | weights.chances(text, vector)

    def takes_vectors(self) -> bool:
        """Whether the embedding model is ready, and there are weights for it."""
        if embedder().state == "waiting":
            embedder().load()
        return embedder().state == "ready" and self._for_model() is not None

    def reads_other_languages(self) -> bool:
        return self._for_other_languages() is not None

    def _for_model(self) -> Weights | None:
        if embedder().label == self._default.model:
            return self._default
        return self._from_home("both")

    def _for_other_languages(self) -> Weights | None:
        """Weights for the vector alone, which only a multilingual model has."""
        if embedder().label == self._default.model:
            return None
        return self._from_home("meaning")

    def _path_in_home(self, kind: str) -> Path:
        key = hashlib.sha256(f"{self._words.digest} {embedder().label}".encode())
        name = f"{self.folder.name}-{key.hexdigest()[:16]}-{kind}.npz"
        return settings.MEMORYHUB_HOME / "classifiers" / name

    def _from_home(self, kind: str) -> Weights | None:
        path = self._path_in_home(kind)
        if path not in self._loaded and path.exists():
            self._loaded[path] = Weights.load(path)
        return self._loaded.get(path)

    def _needs_fitting(self) -> bool:
        return embedder().state == "ready" and self._for_model() is None

    def fit_later(self) -> None:
        """Has a thread fit the weights, for a program that runs no chores.

        It waits first, so that a short script doesn't pay for a fit it can't finish.
        """
        if not self._needs_fitting() or (self._timer and self._timer.is_alive()):
            return
        model = embedder()

        def fit_if_still_in_use() -> None:
            if embedder() is model:
                self.fit_for_model()

        self._timer = threading.Timer(WAIT_SECONDS, fit_if_still_in_use)
        self._timer.daemon = True
        self._timer.start()

    def fit_for_model(self) -> None:
        """Fits weights for the configured model, if it is ready and has none.

        If the model fails meanwhile, the next call carries on from there.
        """
        if self.takes_vectors() or embedder().state != "ready":
            return
        examples = read_examples(self.folder)
        is_multilingual = self._is_multilingual()
        if is_multilingual:
            # To such a model they mean the same as the examples with other labels.
            examples = [example for example in examples if example.label != FOREIGN]
        vectors = self.embed([example.text for example in examples])
        if is_multilingual is None or vectors is None:
            return
        model = embedder().label
        if is_multilingual:
            meaning = fit(examples, vectors, model=model, with_words=False)
            meaning.save(self._path_in_home("meaning"))
        both = fit(examples, vectors, model=model, classes=self._words.classes)
        both.save(self._path_in_home("both"))
        self._embedded.clear()
        logger.info("The %s classifier is fitted to %s.", self.folder.name, model)

    def embed(self, texts: Sequence[str]) -> Matrix | None:
        """The vectors of examples, or None if the model fails."""
        model = embedder().label
        missing = [text for text in texts if (model, text) not in self._embedded]
        for batch in batches(missing, BATCH):
            vectors = embedder().embed(batch)
            if vectors is None:
                return None
            for text, vector in zip(batch, vectors, strict=True):
                self._embedded[model, text] = vector
        return np.array([self._embedded[model, text] for text in texts])

    def _is_multilingual(self) -> bool | None:
        """Whether sentences lie nearest their translations. None if the model fails."""
        lines = lines_of(self.folder.with_name(TRANSLATIONS_FILE))
        vectors = self.embed([text for line in lines for text in line.split("\t")])
        if vectors is None:
            return None
        nearest = (vectors[1::2] @ vectors[::2].T).argmax(axis=1)
        return bool(np.mean(nearest == np.arange(len(lines))) >= LEAST_PAIRED)


@cache
def classifier_for(folder: Path) -> Classifier:
    """The process's one classifier for a folder of examples."""
    return Classifier(folder)
