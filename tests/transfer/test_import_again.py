"""Importing a file again adds only what is new, and brings nobody back."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.transfer.imports import grouping
from memoryhub.transfer.records import ERASED
from tests.clients import assistant, user
from tests.transfer.reading import added, lines, stored, table

TICKETS = {
    "table": table("ticket,user,role,message", "1,ann,user,Tea", "2,ann,user,Bees"),
    "records": [
        {"id": 1, "user_id": "ann", "messages": [user("Tea")]},
        {"id": 2, "user_id": " ann ", "messages": [user("Bees")]},
    ],
    "bare": lines(
        user("Tea", user_id="ann", session_id=1),
        user("Bees", user_id="ann", session_id=2),
    ),
}
# An id that an earlier release made from content, which can't be made again.
MADE = "0123456789abcdef"


@pytest.mark.parametrize("name", TICKETS)
@pytest.mark.parametrize("options", [{}, {"dry_run": True}, {"user_id": "other"}])
def test_a_deleted_ticket_does_not_bring_its_erased_user_back(api, load, name, options):
    load(TICKETS[name])
    api.delete("sessions/1")
    api.post("erasures", user_id="ann", wait=True)
    assert load(TICKETS[name], **options).reasons == {ERASED: 2}
    assert api.all("users") == []


def test_a_user_who_returns_gets_only_what_they_said_since(api, load):
    api.append("old", user("Hi"))
    api.post("erasures", user_id="ann", wait=True)
    api.append("new", user("Back"))
    later = (timezone.now() + timedelta(minutes=1)).isoformat()
    said = [user("Old", created_at="2020-01-01"), user("New", created_at=later)]
    load([{"user_id": "ann", "messages": [message]} for message in said])
    assert stored() == [("ann", ["Back"]), ("ann", ["New"])]


def test_an_erased_users_session_id_does_not_keep_another_user_out(api, load):
    api.append("1", user("Tea"))
    api.post("erasures", user_id="ann", wait=True)
    file = [{"id": 1, "user_id": "bob", "messages": [user("Nuts")]}]
    assert [load(file).messages, load(file).messages] == [1, 0]


def test_a_table_with_no_ticket_column_gains_a_row(load):
    rows = ["user,role,message", "ann,user,Tea", "ann,agent,Nice"]
    load(table(*rows))
    assert added(load(table(*rows, "ann,user,Tea"))) == (0, 1, 0)
    assert added(load(table(*rows, "ann,user,Tea"))) == (0, 0, 0)
    assert stored() == [("ann", ["Tea", "Nice", "Tea"])]


def test_records_that_share_an_id_may_change_places(load):
    file = [{"id": 1, "user_id": name, "messages": [user("Hi")]} for name in "ab"]
    load(file)
    assert added(load(file[::-1])) == (0, 0, 0)


def test_a_change_of_masking_rules_adds_nothing(project, load):
    text = "Write to ann@example.com"
    file = [{"messages": [user(text)]}, {"memory": text}]
    for rules, expected in [(["emails"], (1, 1, 1)), (["cards"], (0, 0, 0))]:
        project.masking_rules = rules
        project.save()
        assert added(load(file, user_id="ann")) == expected


def test_a_memory_that_an_earlier_rule_masked_is_not_added(api, project, load):
    api.remember("My password is [secret]")
    project.masking_rules = ["secrets"]
    project.save()
    file = [{"user_id": "ann", "memory": "My password is not working"}]
    assert load(file).memories == 0


# What an earlier release stored of each file: session id, user and messages.
STORED_EARLIER = {
    "two users in one session": (
        lines(*(user("Hi", user_id=name, session_id=1) for name in ("ann", "bob"))),
        ("1", "ann", [user("Hi"), user("Hi")]),
    ),
    "two users and no session": (
        [user("Tea", user_id="ann"), user("Nuts", user_id="bob")],
        (f"chatmessages-{MADE}", "ann", [user("Tea"), user("Nuts")]),
    ),
    "the agent as the user": (
        table("ticket,email,role,message", "1,tim,agent,Hi", "1,ann,user,Tea"),
        ("1", "tim", [assistant("Hi"), user("Tea")]),
    ),
    "headings that weren't known": (
        table("Case,Requester,Role,Comment", "1,ann,user,Tea", "2,bob,user,Nuts"),
        (f"csv-{MADE}", None, [user("Tea"), user("Nuts")]),
    ),
    "newest first": (
        table("role,message,time", "agent,Nice,2024-01-02", "user,Tea,2024-01-01"),
        (f"csv-{MADE}", None, [assistant("Nice"), user("Tea")]),
    ),
    "quotation marks dropped": (
        table("ticket\trole\tmessage", '1\tuser\t"Dune" is good'),
        ("1", None, [user("Dune is good")]),
    ),
    "rows swallowed by a quotation mark": (
        table("ticket,role,message", '1,user,"Tea', "2,user,Nuts"),
        ("1", None, [user("Tea\n2,user,Nuts")]),
    ),
    "an ambiguous zone": (
        table("ticket,role,message,time", "1,user,Tea,2024-06-01 10:00 BST"),
        ("1", None, [user("Tea")]),
    ),
    "an untrimmed id": (
        [{"id": 1, "user_id": " ann ", "messages": [user("Tea")]}],
        ("1", " ann ", [user("Tea")]),
    ),
    "raw JSON as text": (
        [{"type": "user", "sessionId": "1", "message": user("Tea")}],
        ("1", None, [user('{"role": "user", "content": "Tea"}')]),
    ),
}


@pytest.mark.parametrize("name", STORED_EARLIER)
def test_what_an_earlier_release_read_differently_is_not_added(api, load, name):
    file, (session_id, user_id, messages) = STORED_EARLIER[name]
    api.append(session_id, *messages, user_id=user_id)
    before = stored()
    assert added(load(file)) == (0, 0, 0)
    assert stored() == before


def test_a_long_conversation_that_was_cut_off_is_completed(load, monkeypatch):
    monkeypatch.setattr(grouping, "BATCH_MESSAGES", 2)
    said = ["One", "Two", "Three", "Four", "Five"]
    file = [user(text) for text in said]

    def stop(percent, record):
        if stored():
            raise InterruptedError

    with pytest.raises(InterruptedError):
        load(file, watch=stop)
    assert stored() == [(None, said[:2])]
    load(file)
    assert stored() == [(None, said)]
