"""A very small German, to show that a language takes one `Language` and no more."""

import re

import pytest

from memoryhub.language import registry
from memoryhub.language.base import Facts, Language, Replies, Secrets, Vocabulary
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.meanings import HOME, Claim, Target
from memoryhub.language.words import term_code
from memoryhub.text.masking import hide_secrets
from tests.clients import user
from tests.model_server import Answer


class GermanVocabulary(Vocabulary):
    stop_words = frozenset("ich habe in wo was die der das einen meinen".split())
    topic_terms = {"tiere": frozenset({"hund", "katz", "haustier"})}

    def stem(self, found):
        return [re.sub(r"(?<=\w{4})(en|e)$", "", word) for word in found]


VOCABULARY = GermanVocabulary()


class GermanFacts(Facts):
    def extract(self, sentences, judge, turn_before):
        return [self._read(sentence) for sentence in sentences]

    def _read(self, sentence):
        text = sentence.rstrip(".!")
        if text.endswith("?"):
            return Candidate(text, sentence, Reason.QUESTION)
        if text.startswith("Vergiss "):
            named = text.removeprefix("Vergiss ")
            return Candidate(named, sentence, explicit=True, forget=True)
        if text.startswith("Ich "):
            return Candidate(text, sentence)
        return Candidate(text, sentence, Reason.NOT_PERSONAL)

    def claim_of(self, statement):
        terms = VOCABULARY.content_terms(statement)
        if statement.startswith("Ich wohne in "):
            return Claim(HOME, value=frozenset(terms), affirmed=True)
        slot = f"{term_code(' '.join(terms)):08x}"
        return Claim(slot, value=frozenset(), affirmed=True)

    def target_of(self, order):
        terms = frozenset(VOCABULARY.content_terms(order))
        return Target(terms, is_everything=order == "alles")


class GermanSecrets(Secrets):
    def spans(self, view):
        return [match.span(1) for match in re.finditer(r"Geheimzahl ist (\d+)", view)]


GERMAN = Language(
    vocabulary=VOCABULARY,
    facts=GermanFacts(),
    secrets=GermanSecrets(),
    replies=Replies(
        learned="Gemerkt: {}.",
        replaced="Das ersetzt, was ich wusste.",
        already_known="Das weiß ich schon: {}.",
        held_for_review="Das muss geprüft werden: {}.",
        forgotten="Das habe ich vergessen.",
        noted_for_now="Gemerkt, für dieses Gespräch.",
        recalled="Ich erinnere mich: {}.",
        nothing_known="Dazu weiß ich nichts.",
        nothing_to_do="Ich kann mir nur Dinge merken.",
        refusals={Reason.NO_MATCH: "So etwas wusste ich nicht."},
    ),
)


@pytest.fixture(autouse=True)
def _in_german(monkeypatch, settings):
    monkeypatch.setitem(registry.LANGUAGES, "de", GERMAN)
    monkeypatch.setattr(registry, "IN_USE", "de")
    # So that whatever is found is found by the language's own terms.
    settings.MEMORYHUB_EMBEDDING_MODEL = "none"


def test_its_facts_are_learned_with_its_topics(api):
    api.chat("Schönes Wetter. Ich habe zwei Katzen.")
    (memory,) = api.memories()
    assert memory["content"] == "Ich habe zwei Katzen"
    assert memory["tags"] == ["tiere"]


def test_english_is_no_longer_learned(api):
    api.chat("I live in Leeds")
    assert api.facts(status="all") == []


def test_a_changed_fact_supersedes_the_old_one(api):
    api.chat("Ich wohne in Bonn")
    api.chat("Ich wohne in Kiel")
    assert api.facts() == ["Ich wohne in Kiel"]
    assert api.facts(status="superseded") == ["Ich wohne in Bonn"]


def test_an_order_to_forget_removes_what_it_names(api):
    api.chat("Ich wohne in Bonn. Ich habe einen Hund.")
    assert api.chat("Vergiss meinen Hund")["reply"] == "Das habe ich vergessen."
    assert api.facts() == ["Ich wohne in Bonn"]


def test_a_models_facts_are_checked_in_it(api, model):
    model.extractions.append(Answer('["Ich habe Katzen", "Ich habe Hunde"]'))
    api.chat("Ich habe zwei Katzen", wait=True)
    assert api.facts() == ["Ich habe Katzen"]


@pytest.mark.parametrize("kind", ["memory", "message"])
def test_search_uses_its_stems(api, kind):
    api.append("s", user("Ich sammle Briefmarken"), user("Ich wohne in Bonn"))
    assert api.search("Briefmarke", kinds=[kind]) == ["Ich sammle Briefmarken"]


def test_search_uses_its_topics(api):
    api.chat("Ich wohne in Bonn. Ich habe einen Hund.")
    assert api.search("Haustiere", kinds=["memory"]) == ["Ich habe einen Hund"]


def test_the_responder_answers_in_it(api):
    assert api.chat("Ich wohne in Bonn")["reply"] == "Gemerkt: “Ich wohne in Bonn”."
    answer = api.chat("Wo wohne ich?")
    assert answer["reply"] == "Ich erinnere mich: “Ich wohne in Bonn”."
    assert answer["warnings"] == []


@pytest.mark.parametrize("in_use", ["de", "en"])
def test_masking_asks_every_language_whichever_is_in_use(monkeypatch, in_use):
    monkeypatch.setattr(registry, "IN_USE", in_use)
    assert hide_secrets("Die Geheimzahl ist 4821") == "Die Geheimzahl ist [secret]"
    assert hide_secrets("My password is hunter2") == "My password is [secret]"
