"""The filter on conversations selects the same ones, however it goes about it."""

import itertools
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from memoryhub.browsing.session_filter import SessionFilter
from memoryhub.conversations.models import Feedback, Session
from memoryhub.core.querying import narrowing, text_index
from memoryhub.core.querying.paging import paginate
from memoryhub.grading.models import Grade
from memoryhub.signals.models import Signal
from tests.clients import assistant, user

START = datetime(2025, 3, 1, tzinfo=UTC)
ORDER = ["-last_message_at", "-id"]


def listed(api, **query):
    return sorted(row["session_id"] for row in api.all(f"sessions?{urlencode(query)}"))


def test_since_and_until_compare_the_newest_message(api):
    api.append("old", user("Hi", created_at="2025-03-01T10:00:00Z"))
    api.append("long", user("Hi", created_at="2025-03-01T10:00:00Z"))
    api.append("long", user("Hi", created_at="2025-03-05T00:00:00Z"))
    assert listed(api, since="2025-03-05") == ["long"]
    assert listed(api, until="2025-03-05") == ["old"]


def test_a_session_has_the_version_of_its_newest_message(api):
    api.append("first", user("Hi"))
    api.append("both", user("Hi"))
    api.patch("agents/assistant", instructions="Be brief.")
    api.append("both", user("Hello again"))
    assert listed(api, version=1) == ["first"]
    assert listed(api, version=2, agent="assistant") == ["both"]
    assert listed(api, version=3) == listed(api, version=1, agent="other") == []


def test_words_are_found_in_one_message_and_in_order_if_quoted(api):
    api.append("together", user("My parcels are late"))
    api.append("apart", user("My parcel"), assistant("It is late"))
    assert listed(api, q="parcel") == ["apart", "together"]
    assert listed(api, q="LATE parcel") == ["together"]
    assert listed(api, q='"late parcel"') == []
    assert listed(api, q='"parcels are late"') == ["together"]


def test_metadata_is_found_as_it_is_now(api):
    api.append("s", user("Hi"), metadata={"plan": "free", "seats": 1})
    api.patch("sessions/s", metadata={"plan": "pró 😀", "seats": True})
    assert listed(api, metadata='{"plan": "pró 😀"}') == ["s"]
    assert listed(api, metadata='{"plan": "free"}') == []
    assert listed(api, metadata='{"seats": 1}') == []


def test_another_projects_sessions_never_match(api, api_for):
    other = api_for(project="other")
    other.append("theirs", user("Zeppelin"), metadata={"plan": "pro"})
    other.post("feedback", session_id="theirs", rating="bad")
    for query in ({"q": "zeppelin"}, {"rating": "bad"}, {"metadata": '{"plan":"pro"}'}):
        assert listed(api, **query) == []


@pytest.mark.parametrize(
    "query",
    [
        "q=",
        "q=%3F%3F",
        "signal=angry",
        "version=0",
        "since=2025-03-02&until=2025-03-01",
    ],
)
def test_a_filter_that_means_nothing_deletes_nothing(api, query):
    api.append("s", user("Hi"))
    api.error(400, "DELETE", f"sessions?{query}")
    assert listed(api) == ["s"]


def test_a_bulk_deletion_obeys_every_filter(api):
    for name, text in (("a", "Kettle"), ("b", "Kettle"), ("c", "Piano")):
        api.append(name, user(text))
    for name in "bc":
        api.post("feedback", session_id=name, rating="bad")
    assert api.delete("sessions?q=kettle&rating=bad")["deleted"] == 1
    assert listed(api) == ["a", "c"]


def _add_at_random(api, chance, name):
    """Stores a session, and returns the filters that must select it."""
    word, plan = chance.choice(["kettle", "piano"]), chance.choice(["free", "pro"])
    day = START + timedelta(days=chance.randrange(10))
    said = user(f"A {word}", created_at=day.isoformat())
    api.append(name, said, said, wait=False, learn=False, metadata={"plan": plan})
    session = Session.objects.get(external_id=name)
    first = session.messages.earliest("seq")
    ratings = chance.choice([[], ["good"], ["bad"], ["good", "bad"]])
    for rating, message in zip(ratings, [None, first], strict=False):
        Feedback.objects.create(session=session, message=message, rating=rating)
    signal = chance.choice(["", "forgot", "refused"])
    if signal:
        Signal.objects.create(session=session, message=first, name=signal)
    verdict = chance.choice(["", "pass", "fail"])
    if verdict:
        Grade.objects.create(session=session, verdict=verdict, author="Sam")
    return {
        "q": [word],
        "metadata": [{"plan": [plan]}],
        "since": [START + timedelta(days=5)] if day.day > 5 else [],
        "rating": [ratings[-1], "any"] if ratings else ["none"],
        "signal": [signal, "any"] if signal else [],
        "verdict": [f"{verdict}ed", "graded"] if verdict else ["ungraded"],
    }


def _every_page(narrowed):
    names, cursor = [], None
    while True:
        page = paginate(narrowed.for_page(ORDER, cursor, 2), ORDER, cursor, 2)
        names += [session.external_id for session in page.rows]
        cursor = page.next_cursor
        if cursor is None:
            return names


@pytest.mark.parametrize(("few", "evidence"), [(1, 1), (1, 99), (6, 1), (100, 99)])
def test_pages_totals_and_actions_agree_on_any_two_filters(
    api, actor, monkeypatch, few, evidence
):
    monkeypatch.setattr(narrowing, "FEW", few)
    monkeypatch.setattr(narrowing, "PROBE", 4)
    # With little evidence every word counts as frequent, and with much as rare.
    monkeypatch.setattr(text_index, "EVIDENCE", evidence)
    chance = random.Random(few)
    truths = {f"s{n}": _add_at_random(api, chance, f"s{n}") for n in range(24)}
    newest_first = Session.objects.order_by(*ORDER).values_list(
        "external_id", flat=True
    )
    for names in itertools.combinations(truths["s0"], 2):
        model = truths[chance.choice(list(truths))]
        given = {name: chance.choice(model[name]) for name in names if model[name]}
        expected = [
            session
            for session in newest_first
            if all(value in truths[session][name] for name, value in given.items())
        ]
        narrowed = SessionFilter(**given).narrowed(actor)
        assert _every_page(narrowed) == expected, given
        assert {row.external_id for row in narrowed.all()} == set(expected), given
        assert narrowed.count_up_to(4) == min(len(expected), 5), given


def test_a_mark_is_looked_for_only_in_the_versions_conversations(api, actor):
    chance = random.Random(1)
    truths = {f"s{n}": _add_at_random(api, chance, f"s{n}") for n in range(8)}
    Session.objects.filter(external_id__in=["s0", "s1", "s2"]).update(
        agent_version=None
    )
    found = SessionFilter(version=1, signal="any").narrowed(actor)

    expected = {f"s{n}" for n in range(3, 8) if truths[f"s{n}"]["signal"]}
    assert expected
    assert set(_every_page(found)) == expected
