"""Weights for an embedding model other than the default."""

import zlib
from uuid import uuid4

import numpy as np
import pytest

from memoryhub.classifier import classifier as module
from memoryhub.classifier.classifier import Classifier
from memoryhub.classifier.examples import read_examples
from memoryhub.classifier.fitting import fit
from memoryhub.core import health
from memoryhub.providers.embeddings.embedder import Embedder, embedder

EXAMPLES = {
    "cross": ["awful day", "awful food", "so awful"],
    "calm": ["lovely day", "lovely food", "so lovely"],
    "foreign": ["sehr furchtbar", "sehr herrlich", "sehr gut"],
}
GERMAN = {"furchtbar": "awful", "herrlich": "lovely", "tag": "day", "essen": "food"}


class Model:
    """Gives each word a dimension. A multilingual one first translates it."""

    def __init__(self):
        self.dictionary = {}
        self.texts = []
        self.fails_on = None

    def encode(self, texts):
        if self.fails_on in texts:
            raise ConnectionError
        self.texts += texts
        vectors = np.zeros((len(texts), 97))
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.split():
                meaning = self.dictionary.get(word, word)
                vector[zlib.crc32(meaning.encode()) % 97] += 1
        return list(vectors)


@pytest.fixture
def model(monkeypatch, settings, tmp_path):
    made = Model()
    settings.MEMORYHUB_EMBEDDING_MODEL = f"other-{uuid4()}"
    settings.MEMORYHUB_HOME = tmp_path / "home"
    monkeypatch.setattr(Embedder, "_new_encoder", lambda self: made)
    monkeypatch.setattr(health, "report_failure", lambda *details: None)
    embedder().load()
    return made


@pytest.fixture
def folder(tmp_path):
    moods = tmp_path / "moods"
    for label, texts in EXAMPLES.items():
        (moods / label).mkdir(parents=True)
        (moods / label / "all.txt").write_text("\n".join(texts))
    pairs = [f"{english}\t{german}" for german, english in GERMAN.items()]
    (tmp_path / module.TRANSLATIONS_FILE).write_text("\n".join(pairs))
    by_words = fit(read_examples(moods))
    by_words.save(moods / module.WORDS_FILE)
    fit(read_examples(moods), model="default").save(moods / module.DEFAULT_MODEL_FILE)
    return moods


def label_of(classifier, text):
    (vector,) = embedder().embed([text])
    chances = classifier.chances(text, vector)
    return max(chances, key=chances.get)


def test_words_serve_until_it_is_fitted(model, folder):
    classifier = Classifier(folder)
    assert not classifier.takes_vectors()
    assert label_of(classifier, "awful weather") == "cross"


def test_it_is_fitted_once_for_every_process(model, folder):
    Classifier(folder).fit_for_model()
    model.texts.clear()
    another = Classifier(folder)
    another.fit_for_model()
    assert (another.takes_vectors(), model.texts) == (True, [])


def test_a_multilingual_model_labels_other_languages(model, folder):
    model.dictionary = GERMAN
    classifier = Classifier(folder)
    classifier.fit_for_model()
    assert label_of(classifier, "sehr furchtbar") == "cross"
    assert label_of(classifier, "sehr herrlich") == "calm"


def test_another_language_gets_a_chance_for_every_label(model, folder):
    model.dictionary = GERMAN
    classifier = Classifier(folder)
    classifier.fit_for_model()
    (vector,) = embedder().embed(["sehr furchtbar"])
    chances = classifier.chances("sehr furchtbar", vector)
    assert chances.keys() == classifier.by_words("sehr furchtbar").keys()


def test_an_english_model_takes_them_for_foreign(model, folder):
    classifier = Classifier(folder)
    classifier.fit_for_model()
    assert label_of(classifier, "sehr furchtbar") == "foreign"


def test_a_fit_carries_on_after_an_outage(model, folder):
    classifier = Classifier(folder)
    model.fails_on = "so awful"
    classifier.fit_for_model()
    assert not classifier.takes_vectors()
    model.fails_on = None
    embedder().state = "ready"
    classifier.fit_for_model()
    assert classifier.takes_vectors()
    assert model.texts.count("furchtbar") == 1


def test_a_program_without_chores_fits_in_a_thread(model, folder, monkeypatch):
    monkeypatch.setattr(module, "WAIT_SECONDS", 0)
    classifier = Classifier(folder)
    classifier.fit_later()
    classifier._timer.join()
    assert classifier.takes_vectors()
