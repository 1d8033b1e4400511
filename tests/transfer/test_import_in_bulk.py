"""New conversations are stored many at a time, just as each would be alone."""

import os
import time

import pytest
from django.db import connection

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Passage, Session
from memoryhub.core import queue
from memoryhub.core.querying import prepared
from memoryhub.privacy.masking_rules import set_rules
from memoryhub.transfer.imports import precedence, storing
from memoryhub.transfer.records import ERASED, Conversation
from tests.clients import assistant, tool_call, tool_result, user
from tests.transfer.reading import added, stored


def tickets(count):
    return [
        {
            "id": f"t{number}",
            "user_id": f"u{number}",
            "messages": [user(f"Where is parcel {number}?"), assistant("In Oslo")],
        }
        for number in range(count)
    ]


def before(session_id, act):
    """A watcher that acts when the conversations before this one are held back."""

    def watch(percent, record):
        if isinstance(record, Conversation) and record.source_id == session_id:
            act()

    return watch


def varied_tickets():
    said = [
        {"role": "system", "content": "Be brief"},
        user('Zürich, 100% "sure" \\ 😀', name="Ann", metadata={"n": [1.5, None]}),
        tool_call(),
        tool_result(),
        assistant("A long reply. " * 80),
        user("Unseen", metadata={"hidden": True}),
        user("Hello?"),
    ]
    return [
        {
            "id": number,
            "user_id": f"u{number % 40}" if number % 7 else None,
            "created_at": f"{2020 - number}-03-15T09:30:00.25+02:00",
            "messages": said[number % 2 : 7 - number % 3],
        }
        for number in range(60)
    ]


def rows_in_full():
    """All that is stored, with names in place of keys, less what is left to chance."""

    def rows(model, names, *left_out):
        fields = model._meta.concrete_fields
        own = [field.name for field in fields if field.name not in ("id", *left_out)]
        return sorted(map(repr, model.objects.values_list(*names, *own)))

    due = Session.objects.exclude(reply_due_at=None)
    return [
        rows(EndUser, [], "index_epoch", "index_stamp"),
        rows(Session, ["user__external_id"], "user", "history_version", "reply_due_at"),
        sorted(due.values_list("external_id")),
        rows(Message, ["session__external_id"], "session", "public_id"),
        rows(
            Passage,
            ["message__session__external_id", "message__seq", "user__external_id"],
            *("message", "user", "stamp"),
        ),
    ]


def test_the_rows_and_the_report_equal_those_of_one_at_a_time(load, monkeypatch):
    together = load(varied_tickets()).counts(), rows_in_full()
    Session.objects.all().delete()
    EndUser.objects.all().delete()
    monkeypatch.setattr(storing, "start_all", lambda *_: False)
    monkeypatch.setattr(prepared, "MANY_ROWS", 10_000)
    assert (load(varied_tickets()).counts(), rows_in_full()) == together


def test_many_conversations_take_one_insert_for_each_table(load):
    statements = []

    def record(execute, sql, *details):
        statements.append(sql)
        return execute(sql, *details)

    with connection.execute_wrapper(record):
        load(tickets(50))
    for model in (EndUser, Session, Message, Passage):
        insert = f'INSERT INTO "{model._meta.db_table}"'
        assert sum(sql.startswith(insert) for sql in statements) == 1


def test_they_are_found_and_can_be_continued_at_once(api, load):
    api.append("earlier", user("Hi"), user_id="u7")
    api.search("Hi", "u7")
    load(tickets(50))
    assert "Where is parcel 7?" in api.search("parcel", "u7")
    api.append("t7", user("Thanks"), user_id="u7")
    assert api.history("t7") == [*tickets(8)[7]["messages"], user("Thanks")]


def test_a_user_who_is_erased_while_held_back_stays_erased(api, load):
    api.append("earlier", user("Hi"), user_id="u0")
    erase = before("t2", lambda: api.post("erasures", user_id="u0", wait=True))
    report = load(tickets(3), watch=erase)
    assert (added(report), dict(report.reasons)) == ((2, 4, 0), {ERASED: 2})
    assert [user_id for user_id, _ in stored()] == ["u1", "u2"]
    assert not EndUser.objects.filter(external_id="u0").exists()


def test_an_id_that_is_taken_while_held_back_costs_only_its_conversation(api, load):
    take = before("t2", lambda: api.append("t0", user("Mine"), user_id="bob"))
    report = load(tickets(3), watch=take)
    assert added(report) == (2, 4, 0)
    assert "belongs to another user" in report.problems[0]
    assert api.said("t0") == ["Mine"]


def test_a_rule_that_is_turned_on_halfway_masks_the_rest(api, actor, load):
    file = tickets(3)
    file[2]["messages"] = [user("Write to ann@example.com")]

    def turn_on():
        set_rules(actor, ["emails"])
        # As if another process had done it.
        actor.project.masking_rules = []

    load(file, watch=before("t2", turn_on))
    assert api.said("t2") == ["Write to [e-mail address]"]


def test_an_import_that_stops_with_some_held_back_is_completed(load, monkeypatch):
    monkeypatch.setattr(storing, "MOST_HELD", 2)

    def stop():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        load(tickets(5), watch=before("t3", stop))
    assert len(stored()) == 2
    assert added(load(tickets(5))) == (3, 6, 0)
    assert [user_id for user_id, _ in stored()] == ["u0", "u1", "u2", "u3", "u4"]


def test_learning_is_queued_only_when_all_is_stored(load, monkeypatch):
    monkeypatch.setattr(storing, "MOST_HELD", 1)
    while queue.take(queue.Job.EMBED):
        pass
    early = []
    load(tickets(3), watch=lambda *_: early.extend(queue.take(queue.Job.EMBED)))
    assert early == []
    sessions = Session.objects.order_by("pk").values_list("pk", flat=True)
    assert queue.take(queue.Job.EMBED) == list(sessions)


def test_a_sweep_waits_for_an_import(load):
    swept = []
    sweep = precedence.unless_importing(lambda: swept.append("swept"))
    load(tickets(1), watch=lambda *_: sweep())
    assert swept == []
    sweep()
    assert swept == ["swept"]


def test_a_sweep_does_not_wait_for_an_import_that_was_killed(settings):
    precedence.renew()
    long_ago = time.time() - precedence.LAPSE_SECONDS - 1
    os.utime(settings.MEMORYHUB_HOME / "importing", (long_ago, long_ago))
    swept = []
    precedence.unless_importing(lambda: swept.append("swept"))()
    assert swept == ["swept"]
