"""New conversations are stored many at a time, just as each would be alone."""

import random
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Passage, Session
from memoryhub.core import pacing, queue
from memoryhub.core.querying import prepared
from memoryhub.privacy.masking_rules import set_rules
from memoryhub.server.jobs import unless_importing
from memoryhub.signals.sweep import check_all
from memoryhub.stores import presence
from memoryhub.stores.models import LiveProcess
from memoryhub.transfer.imports import grouping, starting, storing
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
    """A watcher that acts when the conversations before this one have been read."""

    def watch(percent, record):
        if isinstance(record, Conversation) and record.source_id == session_id:
            act()

    return watch


def just_before_storing(monkeypatch, act):
    """Acts when a group has passed its checks, and is about to be stored."""
    start_all = storing.start_all

    def act_first(*arguments):
        act()
        return start_all(*arguments)

    monkeypatch.setattr(storing, "start_all", act_first)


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


WORDS = [
    *"I my Paris to last night 2019 1850 bees went C++ don't ann@example.com".split(),
    *"Zürich 日本語のテキスト 😀 ? . \\ %s 100% <think> </think> [note]".split(),
    '"Quoted"',
    "\n",
    "\u00a0",
]


def random_message(chance, number):
    text = " ".join(chance.choices(WORDS, k=chance.choice([0, 1, 8, 8, 200])))
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    message = chance.choice(
        [
            *[user(text), assistant(text)] * 3,
            user(text, name="Ann Lee"),
            user(text, metadata={"channel": "web", "n": [1.5, None]}),
            user([{"type": "text", "text": text}, image]),
            {"role": "system", "content": text},
            tool_call(),
            tool_result(),
        ]
    )
    zone = chance.choice(["Z", "+02:00", ".25-09:30"])
    return message | {"created_at": f"2020-03-15T09:{number:02}:00{zone}"}


@pytest.mark.parametrize("rules", [[], ["emails"]])
def test_imported_rows_equal_those_stored_through_the_api(
    api, actor, load, monkeypatch, rules
):
    monkeypatch.setattr(grouping, "BATCH_MESSAGES", 40)
    set_rules(actor, rules)
    chance = random.Random(len(rules))
    file = [
        {
            "id": f"t{number}",
            "user_id": f"u{number % 3}",
            "messages": [random_message(chance, seq) for seq in range(length)],
        }
        for number, length in enumerate([1, 5, 9, 20, 55, 3, 12])
    ]

    def messages_and_passages():
        # Not who waits for a reply, since an imported conversation is over.
        _, sessions, _, *others = rows_in_full()
        return sessions, others

    load(file)
    imported = messages_and_passages()
    EndUser.objects.all().delete()
    monkeypatch.setattr(prepared, "MANY_ROWS", 10_000)
    for one in file:
        api.append(one["id"], *one["messages"], user_id=one["user_id"], wait=False)
    assert messages_and_passages() == imported


def test_many_conversations_take_as_many_queries_as_a_few(load, monkeypatch):
    monkeypatch.setattr(pacing, "has_company", lambda: False)

    def queries(file):
        with CaptureQueriesContext(connection) as captured:
            load(file)
        return len(captured)

    load(tickets(1))
    assert queries(tickets(200)[40:]) == queries(tickets(40)[1:])


def test_they_are_found_and_can_be_continued_at_once(api, load):
    api.append("earlier", user("Hi"), user_id="u7")
    api.search("Hi", "u7")
    load(tickets(50))
    assert "Where is parcel 7?" in api.search("parcel", "u7")
    api.append("t7", user("Thanks"), user_id="u7")
    assert api.history("t7") == [*tickets(8)[7]["messages"], user("Thanks")]


def test_a_user_who_is_erased_while_held_back_stays_erased(api, load, monkeypatch):
    api.append("earlier", user("Hi"), user_id="u0")
    just_before_storing(
        monkeypatch, lambda: api.post("erasures", user_id="u0", wait=True)
    )
    report = load(tickets(3))
    assert (added(report), dict(report.reasons)) == ((2, 4, 0), {ERASED: 2})
    assert [user_id for user_id, _ in stored()] == ["u1", "u2"]
    assert not EndUser.objects.filter(external_id="u0").exists()


def test_an_id_that_is_taken_while_held_back_costs_only_its_conversation(
    api, load, monkeypatch
):
    just_before_storing(
        monkeypatch, lambda: api.append("t0", user("Mine"), user_id="bob")
    )
    report = load(tickets(3))
    assert added(report) == (2, 4, 0)
    assert "belongs to another user" in report.problems[0]
    assert api.said("t0") == ["Mine"]


def test_two_imports_of_one_file_at_once_store_it_once(load, monkeypatch):
    def import_too():
        monkeypatch.setattr(storing, "start_all", starting.start_all)
        load(tickets(3))

    just_before_storing(monkeypatch, import_too)
    report = load(tickets(3))
    assert (added(report), Message.objects.count()) == ((0, 0, 0), 6)
    assert "at the same time" in report.problems[0]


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
    monkeypatch.setattr(grouping, "MOST_RECORDS", 2)

    def stop():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        load(tickets(5), watch=before("t3", stop))
    assert len(stored()) == 2
    assert added(load(tickets(5))) == (3, 6, 0)
    assert [user_id for user_id, _ in stored()] == ["u0", "u1", "u2", "u3", "u4"]


def test_learning_is_queued_only_when_all_is_stored(load, monkeypatch):
    monkeypatch.setattr(grouping, "MOST_RECORDS", 1)
    while queue.take(queue.Job.EMBED):
        pass
    early = []
    load(tickets(3), watch=lambda *_: early.extend(queue.take(queue.Job.EMBED)))
    assert early == []
    sessions = Session.objects.order_by("pk").values_list("pk", flat=True)
    assert queue.take(queue.Job.EMBED) == list(sessions)


def test_a_sweep_waits_for_an_import(load):
    swept = []
    sweep = unless_importing(lambda: swept.append("swept"))
    load(tickets(1), watch=lambda *_: sweep())
    assert swept == []
    sweep()
    assert swept == ["swept"]


def test_a_sweep_waits_for_the_last_of_two_imports(load):
    with presence.importing():
        load(tickets(1))
        assert presence.is_anyone_importing()


def test_a_sweep_does_not_wait_for_an_import_that_was_killed(project):
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    LiveProcess.objects.create(
        token="killed", host="other", pid=1, role=presence.IMPORT, seen_at=long_ago
    )
    assert not presence.is_anyone_importing()


def test_beside_an_import_only_live_chat_is_checked_for_signals(api, load):
    load(tickets(2))
    api.chat("Hello", session_id="live")
    with presence.importing():
        check_all()
    checked = Session.objects.filter(checked_seq__gt=0)
    assert [session.external_id for session in checked] == ["live"]
