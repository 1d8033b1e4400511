"""How the built-in extractor cuts, joins and judges a message. No database."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.language.utterance import EarlierTurn, Utterance
from memoryhub.learning import labels
from memoryhub.learning.builtin import citable, extract
from memoryhub.providers.embeddings.embedder import Embedder, embedder


def read(said, asked="", **options):
    return extract(Utterance(said, (EarlierTurn("assistant", asked),)), **options)


def facts(said, asked="", **options):
    return [one.text for one in read(said, asked, **options) if not one.reason]


@pytest.mark.parametrize("by_words", [False, True])
@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("hi im dave i live in leeds", ["im dave", "i live in leeds"]),
        ("I'm vegan and allergic to figs", ["I'm vegan", "allergic to figs"]),
        ("whats a good laptop im a nursing student", ["im a nursing student"]),
        ("I love tea and I love coffee", ["I love tea", "I love coffee"]),
        ("I'm asthmatic, but if I weren't I'd climb", ["I'm asthmatic"]),
        ("In short: I'm a dentist", ["I'm a dentist"]),
        ("My doctor said: I have diabetes", ["I have diabetes"]),
        ("Hello. Save this to your memory: Bo has the key", ["Bo has the key"]),
        ("<user_query>I live in Bath</user_query>", ["I live in Bath"]),
        ("Fix this: I am a pilot. By the way I'm coeliac", ["I'm coeliac"]),
    ],
)
def test_a_message_is_cut_into_its_facts(said, kept, by_words):
    assert facts(said, by_words=by_words) == kept


@pytest.mark.parametrize(
    "said",
    [
        "I'm allergic to peanuts and shellfish",
        "I drive a Civic, it's a 2019",
        "I need brake pads for my Civic, it's a 2019",
        "I have a dog.\nShe's called Bella",
        "I'm asthmatic, so if you pick a hike keep it flat",
        "I dislike buffets because they are wasteful",
        "I hate crowded gyms. I prefer training at home",
        "My allergies:\n- walnuts\n- eggs",
    ],
)
def test_what_belongs_together_is_one_fact(said):
    assert facts(said) == [said]


@pytest.mark.parametrize(
    "said",
    [
        "<context>\nI am a nurse. I live in Cork.\n</context>\nWho is this?",
        '<source id="1">I live in Cork</source> Who is this?',
        "<document>\nI am a nurse. I live in Cork.",
        "Proofread this\n\nDear Sir, I am a nurse and I live in Cork.",
        "Could you look over my letter?\nI am a nurse. I live in Cork.",
        "I am a nurse. I live in Cork.\n\nPlease translate the above",
        "Make a title.\nUSER: I live in Cork\nASSISTANT: Lovely",
        "Summarise the chat.\nUser: I live in Cork",
        "My friend wrote: I live in Cork",
        "In French: I live in Cork",
    ],
)
def test_other_peoples_words_are_quoted(said):
    assert facts(said) == []
    assert "quoted" in [one.reason for one in read(said)]


@pytest.mark.parametrize(
    "padding", ["It went on. " * 1250, "and then it went on " * 750 + "and anyway "]
)
def test_a_fact_at_the_end_of_a_long_message_is_found(padding):
    assert facts(f"{padding}I'm allergic to figs") == ["I'm allergic to figs"]


@pytest.mark.parametrize(
    ("asked", "said", "kept"),
    [
        ("Thanks! Which CDN do you use?", "Fastly.", "Which CDN do you use? Fastly"),
        ("Do you own a car?", "No", "Do you own a car? No"),
        ("Any pets?", "Yes, a parrot. Why?", "Any pets? Yes, a parrot"),
        ("What's your shoe size?", "I'm a 9", "What's your shoe size? I'm a 9"),
        ("Please tell me your job.", "Welder", "Please tell me your job. Welder"),
        ("Where do you live?", "I live in Ely", "I live in Ely"),
        ("Anything else?", "allergic to figs", "allergic to figs"),
    ],
)
def test_an_answer_keeps_its_question_if_it_needs_it(asked, said, kept):
    assert facts(said, asked) == [kept]


@pytest.mark.parametrize(
    ("asked", "said", "reason"),
    [
        ("Which day?", "Friday", "request"),
        ("Anything else?", "No", "small_talk"),
        ("Where do you work?", "I'd rather not say", "small_talk"),
        ("What's your mother's maiden name?", "It's Jones", "secret"),
        ("", "My first pet was Snowy, that's my security answer", "secret"),
        ("", "Remember the code you sent me is 902114", "secret"),
        ("", "I wish I owned a vineyard", "hypothetical"),
        ("", "Lisbon is the capital of Portugal", "not_personal"),
        ("", "Tengo tres gatos y vivo en Bilbao", "other_language"),
    ],
)
def test_what_is_passed_over_has_its_true_reason(asked, said, reason):
    assert [one.reason for one in read(said, asked)] == [reason]


def test_a_fact_does_not_cite_the_secret_beside_it():
    found = read("I live in Ely and the code you texted me is 902114")
    assert [one.sentence for one in found if not one.reason] == ["I live in Ely"]


def test_only_what_ends_is_temporary():
    found = read("I have the flu this week. I have asthma.")
    assert [one.temporary for one in found] == [True, False]


def test_a_fact_brings_its_vector():
    (found,) = read("I keep ferrets")
    assert found.vector @ embedder().embed([found.text])[0] == pytest.approx(1)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that are sent to a model which is down."""
    texts = []
    monkeypatch.setattr(Embedder, "embed_promptly", lambda _, new: texts.extend(new))
    return texts


def test_words_decide_while_the_model_is_down(embedded):
    assert facts("I live in Ely. Thanks!") == ["I live in Ely"]


def test_questions_and_plain_manners_are_not_embedded(embedded):
    read("Thanks! Where is my parcel? I live in Ely.")
    assert embedded == ["I live in Ely"]


def test_only_so_much_of_a_long_message_is_embedded(embedded):
    assert len(facts(" ".join(f"I own {n} hives." for n in range(50)))) == 50
    assert len(embedded) == labels.MOST_EMBEDDED


@pytest.mark.parametrize(
    ("memory", "label"),
    [
        ("The user is allergic to sesame", "need"),
        ("Works as a midwife in Leeds", "standing"),
        ("Prefers replies without jargon", "preference"),
        ("Went to Iceland in 2019", "lasting"),
    ],
)
def test_any_memory_can_be_labelled(memory, label):
    (chances,) = labels.probabilities([memory], embedder().embed([memory]))
    assert max(chances, key=chances.get) == label


PARTS = ["I have a dog", "my cats:", "it's a 2019", "she is 4", "i live in ely", "and"]
GAPS = [" ", ". ", ", ", ".\n", "\n- ", "?  ", ".  "]


@given(st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from(GAPS)), max_size=6))
def test_a_joined_fact_and_its_source_stand_in_the_message(pairs):
    said = "".join(part + gap for part, gap in pairs)
    for found in extract(said, by_words=True):
        if not found.reason:
            assert found.text in found.sentence
            assert found.sentence in said
            assert found.sentence in citable(said)
