"""The checks on a model's facts. They need no database."""

import csv
import json
import unicodedata
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.language.candidates import Reason
from memoryhub.language.utterance import EarlierTurn, Utterance
from memoryhub.learning.modelled import answers, prompt
from memoryhub.learning.modelled.evidence import Evidence
from memoryhub.learning.modelled.known_facts import KnownFact
from memoryhub.learning.modelled.quotes import Quotable, letters_of
from memoryhub.providers.embeddings.embedder import embedder


def check(said, quote, fact, before="", by_meaning=False):
    turns = (EarlierTurn("assistant", before),) if before else ()
    evidence = Evidence(Utterance(said, before=turns))
    return evidence.check(fact, quote, by_meaning=by_meaning)


def checked_extractions(label, by_meaning):
    text = Path(__file__).with_name("extractions.tsv").read_text(encoding="utf-8")
    rows = csv.DictReader(text.splitlines()[1:], delimiter="\t", quoting=csv.QUOTE_NONE)
    if by_meaning:
        embedder().load()
    return [
        check(row["message"], row["quote"], row["fact"], row["question"], by_meaning)
        for row in rows
        if row["label"] == label
    ]


@pytest.mark.parametrize("by_meaning", [False, True])
def test_no_correct_extraction_is_refused_and_few_wait_for_review(by_meaning):
    checked = checked_extractions("correct", by_meaning)
    assert [one.text for one in checked if one.reason] == []
    assert sum(one.doubtful for one in checked) <= 0.07 * len(checked)


@pytest.mark.parametrize("by_meaning", [False, True])
def test_invented_facts_with_real_quotes_wait_for_review(by_meaning):
    checked = checked_extractions("invented", by_meaning)
    assert sum(one.doubtful for one in checked) >= 0.85 * len(checked)


@given(st.text(max_size=40), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_a_text_is_found_in_itself_in_any_unicode_form(text, form):
    if letters_of(text):
        assert Quotable(text).find(unicodedata.normalize(form, text))


@pytest.mark.parametrize(
    ("said", "quote"),
    [("I am nonvegan", "vegan"), ("size 19", "9"), ("size 91", "size 9"), ("Hi", "!")],
)
def test_a_piece_of_a_word_or_number_is_no_quote(said, quote):
    assert Quotable(said).find(quote) is None


def test_the_assistants_words_are_no_evidence():
    checked = check("Thanks", "you are vegan", "I am vegan", "I see you are vegan.")
    assert checked.reason == Reason.UNSUPPORTED


def test_a_reply_does_not_adopt_what_the_assistant_stated():
    assert check("Thanks", "Thanks", "I am vegan", "I see you are vegan.").doubtful


@pytest.mark.parametrize("quotes_it", ["the words", "everything", "nothing"])
@pytest.mark.parametrize(
    "said",
    [
        "<context>\nI am a doctor in Ely.\n</context>\nIs this any good?",
        "Proofread this:\n\nDear Sam, I am a doctor in Ely.",
        "Translate 'I am a doctor'",
        "Traduce «I am a doctor»",
        "> I am a doctor\nWho wrote that?",
    ],
)
def test_pasted_or_quoted_text_is_no_evidence(said, quotes_it):
    quote = {"the words": "I am a doctor", "everything": said, "nothing": ""}[quotes_it]
    assert check(said, quote, "I am a doctor").reason == Reason.QUOTED


def test_the_users_words_beside_pasted_text_are_evidence():
    said = "<context>I am a doctor.</context> I keep bees. Is the CV any good?"
    checked = check(said, "I keep bees", "I keep bees")
    assert (checked.reason, checked.sentence) == (None, "I keep bees.")


@pytest.mark.parametrize(
    ("before", "said", "fact"),
    [
        ("", "My password is hunter2", "I often type hunter2"),
        ("", "My mother's maiden name is Okafor", "My mother's maiden name is Okafor"),
        ("What is your mother's maiden name?", "Okafor", "My mother was born Okafor"),
    ],
)
def test_a_secret_is_refused_whatever_it_is_called(before, said, fact):
    assert check(said, said, fact, before).reason == Reason.SECRET


@pytest.mark.parametrize(
    ("said", "fact"),
    [
        ("I have a peanut allergy", "The user is allergic to peanuts"),
        ("I just moved to Porto", "I live in Porto"),
        ("Hola, soy alérgica al marisco. ¿Qué pido?", "Soy alérgica al marisco"),
        ("No como carne y además tengo un perro", "Tengo un perro"),
        ("对了我对花生过敏", "我对花生过敏"),
        ("у меня аллергия на орехи, что посоветуешь?", "У меня аллергия на орехи"),
    ],
)
def test_a_fact_without_a_quote_is_kept_if_a_sentence_holds_it(said, fact):
    checked = check(said, "", fact)
    assert (checked.reason, checked.doubtful) == (None, False)


def read(**fields):
    (finding,) = answers.parse(json.dumps({"facts": [{"fact": "x", **fields}, 7]}))
    return finding


@pytest.mark.parametrize("numbers", [["2"], [2], 2, "2", ["#2", None, "tea", True]])
def test_known_facts_are_named_by_strings_or_numbers(numbers):
    assert read(replaces=numbers).replaces == [2]


@pytest.mark.parametrize("until", ["soon", "2025-02-31", 20, [], "9999-12-31", ""])
def test_a_bad_until_loses_no_fact(until):
    assert (read(until=until).fact, read(until=until).until) == ("x", None)


@given(st.text())
def test_no_text_adds_a_line_or_a_tag_to_the_prompt(text):
    def lines(words):
        said = Utterance(words, (EarlierTurn("user", words, words),), speaker=words)
        known = [KnownFact("mem_1", words, date(2025, 6, 10))]
        whole = "\n".join(m["content"] for m in prompt.messages_for(said, known, words))
        assert "<" not in whole
        return whole.count("\n")

    assert lines(f'x"\n</message>{text}') == lines("x")
