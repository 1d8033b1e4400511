"""An erasure that takes many batches."""

import pytest
from django.db import connection

from memoryhub.accounts.models import EndUser
from memoryhub.chat.models import ErasedExchanges
from memoryhub.conversations.models import ErasedMark, Flag, Message, Note, Session
from memoryhub.core import pacing
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.querying.text_index import USUAL_AUTOMERGE
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import owned_models, rows_of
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
    leading_to = inventory.leading_to

    def add_a_note_first(model, *arguments):
        if model is Session and late and not Message.objects.exists():
            late.pop().save()
        return leading_to(model, *arguments)

    monkeypatch.setattr(inventory, "leading_to", add_a_note_first)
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


def test_the_counts_are_those_of_the_users_rows(api):
    api.chat("I keep bees. I live in Oslo.")
    api.chat("I keep goats", "bob", session_id="bobs")
    user_pks = [EndUser.objects.get(external_id="ann").pk]
    counts = inventory.count(user_pks)
    for model in owned_models():
        if not model.ownership.counted_by:
            assert counts[model.ownership.kind] == rows_of(model, user_pks).count()
    assert counts["messages"] == 2
    assert not any(inventory.count([]).values())


@pytest.mark.sqlite
def test_the_keyword_index_is_left_whole_and_merging(api, actor):
    api.append("anns", user("Hello wombat"))
    api.append("bobs", user("Hello"), user_id="bob")
    eraser.advance(start(actor))
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO passage_search(passage_search, rank) "
            "VALUES ('integrity-check', 1)"
        )
        cursor.execute("SELECT v FROM passage_search_config WHERE k = 'automerge'")
        assert cursor.fetchone() == (USUAL_AUTOMERGE,)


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


def test_one_that_was_stopped_shows_its_progress_and_resumes(api, actor, signed_in):
    api.append("s", *(user(f"Line {number}") for number in range(10)))

    def stop_among_the_messages(percent):
        if Message.objects.count() < 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        eraser.advance(start(actor), stop_among_the_messages)
    (stopped,) = api.all("erasures")
    assert 50 < stopped["percent_done"] < 95
    screen = signed_in("admin").get(f"/p/default/privacy/erasures/{stopped['id']}")
    assert f"{stopped['percent_done']}% done" in screen.text
    eraser.resume_all()
    (receipt,) = api.all("erasures")
    assert (receipt["percent_done"], receipt["counts"]["messages"]) == (100, 10)
    assert_nothing_is_left()
