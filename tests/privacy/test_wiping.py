"""An erasure that takes many batches."""

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.chat.models import ErasedExchanges
from memoryhub.conversations.models import ErasedMark, Flag, Message, Note, Session
from memoryhub.core import pacing
from memoryhub.core.crypto import keyed_digest
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import owned_models
from memoryhub.privacy import eraser, erasure, inventory, marking, wiping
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
    late = [Note(session=Session.objects.get(), text="Late", author="sam")]
    held = inventory.held

    def add_a_note_first(model, user_pks):
        if model is Session and late and not Message.objects.exists():
            late.pop().save()
        return held(model, user_pks)

    monkeypatch.setattr(inventory, "held", add_a_note_first)
    assert eraser.advance(start(actor)).status == "complete"
    assert not late
    assert_nothing_is_left()


def test_someone_elses_link_to_a_message_is_cut(api, actor):
    api.append("anns", user("Hello"))
    api.append("bobs", user("Hello"), user_id="bob")
    anns, bobs = Message.objects.order_by("pk")
    Flag.objects.create(session=bobs.session, message=anns)
    assert eraser.advance(start(actor)).status == "complete"
    assert Flag.objects.get().message is None
    assert Message.objects.get() == bobs


def test_an_exchange_that_an_older_release_marked_is_refused(api, project):
    said = [user("Question"), assistant("Answer")]
    api.append("s", *said, user_id="bob")
    asked, answered = Message.objects.order_by("seq")
    text = f"{project.pk}:ann:{asked.fingerprints}:{answered.fingerprints.split()[0]}"
    ErasedMark.objects.create(digest=keyed_digest("erased-exchange", text))
    api.error(410, "POST", "chat", {"messages": [*said, user("Hi")], "user_id": "ann"})


def test_another_user_may_send_the_same_exchange(api, actor):
    said = [user("Question"), assistant("Answer")]
    api.append("s", *said)
    eraser.advance(start(actor))
    assert api.post("chat", messages=[*said, user("Hi")], user_id="bob")["reply"]


def test_marks_that_are_left_again_are_stored_once(api):
    api.append("s", user("Question"), assistant("Answer"))
    user_pks = [EndUser.objects.get().pk]
    marking.leave_marks(user_pks)
    stored = ErasedExchanges.objects.count()
    marking.leave_marks(user_pks)
    assert ErasedExchanges.objects.count() == stored > 0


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
