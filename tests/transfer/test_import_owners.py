"""An import never guesses who said something."""

import pytest

from memoryhub.transfer.records import Undecided
from tests.clients import assistant, user
from tests.transfer.reading import added, lines, stored, table

BARE = [
    user("Tea", user_id="ann"),
    assistant("Nice"),
    user("Nuts", user_id="bob"),
    assistant("Noted"),
]
APART = [("ann", ["Tea", "Nice"]), ("bob", ["Nuts", "Noted"])]
TWO_USERS = {
    "bare list": BARE,
    "bare lines": lines(*BARE),
    "inside one record": {"messages": BARE},
    "one session": lines(*(message | {"session_id": 1} for message in BARE)),
    "one session in a table": table(
        "session,user,role,content",
        "1,ann,user,Tea",
        "1,bob,user,Nuts",
        "1,ann,assistant,Nice",
        "1,bob,assistant,Noted",
    ),
    "authors' addresses": table(
        "ticket,email,role,message",
        "1,ann,customer,Tea",
        "1,tim,agent,Nice",
        "1,bob,customer,Nuts",
        "1,tim,agent,Noted",
    ),
    "authors' addresses and no ticket": table(
        "email,role,message",
        "ann,customer,Tea",
        "tim,agent,Nice",
        "bob,customer,Nuts",
        "tim,agent,Noted",
    ),
}


@pytest.mark.parametrize("name", TWO_USERS)
def test_two_users_are_kept_apart(load, name):
    preview = load(TWO_USERS[name], dry_run=True)
    assert load(TWO_USERS[name]).counts() == preview.counts()
    assert added(load(TWO_USERS[name])) == (0, 0, 0)
    assert stored() == APART


def test_an_agent_who_writes_first_does_not_become_the_user(load):
    load(table("ticket,email,role,message", "1,tim,agent,Hi", "1,ann,customer,Tea"))
    assert stored() == [("ann", ["Hi", "Tea"])]


def test_a_reply_that_two_users_were_waiting_for_is_reported(load):
    report = load(lines(BARE[0], BARE[2], assistant("Avoid them")))
    assert stored() == [("ann", ["Tea"]), ("bob", ["Nuts"])]
    assert report.problems[0].startswith("line 3: Several users")


def test_a_nameless_row_with_no_ticket_is_not_given_to_a_named_user(load):
    load(table("user,role,message", ",user,Nuts", ",agent,Noted", "ann,user,Tea"))
    assert stored() == [(None, ["Nuts", "Noted"]), ("ann", ["Tea"])]


def test_a_greeting_in_common_does_not_join_a_strangers_session(load):
    load([{"id": 1, "user_id": "ann", "messages": [user("Hi"), user("Tea")]}])
    load([{"id": 1, "messages": [user("Hi"), user("Nuts")]}])
    assert stored() == [("ann", ["Hi", "Tea"]), (None, ["Hi", "Nuts"])]


def test_a_record_that_names_two_users_is_refused(load):
    people = {"agent": {"user_id": "tim"}, "customer": {"user_id": "ann"}}
    with pytest.raises(Undecided, match="several users"):
        load([people | {"messages": [user("Tea")]}])


def test_a_speaker_beside_labelled_customers_is_not_taken_for_one(load):
    with pytest.raises(Undecided, match="The speakers are: Tim"):
        load(table("ticket,speaker,message", "1,Customer,Tea", "1,Tim,Nice"))


@pytest.mark.parametrize(
    ("written", "user_id"), [(" alice ", "alice"), (7.0, "7"), ("Rene\u0301", "René")]
)
def test_ids_are_read_as_in_a_table(load, written, user_id):
    load([{"user_id": written, "messages": [user("Tea")]}])
    assert stored() == [(user_id, ["Tea"])]


def test_a_wrappers_user_counts_wherever_it_stands(load):
    load({"chats": [{"messages": [user("Tea")]}], "user_id": "ann"})
    assert stored() == [("ann", ["Tea"])]
