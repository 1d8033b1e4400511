from datetime import UTC, date, datetime

import pytest

from memoryhub.recall.filters import read_time
from tests.clients import user

MARCH = "I keep bees in the garden"
MAY = "I keep bees on the roof"


@pytest.fixture
def _two_sessions(api):
    march = user(MARCH, created_at="2024-03-01T00:00:00Z", metadata={"paid": True})
    may = user(MAY, created_at="2024-05-01T00:00:00Z", metadata={"paid": 1})
    api.append("march", march)
    api.append("may", may)


@pytest.mark.usefixtures("_two_sessions")
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"since": "2024-05-01"}, MAY),
        ({"until": "2024-05-01T02:00:00+02:00"}, MARCH),
        ({"session_id": "march"}, MARCH),
        ({"session_id": "march", "user_id": None}, MARCH),
    ],
)
def test_a_filter_narrows_messages_and_learned_facts(api, given, expected):
    assert api.search("bees", **given) == [expected, expected]


@pytest.mark.usefixtures("_two_sessions")
def test_metadata_of_messages_must_match_exactly(api):
    assert api.search("bees", metadata={"paid": True}) == [MARCH]


@pytest.mark.usefixtures("_two_sessions")
@pytest.mark.parametrize(("user_id", "session_id"), [("ann", "none"), ("bob", "may")])
def test_a_session_that_is_not_theirs_has_nothing(api, user_id, session_id):
    api.remember("Bees are kept by the shop", None)
    assert api.search("bees", user_id, session_id=session_id) == []


@pytest.mark.usefixtures("_two_sessions")
def test_memories_are_listed_by_when_they_were_said(api):
    listed = api.all("memories?since=2024-03-01&until=2024-05-01")
    assert [memory["content"] for memory in listed] == [MARCH]


@pytest.mark.parametrize("store", ["database", "mine"])
def test_a_filter_comes_before_the_limit(api, settings, store):
    settings.MEMORYHUB_STORE = store
    api.remember("We once spoke of bees and much else", metadata={"plan": "pro"})
    for number in range(8):
        api.remember(f"Bees {number}")
    found = api.search("bees", limit=1, metadata={"plan": "pro"})
    assert found == ["We once spoke of bees and much else"]


@pytest.mark.parametrize(
    "given",
    [
        {"since": "last week"},
        {"since": "2024-05-01", "until": "2024-03-01"},
        {"metadata": {}},
        {"metadata": ["plan"]},
        {"session_id": ""},
    ],
)
def test_a_bad_filter_is_named(api, given):
    error = api.error(400, "POST", "search", {"query": "bees", **given})
    assert error["field"] == next(iter(given))


def test_a_program_gives_a_time_as_a_date():
    assert read_time(date(2024, 5, 1), "since") == datetime(2024, 5, 1, tzinfo=UTC)
