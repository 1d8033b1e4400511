"""Facts that end, and the user's day."""

from datetime import date

import pytest

from memoryhub.conversations.models import Message
from memoryhub.language.registry import current_language
from memoryhub.transfer.sources.times import Clock
from tests.clients import user

# A Tuesday.
SAID_ON = date(2025, 6, 10)
COLD = "I have a cold this week"
FLIGHT = "Remember I fly to Oslo tomorrow"


def last_day(statement, *, is_temporary):
    facts = current_language().facts
    day = facts.last_day(statement, SAID_ON, is_temporary=is_temporary)
    return day and day.isoformat()


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("I'm in Portugal until the 20th", "2025-06-20"),
        ("I'm away until the 3rd", "2025-07-03"),
        ("I'm on crutches for two more weeks", "2025-06-24"),
        ("I'm away for another month", "2025-07-10"),
        ("I'm in Rome for the next few days", "2025-06-13"),
        ("I'm off work till Friday", "2025-06-13"),
        ("I'm on leave through March", "2026-03-31"),
        ("I'm here until 4 July", "2025-07-04"),
        ("I'm here until Aug 2", "2025-08-02"),
        ("I'm here until the end of the month", "2025-06-30"),
        ("I'm here until the end of September", "2025-09-30"),
        ("Our contract runs until 2027-01-15", "2027-01-15"),
        ("I work until 5", None),
        ("I work Monday through Friday", None),
        ("I lived there until March", None),
        ("I get insurance through work", None),
        ("I've lived here for two years", None),
        ("I started at Hooli this week", None),
    ],
)
def test_wording_that_names_an_end_gives_it(statement, expected):
    assert last_day(statement, is_temporary=False) == expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (COLD, "2025-06-15"),
        ("I'm working from home today", "2025-06-10"),
        ("I'm going to Japan next month", "2025-07-31"),
        ("I'm in Spain for ten days", "2025-06-20"),
        ("I'm in Spain from 1 July to 9 July", "2025-07-09"),
        ("I've had a cold since Monday", "2025-06-24"),
        ("I'm staying with my sister", "2025-07-10"),
    ],
)
def test_what_is_known_to_end_gets_its_period_or_a_default(statement, expected):
    assert last_day(statement, is_temporary=True) == expected


@pytest.fixture
def cold(api):
    api.append("s", user(COLD, created_at="2025-06-10T09:00:00Z"))
    (memory,) = api.memories()
    return memory


def test_an_ended_fact_is_found_and_reads_as_past(api, cold):
    assert cold["until"] == "2025-06-15"
    line = f'[2025-06-10]\n- (past: ended 2025-06-15) "{COLD}"'
    assert line in api.prompt("a cold")
    assert "ended on 2025-06-15" in api.chat("Do I have a cold?")["reply"]


def test_saying_it_again_renews_it(api, cold):
    api.append("later", user(COLD, created_at="2025-12-02T09:00:00Z"))
    revisions = api.all(f"memories/{cold['id']}/revisions")
    assert [row["until"] for row in revisions] == ["2025-06-15", "2025-12-07"]


def test_a_fact_that_ends_replaces_no_lasting_one(api):
    api.chat("I live in Leeds")
    api.chat("Remember I live in Porto for two more weeks")
    assert len(api.facts()) == 2


def test_until_is_set_and_cleared_through_the_api(api):
    memory = api.remember("On leave", until="2031-05-01")
    assert memory["until"] == "2031-05-01"
    assert api.patch(f"memories/{memory['id']}", until=None)["until"] is None


def test_until_must_be_a_day(api):
    body = {"content": "On leave", "user_id": "ann", "until": "soon"}
    assert api.error(400, "POST", "memories", body)["field"] == "until"


@pytest.mark.parametrize("name", ["Mars/Olympus", "../etc/passwd", "Europe"])
def test_a_time_zone_must_be_known(api, name):
    body = {"user_id": "ann", "time_zone": name}
    assert api.error(400, "POST", "users", body)["field"] == "time_zone"


@pytest.mark.parametrize(
    ("created_at", "own_zone", "default_zone", "expected"),
    [
        ("2025-06-10T19:30:00-07:00", "Asia/Tokyo", "UTC", "2025-06-11"),
        ("2025-06-11T02:30:00Z", "America/Los_Angeles", "UTC", "2025-06-11"),
        ("2025-06-11T02:30:00Z", None, "America/Los_Angeles", "2025-06-11"),
        ("2025-06-11T02:30:00Z", None, "UTC", "2025-06-12"),
    ],
)
def test_tomorrow_is_counted_from_the_users_day(
    api, settings, created_at, own_zone, default_zone, expected
):
    settings.MEMORYHUB_TIME_ZONE = default_zone
    api.post("users", user_id="ann", time_zone=own_zone)
    api.append("s", user(FLIGHT, created_at=created_at))
    assert api.memories()[0]["event_date"] == expected


def test_an_imported_time_keeps_its_offset(api):
    moment = Clock().read("10 June 2025 19:30 PDT")
    api.append("s", user("Hello", created_at=moment.isoformat()))
    assert Message.objects.get().said_on == SAID_ON
