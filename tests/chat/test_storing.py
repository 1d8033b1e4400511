"""A recorded prompt refers to stored texts, and reads as it was sent."""

import json

import numpy as np
import pytest
from django.db import connection

from memoryhub.conversations.models import Context, ContextItem, ItemList, Passage
from memoryhub.privacy.masking_rules import set_rules
from tests.clients import assistant, content_of, user

FACT = "I keep a quokka called Zoë 🐾"
EARLIER = 'The 🦘 wombat said "100%s", and\tslept in 北京 \\ all day'
IN_WINDOW = "The numbat is a fine animal"
WORDS = ("quokka", "wombat", "numbat")


def stored_in_prompts():
    """The columns as they are on disk."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT texts FROM conversations_itemlist")
        rows = cursor.fetchall()
        cursor.execute('SELECT "window", query FROM conversations_context')
        return str(rows + cursor.fetchall())


@pytest.fixture
def recorded(api, model):
    """Reads the record of a prompt with a fact, a past message and a window."""
    api.patch("agents/assistant", extractor="builtin")
    api.remember(FACT)
    api.append("old", assistant(EARLIER), learn=False)
    api.append("s", user(IN_WINDOW, name="Ann"), assistant("Yes"), learn=False)
    reply = api.chat("Where did the wombat sleep?", session_id="s", wait=True)
    assert all(word in str(model.prompt) for word in WORDS)
    return lambda: api.get(f"contexts/{reply['context_id']}")["messages"]


def test_a_record_holds_no_copy_and_reads_as_it_was_sent(recorded, model):
    assert recorded() == model.prompt
    assert not any(word in stored_in_prompts() for word in WORDS)


@pytest.mark.parametrize("session_id", ["old", "s"])
def test_it_outlasts_an_edit_of_a_message(api, recorded, model, session_id):
    api.patch(f"messages/{api.transcript(session_id)[0]['id']}", content="Nothing")
    assert recorded() == model.prompt


def test_its_query_is_no_copy_and_outlasts_an_edit_of_the_question(api, recorded):
    assert "Where did" not in stored_in_prompts()
    api.patch(f"messages/{api.transcript('s')[2]['id']}", content="Nothing")
    assert Context.objects.get().query == "Where did the wombat sleep?"


def test_it_outlasts_edits_of_a_memory(api, recorded, model):
    path = f"memories/{api.memories()[0]['id']}"
    api.patch(path, content="I keep a cat")
    api.patch(path, content="I keep a dog")
    assert recorded() == model.prompt


@pytest.mark.parametrize(("session_id", "word"), [("old", "wombat"), ("s", "numbat")])
def test_a_deleted_message_leaves_it_also_after_an_edit(
    api, recorded, session_id, word
):
    path = f"messages/{api.transcript(session_id)[0]['id']}"
    api.patch(path, content="Nothing")
    assert word in stored_in_prompts()
    api.delete(path)
    assert word not in stored_in_prompts()
    assert "[deleted]" in str(recorded())


def test_a_redaction_changes_only_its_phrase(api, recorded, model):
    api.post(f"messages/{api.transcript('old')[0]['id']}/redact", text="slept")
    expected = json.dumps(model.prompt).replace("slept", "[redacted]")
    assert json.dumps(recorded(), sort_keys=True) == json.dumps(
        json.loads(expected), sort_keys=True
    )


def test_an_export_holds_the_texts_and_no_references(api, recorded):
    export = json.loads(content_of(api.raw("GET", "export")))
    items = export["context_items"]
    assert {FACT, EARLIER} <= {item["content"] for item in items}
    assert "span" not in items[0]
    assert export["contexts"][0]["window"][0][1]["content"] == IN_WINDOW


def test_a_shared_memory_is_copied_since_its_owner_is_not_locked(api):
    api.remember("The shop opens at nine", None)
    api.chat("When does the shop open?")
    assert "opens at nine" in stored_in_prompts()


@pytest.mark.parametrize(
    "signals",
    [
        {},
        {"similarity": 0.432, "repeat": -0.097, "exact": 100.0, "coverage": 0.0},
        {"similarity": 0.43219},
        {"unheard_of": 0.5},
        {"date": True},
    ],
)
def test_signals_read_back_as_they_were(signals):
    assert ItemList.of([ContextItem(signals=signals)]).items[0].signals == signals


@pytest.mark.postgres
def test_postgresql_keeps_halved_vectors(api):
    api.append("s", user(IN_WINDOW))
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_typeof(vector)::text FROM conversations_passage")
        assert cursor.fetchall() == [("halfvec",)]
    vector = Passage.objects.get().vector
    assert np.linalg.norm(vector) == pytest.approx(1, abs=0.001)


def test_new_metadata_under_a_new_masking_rule_leaves_the_words(api, actor, model):
    said = "Write to ann@example.com about the wombat"
    api.append("old", assistant(said), learn=False)
    reply = api.chat("Who knows about the wombat?", session_id="s")
    assert said in str(model.prompt)
    set_rules(actor, ["emails"])
    api.patch(f"messages/{api.transcript('old')[0]['id']}", metadata={"seen": True})
    assert api.get(f"contexts/{reply['context_id']}")["messages"] == model.prompt
    (message,) = api.transcript("old")
    assert (message["content"], message["metadata"]) == (said, {"seen": True})


@pytest.mark.parametrize("value", ["not base64", "", {"reply": 1.5}, {}])
def test_a_compressed_field_reads_back_whatever_it_was_given(api, value):
    api.chat("Hello")
    Context.objects.update(timings=value)
    assert Context.objects.get().timings == value
