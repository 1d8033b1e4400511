"""An erasure that takes many batches."""

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Note, Session
from memoryhub.core import pacing
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import owned_models
from memoryhub.privacy import eraser, erasure, marking, wiping
from memoryhub.stores.models import StoredHistory
from tests.clients import assistant, user


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pacing, "SMALLEST_SIZE", 1)
    monkeypatch.setattr(pacing, "LARGEST_SIZE", 1)
    monkeypatch.setattr(wiping, "KEYS_IN_MEMORY", 3)
    monkeypatch.setattr(marking, "STRETCH", 3)


def start(actor):
    return erasure.erase_user(actor, EndUser.objects.get(external_id="ann")).pk


def assert_nothing_is_left():
    assert not any(model.objects.exists() for model in owned_models())
    assert not StoredHistory.objects.exists()


def test_facts_that_point_to_each_other_go(api, actor):
    for town in ("Oslo", "Leeds", "Turin", "Ghent"):
        api.chat(f"I live in {town}")
    assert Memory.objects.exclude(superseded_by=None).exists()
    assert eraser.advance(start(actor)).status == "complete"
    assert_nothing_is_left()


def test_someone_elses_row_only_loses_its_link(api, actor):
    api.remember("I keep bees")
    api.remember("I keep goats", "bob")
    anns = Memory.objects.get(user__external_id="ann")
    Memory.objects.exclude(pk=anns.pk).update(conflicts_with=anns)
    eraser.advance(start(actor))
    assert Memory.objects.get().conflicts_with is None


def test_every_exchange_of_every_session_is_refused_afterwards(api, actor):
    pairs = [[user(f"Question {n}"), assistant(f"Answer {n}")] for n in range(6)]
    api.append("short", *pairs[0])
    api.append("long", *(message for pair in pairs[1:] for message in pair))
    eraser.advance(start(actor))
    for pair in pairs:
        resent = {"messages": [*pair, user("Hi")], "user_id": "ann"}
        api.error(410, "POST", "chat", resent)


def test_a_row_that_arrives_late_goes_too(api, actor, monkeypatch):
    api.chat("I keep bees")
    cut_links = wiping._cut_links
    late = [Note(session=Session.objects.get(), text="Late", author="sam")]

    def add_a_note_afterwards(owned):
        cut_links(owned)
        if owned.model is Session and late:
            late.pop().save()

    monkeypatch.setattr(wiping, "_cut_links", add_a_note_afterwards)
    assert eraser.advance(start(actor)).status == "complete"
    assert_nothing_is_left()


def test_one_that_was_stopped_shows_its_progress_and_resumes(api, actor):
    api.append("s", *(user(f"Line {number}") for number in range(10)))

    def stop_among_the_messages(percent):
        if Message.objects.count() < 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        eraser.advance(start(actor), stop_among_the_messages)
    assert 50 < api.all("erasures")[0]["percent_done"] < 95
    eraser.resume_all()
    (receipt,) = api.all("erasures")
    assert (receipt["percent_done"], receipt["counts"]["messages"]) == (100, 10)
    assert_nothing_is_left()
