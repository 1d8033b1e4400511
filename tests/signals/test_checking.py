"""Signals are found in the background, and follow their messages."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.accounts.users import ensure_user
from memoryhub.conversations.models import Session
from memoryhub.signals import checking, sweep, wording
from memoryhub.signals.models import Signal
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from scripts.services.base import wait_for
from tests.clients import assistant, content_of, tool_call, tool_result, user

HUMAN = user("I want to talk to a human")
PARCEL = user("Where is my parcel?")
REPLY = assistant("One moment.")


def test_the_sweep_finds_what_nobody_waited_for(api, marks):
    api.append("s", HUMAN, wait=False)
    assert marks() == []
    sweep.check_all()
    assert marks() == [(1, "wants_person")]


def test_a_session_without_a_user_is_checked(api, marks):
    api.post("sessions/s/messages", messages=[HUMAN], wait=True)
    assert marks() == [(1, "wants_person")]


def test_a_test_user_gets_none(api, actor, marks):
    tester = ensure_user(actor, "tester", is_test=True)
    api.append("s", HUMAN, wait=False)
    Session.objects.update(user=tester)
    sweep.check_all()
    assert marks() == []
    assert not checking.is_due(Session.objects.get())


def test_a_backlog_is_worked_off_newest_first(api, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH", 2)
    for name in "abcde":
        api.append(name, HUMAN, wait=False)
    assert sweep.check_batch()
    marked = Signal.objects.values_list("session__external_id", flat=True)
    assert sorted(marked.all()) == ["d", "e"]
    sweep.check_all()
    assert marked.count() == 5


@pytest.mark.parametrize("seed", range(4))
def test_the_size_of_the_steps_changes_nothing(api, marks, monkeypatch, seed):
    choices = [
        [HUMAN],
        [PARCEL],
        [PARCEL, REPLY],
        [REPLY],
        [assistant("")],
        [assistant("I can't help with that.")],
        [tool_call(), tool_result()],
    ]
    chosen = random.Random(seed).choices(choices, k=20)
    api.append("s", *(message for messages in chosen for message in messages))
    at_once = marks()
    assert at_once
    Signal.objects.all().delete()
    Session.objects.update(checked_seq=0)
    monkeypatch.setattr(checking, "STRETCH", 1)
    sweep.check_all()
    assert marks() == at_once


def test_an_edit_moves_the_signal(api, marks):
    (message,) = api.append("s", HUMAN)
    api.patch(f"messages/{message['id']}", content="This is ridiculous")
    assert marks() == [(1, "frustrated")]


def test_a_signal_that_still_stands_keeps_its_row(api):
    (message,) = api.append("s", HUMAN)
    before = Signal.objects.get().pk
    api.patch(f"messages/{message['id']}", content="Get me a real person")
    assert Signal.objects.get().pk == before


def test_a_redaction_takes_it_away(api, marks):
    (message,) = api.append("s", HUMAN)
    api.post(f"messages/{message['id']}/redact")
    assert marks() == []


def test_a_repeat_goes_with_the_first_question(api, marks):
    first, *_ = api.append("s", PARCEL, REPLY, PARCEL, REPLY)
    assert marks() == [(3, "repeated")]
    api.delete(f"messages/{first['id']}")
    assert marks() == []


def test_words_that_are_edited_while_judged_leave_no_signal(api, marks, monkeypatch):
    (message,) = api.append("s", HUMAN, wait=False)
    judge = wording.signals_in

    def judge_and_edit(messages):
        monkeypatch.setattr(wording, "signals_in", judge)
        api.patch(f"messages/{message['id']}", content="Good morning")
        return judge(messages)

    monkeypatch.setattr(wording, "signals_in", judge_and_edit)
    sweep.check_all()
    assert marks() == []


def test_a_failing_check_breaks_no_chat_and_is_made_up_for(api, marks, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(wording, "signals_in", lambda messages: 1 / 0)
        assert api.chat(HUMAN["content"], wait=True)["warnings"]
    sweep.check_all()
    assert marks() == [(1, "wants_person")]


def test_they_are_erased_with_their_user(api, marks):
    api.append("s", HUMAN)
    assert api.post("erasures", user_id="ann", wait=True)["counts"]["signals"] == 1
    assert marks() == []


def test_restoring_twice_doubles_none(api, api_for, tmp_path):
    api.append("s", HUMAN, REPLY)
    path = tmp_path / "export.json"
    path.write_text(content_of(api.raw("GET", "export")))
    there = api_for(project="there")
    for _ in range(2):
        import_file(system_actor(ensure_project("there"), "test"), path, Options())
        assert there.get("sessions/s")["signals"] == ["wants_person"]
        sweep.check_all()
    assert Signal.objects.count() == 2


def test_a_list_of_sessions_takes_no_query_for_each(api):
    counts = []
    for names in ("a", "bcd"):
        for name in names:
            api.append(name, HUMAN)
        with CaptureQueriesContext(connection) as queries:
            listed = api.get("sessions")["results"]
        counts.append(len(queries))
    assert [session["signals"] for session in listed] == [["wants_person"]] * 4
    assert counts[0] == counts[1]


@pytest.mark.sqlite
def test_the_sweep_reads_only_the_due_sessions(project):
    with CaptureQueriesContext(connection) as queries:
        sweep.check_batch()
    with connection.cursor() as cursor:
        plans = [
            str(cursor.execute(f"EXPLAIN QUERY PLAN {query['sql']}").fetchall())
            for query in queries
        ]
    assert "unchecked_sessions" in plans[0]
    assert "sessions_awaiting_reply" in plans[1]


def test_a_server_finds_them_with_nobody_waiting(remote):
    remote.append("s", HUMAN, wait=False)
    found = wait_for(lambda: remote.get("sessions/s")["signals"], "the signal")
    assert found == ["wants_person"]
