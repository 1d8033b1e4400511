"""The signals that words show, and the examples that teach them."""

from collections import Counter

import pytest

from benchmarks.signals import CALM, FOLDER, try_cases
from memoryhub.classifier.classifier import DEFAULT_MODEL_FILE, WORDS_FILE
from memoryhub.classifier.examples import Example, read_examples, read_word_classes
from memoryhub.classifier.fitting import digest_of, fit
from memoryhub.classifier.weights import Weights
from memoryhub.signals.models import Signal
from memoryhub.signals.wording import classifiers
from tests.clients import assistant, user

FOLDERS = [classifier.folder for classifier in classifiers().values()]
PARCEL = "Where is my parcel?"


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
class TestExamples:
    def test_the_weights_are_fitted_to_them_as_they_are_now(self, folder):
        files = (WORDS_FILE, DEFAULT_MODEL_FILE)
        shipped = {Weights.load(folder / name).digest for name in files}
        digest = digest_of(read_examples(folder), read_word_classes(folder))
        assert shipped == {digest}, "Run scripts.refit"

    def test_every_label_is_a_signal_or_calm(self, folder):
        labels = {example.label for example in read_examples(folder)}
        assert labels <= {*Signal.Name.values, CALM}

    def test_none_stands_twice(self, folder):
        counts = Counter(example.text for example in read_examples(folder))
        assert [text for text, count in counts.items() if count > 1] == []


@pytest.mark.sqlite
@pytest.mark.slow
@pytest.mark.parametrize(("with_embeddings", "floor"), [(True, 0.9), (False, 0.85)])
def test_the_quick_set_reaches_its_floors(api, settings, with_embeddings, floor):
    if not with_embeddings:
        settings.MEMORYHUB_EMBEDDING_MODEL = "none"
    trials = try_cases(api, FOLDER / "development.txt")
    wrong = "\n".join(str(trial) for trial in trials if not trial.is_right)
    troubled = [trial for trial in trials if trial.label != CALM]
    assert sum(trial.is_right for trial in troubled) >= floor * len(troubled), wrong
    assert sum(len(trial.found) for trial in trials if trial.label == CALM) <= 2, wrong


def test_one_message_can_show_several(api):
    api.chat("I already told you, this is useless. Get me a human.", session_id="s")
    api.chat("Thanks", session_id="s", wait=True)
    assert api.get("sessions/s")["signals"] == ["wants_person", "frustrated", "forgot"]


def test_a_refusal_points_at_the_reply(api, model, marks):
    model.will("I'm sorry, but I can't help with that.")
    api.chat("What is my neighbour's balance?", wait=True)
    assert marks() == [(2, "refused")]


def test_a_refusal_that_the_provider_declares_needs_no_words(api, marks):
    api.append("s", user("Hallo"), assistant(None, refusal="Nein."))
    assert marks() == [(2, "refused")]


def test_each_side_is_judged_for_its_own_signals(api, marks):
    api.append("s", user("I can't help with that"), assistant("I already told you."))
    assert marks() == []


def test_pasted_words_are_not_the_users(api, marks):
    api.append("s", user("Translate this: This is ridiculous. I want a human."))
    assert marks() == []


def test_the_end_of_a_very_long_message_is_read(api, marks):
    api.append("s", user("The log has one more line. " * 2000 + "Get me a human."))
    assert marks() == [(1, "wants_person")]


def test_a_question_asked_again_points_at_the_second_time(api, marks):
    api.chat(PARCEL, session_id="s", wait=True)
    api.chat("where's my parcel", session_id="s", wait=True)
    assert marks() == [(3, "repeated")]


def test_a_double_click_is_no_repeat(api, marks):
    api.append("s", user(PARCEL), user(PARCEL), assistant("In Leeds."))
    assert marks() == []


def test_a_question_about_today_is_new_each_day(api, marks):
    for day in (1, 2):
        asked = user("What is the weather today?", created_at=f"2024-05-0{day}T09:00Z")
        api.append("s", asked, assistant("Sunny."))
    assert marks() == []


def test_a_word_counts_as_the_others_of_its_class(tmp_path):
    classes = dict.fromkeys(["cross", "livid", "irate"], "angry")
    sayings = {"cross": "bad", "livid": "bad", "here": "calm", "home": "calm"}
    examples = [Example(f"I am {word}", label) for word, label in sayings.items()]
    fit(examples, classes=classes).save(tmp_path / "weights.npz")
    chances = Weights.load(tmp_path / "weights.npz").chances
    assert chances("I am irate")["bad"] > 0.5 > chances("I am ready")["bad"]
