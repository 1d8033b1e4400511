from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.clients import user

BOILER = "The boiler makes a knocking noise"


def moment(days_ago, hour=12, zone=UTC):
    """In UTC, so that only the user's zone can tell the day."""
    day = datetime.now(zone).date() - timedelta(days=days_ago)
    return datetime.combine(day, time(hour), zone).timestamp()


def say(api, text, days_ago, hour=12, zone=UTC, learn=False):
    message = user(text, created_at=moment(days_ago, hour, zone))
    api.append(f"s{days_ago}-{hour}", message, learn=learn)


@pytest.fixture
def _three_days(api):
    say(api, "Yesterday we had a long talk about chess", 30)
    say(api, "The printer is out of toner", 2)
    say(api, BOILER, 1)


@pytest.mark.usefixtures("_three_days")
def test_a_day_is_found_by_its_date_and_not_by_the_word(api):
    assert api.search("What did we talk about yesterday?") == [BOILER]


@pytest.mark.usefixtures("_three_days")
def test_a_prompt_recalls_the_day_that_was_asked_about(api):
    context = api.post("context", query="What did I say yesterday?", user_id="ann")
    assert [item["content"] for item in context["recalled"]] == [BOILER]


def test_the_day_is_the_users_own_even_after_a_move(api):
    zone = ZoneInfo("Pacific/Auckland")
    say(api, BOILER, 3, hour=1, zone=zone)
    say(api, "The printer is out of toner", 4, hour=23, zone=zone)
    api.search("boiler")
    api.post("users", user_id="ann", time_zone=zone.key)
    assert api.search("What did I say three days ago?") == [BOILER]


def test_the_part_of_the_day_ranks_first(api):
    say(api, BOILER, 1, hour=22)
    say(api, "The printer is out of toner", 1, hour=9)
    assert api.search("What did we talk about last night?")[0] == BOILER


def test_a_month_is_the_latest_of_its_name(api):
    say(api, BOILER, 70)
    earlier = datetime.fromtimestamp(moment(70), UTC)
    year_before = earlier.replace(year=earlier.year - 1, day=1).isoformat()
    api.append("old", user("Out of toner", created_at=year_before), learn=False)
    assert api.search(f"What did we discuss in {earlier:%B}?") == [BOILER]


def test_a_plan_brings_in_nothing_from_the_last_such_day(api):
    say(api, BOILER, 2)
    weekday = datetime.fromtimestamp(moment(2), UTC)
    assert api.search(f"Book a table for {weekday:%A}") == []


def test_a_fact_counts_by_the_day_it_was_said(api):
    say(api, "I am allergic to peanuts", 1, learn=True)
    say(api, "I live in Leeds", 9, learn=True)
    found = api.search("What did I tell you yesterday?", kinds=["memory"])
    assert found == ["I am allergic to peanuts"]


@pytest.mark.parametrize(
    ("days_ago", "query"),
    [(1, "What did I do yesterday?"), (-1, "What's on tomorrow?")],
)
def test_a_fact_counts_by_the_day_it_speaks_of(api, days_ago, query):
    fact = f"Dentist on {datetime.fromtimestamp(moment(days_ago), UTC).date()}"
    api.remember(fact)
    api.remember("Dentist on 2001-02-03")
    assert api.search(query) == [fact]
