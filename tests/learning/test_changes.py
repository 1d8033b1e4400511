"""What a later statement does to an earlier one."""

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.pairs import is_right, outcome, read_pairs
from memoryhub.conversations.models import Message
from memoryhub.language.candidates import Candidate
from memoryhub.language.registry import current_language
from memoryhub.learning.applying import Application
from memoryhub.memories.comparing import replaces
from memoryhub.memories.models import Memory
from memoryhub.providers.embeddings.embedder import Embedder
from tests.clients import user

EARLIER = "2024-01-01T00:00:00Z"
FLOORS = {"changed": 0.85, "both": 1, "same": 0.8}


def read(statement):
    return current_language().facts.read(statement)


@pytest.fixture
def _by_words(settings):
    settings.MEMORYHUB_EMBEDDING_MODEL = "none"


@pytest.mark.usefixtures("_by_words")
@pytest.mark.parametrize(("expected", "floor"), FLOORS.items())
def test_the_pairs_are_judged_well_with_no_embedding_model(expected, floor):
    pairs = [pair for pair in read_pairs("tuning") if pair["expected"] == expected]
    misses = [
        pair
        for pair in pairs
        if not is_right(expected, outcome(pair["earlier"], pair["later"]))
    ]
    assert 1 - len(misses) / len(pairs) >= floor, misses


@pytest.mark.usefixtures("_by_words")
@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("I work at Initech", "I'm at Hooli now", "changed"),
        ("I drink coffee", "I don't drink coffee anymore", "changed"),
        ("We're on the Pro plan", "we upgraded to Enterprise", "changed"),
        ("My manager is Tom", "my manager is now Aisha", "changed"),
        ("I have a cat called Milo", "my cat died", "changed"),
        ("size 8 in shoes", "im actually a 9 now", "changed"),
        ("i work at gusto", "got laid off from gusto", "changed"),
        ("Which identity provider do you use? Okta", "We moved to Entra", "changed"),
        ("What's your shoe size? 8", "I'm a 9 now", "changed"),
        ("I live in Leeds", "We moved to Shopify", "both"),
        ("I live in Leeds", "I just moved to decaf", "both"),
        ("I work at Initech", "I work for Sarah", "both"),
        ("My name is Alice", "Call me Al", "both"),
        ("I have a shellfish allergy", "I'm allergic to shellfish", "same"),
    ],
)
def test_each_kind_of_statement_is_judged(earlier, later, expected):
    assert outcome(earlier, later) == expected


PIECES = """
    I my we our 's is am have not no longer now live work moved switched to at in for a
    the new cat died Leeds Sam 9 size and , ? - called plan favorite me instead of put
    down stopped drinking allergic used do got best give up a@b.example what you
""".split()
STATEMENTS = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)


@given(STATEMENTS | st.text(max_size=40), STATEMENTS)
def test_any_two_texts_can_be_compared(one, other):
    assert replaces(read(one), read(other)) in (True, False)
    assert len(current_language().facts.claim_of(one).slot) <= 30


def test_a_fact_stored_under_another_slot_is_superseded(api):
    api.remember("I drive a Honda Civic")
    Memory.objects.update(slot="0badc0de")
    api.chat("Remember I drive a Tesla now")
    assert api.facts() == ["I drive a Tesla now"]


def test_a_change_is_found_among_many_facts_with_its_words(api):
    api.remember("My manager is Tom")
    for number in range(20):
        api.remember(f"My manager liked report {number}")
    api.chat("my manager is now Aisha")
    assert api.facts(status="superseded") == ["My manager is Tom"]


def test_a_change_that_could_mean_either_of_two_facts_goes_to_review(api):
    pets = [api.remember(f"I have a cat called {name}") for name in ("Milo", "Luna")]
    api.chat("Remember my cat died")
    *_, news = memories = api.memories()
    assert len(memories) == 3
    assert news["conflicts_with"] in [pet["id"] for pet in pets]


def test_the_embedding_model_knows_a_town_that_no_list_has(api):
    api.chat("I live in Leeds")
    api.chat("I moved to Duluth")
    assert api.facts() == ["I moved to Duluth"]


def test_nothing_is_embedded_under_a_lock(api, monkeypatch):
    embed, in_transaction = Embedder.embed, []

    def watched(embedder, texts):
        in_transaction.append(connection.in_atomic_block)
        return embed(embedder, texts)

    api.chat("I live in Leeds")
    monkeypatch.setattr(Embedder, "embed", watched)
    api.chat("I moved to Duluth")
    assert set(in_transaction) == {False}


def test_a_paraphrase_is_one_memory_with_both_sources(api):
    api.chat("I have a shellfish allergy")
    api.chat("I'm allergic to shellfish")
    (memory,) = api.memories(status="all")
    assert len(memory["sources"]) == 2


def test_an_older_paraphrase_of_a_deleted_fact_stays_out(api):
    (memory,) = api.chat("I have a shellfish allergy")["learned"]
    api.delete(f"memories/{memory['id']}")
    api.append("old", user("I'm allergic to shellfish", created_at=EARLIER))
    assert api.facts(status="all") == []


def test_a_paraphrase_of_a_muted_fact_stays_muted(api):
    (memory,) = api.chat("I have a shellfish allergy")["learned"]
    api.patch(f"memories/{memory['id']}", status="muted")
    api.chat("I'm allergic to shellfish")
    assert api.facts() == []


def test_repeating_what_staff_corrected_does_not_undo_the_correction(api):
    (memory,) = api.chat("I live in Leeds")["learned"]
    api.patch(f"memories/{memory['id']}", content="I live in York")
    api.chat("I'm based in Leeds")
    corrected, repeated = api.memories()
    assert repeated["conflicts_with"] == corrected["id"]


@pytest.fixture
def decide(api):
    """Applies a model's candidate, as if it had been read in a new message."""

    def apply(text, **fields):
        (sent,) = api.append("s", user("Noticias"), learn=False)
        message = Message.objects.get(public_id=sent["id"])
        candidate = Candidate(text, "Noticias", decided=True, **fields)
        Application(message.session, message).run([candidate], Message.Learning.DONE)

    return apply


def test_no_rule_adds_to_what_a_model_decided(api, decide):
    api.remember("I live in Leeds")
    decide("I live in York until Friday")
    assert [(one["until"], one["conflicts_with"]) for one in api.memories()] == [
        (None, None)
    ] * 2


def test_no_rule_overrules_what_a_model_decided(api, decide):
    decide("Me gusta el té", replaces=(api.remember("I like coffee")["id"],))
    assert api.facts() == ["Me gusta el té"]


def test_a_model_may_end_a_fact_without_adding_one(api, decide):
    decide("", ends=(api.remember("Tengo gripe")["id"],))
    assert "past: ended" in api.prompt("Tengo gripe")


def test_a_model_does_not_replace_what_staff_corrected(api, decide):
    ref = api.remember("Vivo en Lima")["id"]
    api.patch(f"memories/{ref}", content="Vivo en Cusco")
    decide("Vivo en Quito", replaces=(ref,))
    assert api.facts() == ["Vivo en Cusco", "Vivo en Quito"]
