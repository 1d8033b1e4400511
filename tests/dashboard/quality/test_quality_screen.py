import csv
import html
import io
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models import Message, Session
from memoryhub.dashboard.quality.figure_words import compact, money, percent
from memoryhub.quality.models import Price
from memoryhub.signals.models import Signal
from tests.clients import content_of
from tests.dashboard.pages import form_in
from tests.figures import grade, talk

P = "/p/default"
COUNT_LINK = re.compile(rf'<a href="({P}/conversations\?[^"]*)">([\d,]+)</a>')


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def sheet(client, query=""):
    text = content_of(client.get(f"{P}/quality/report?{query}"))
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def listed(client, address):
    page = client.get(html.unescape(address)).text
    return len(set(re.findall(rf'href="{P}/conversations/(\d+)', page)))


@pytest.fixture
def two_weeks(api):
    talk(api, "sunday", "2025-03-09T23:30:00Z", rating="good")
    talk(api, "monday", "2025-03-10T00:30:00Z", rating="bad")
    api.patch("agents/assistant", instructions="Refuse everything.")
    talk(api, "wednesday", rating="good")
    talk(api, "unrated")
    grade("monday", "fail")
    grade("unrated", "pass")
    asked = Message.objects.get(session__external_id="monday", role="user")
    Signal.objects.create(session=asked.session, message=asked, name="frustrated")


@pytest.fixture
def worse_version(api):
    for number in range(7):
        talk(api, f"old{number}", None, rating="good")
    api.patch("agents/assistant", instructions="Refuse everything.")
    for number in range(7):
        talk(api, f"new{number}", None, rating="bad")


@pytest.mark.parametrize("by", ["week", "version"])
def test_each_count_links_to_just_as_many_conversations(support, two_weeks, by):
    # Not the zone of the figures' days.
    support.cookies["memoryhub-zone"] = "America/Los_Angeles"
    links = COUNT_LINK.findall(support.get(f"{P}/quality?by={by}").text)
    queries = [urlsplit(html.unescape(address)).query for address, _ in links]
    filters = {name for query in queries for name, _ in parse_qsl(query)}
    assert {"rating", "signal", "verdict"} <= filters
    for address, count in set(links):
        assert listed(support, address) == int(count), address


def test_a_rate_comes_with_its_interval_and_its_counts(support, two_weeks):
    assert "50% likely 9.5–91% 1 of 2 rated" in words(support.get(f"{P}/quality"))


def test_a_figure_says_how_many_have_been_deleted(api, support, two_weeks):
    api.delete("sessions/unrated")
    assert "3 1 since deleted" in words(support.get(f"{P}/quality"))


def test_a_rate_says_which_of_its_counts_lost_a_conversation(api, support, two_weeks):
    api.delete("sessions?rating=bad")
    page = words(support.get(f"{P}/quality"))
    assert "1 of 2 rated 1 rated since deleted (1 of the 1)" in page


def test_a_report_is_named_for_its_period(support, two_weeks):
    week = "by=version&since=2025-03-10&until=2025-03-16"
    report = support.get(f"{P}/quality/report?{week}")
    assert content_of(report)
    name = "quality-by-version-2025-03-10-to-2025-03-16.csv"
    assert name in report["Content-Disposition"]


def test_a_period_that_cuts_a_week_counts_only_its_days(support, two_weeks):
    page = words(support.get(f"{P}/quality?since=2025-03-11"))
    assert "11–16 Mar 2025 Part of a week 2 " in page


def test_only_the_last_weeks_are_shown_at_first(api, support):
    talk(api, "old", "2024-03-12T10:00:00Z")
    talk(api, "new")
    assert "Mar 2024" not in words(support.get(f"{P}/quality"))
    assert "11–17 Mar 2024" in words(support.get(f"{P}/quality?since=2024-01-01"))


def test_a_period_that_ends_before_it_begins_is_refused(support):
    response = support.get(f"{P}/quality?since=2025-03-11&until=2025-03-01")
    assert response.status_code == 400


def test_a_worse_version_is_named_with_its_evidence(support, worse_version):
    page = words(support.get(f"{P}/quality?by=version"))
    assert "Version 2 of assistant is doing worse than version 1" in page
    assert "Rated bad rose from 0% (0 of 7) to 100% (7 of 7)" in page


def test_a_few_conversations_prove_nothing(support, two_weeks):
    assert "too few conversations" in words(support.get(f"{P}/quality?by=version"))


def test_support_may_read_how_a_version_differs(support, two_weeks):
    address = f"{P}/quality/versions/{AgentVersion.objects.get(number=2).pk}?base=1"
    assert address in support.get(f"{P}/quality?by=version").text
    assert "<ins>Refuse" in support.get(address).text


def test_the_csv_has_counts_rates_and_intervals(support, two_weeks):
    _, row = sheet(support)
    wanted = ("week", "conversations", "rated_bad_percent", "rated_bad_low")
    assert [row[name] for name in wanted] == ["2025-03-10", "3", "50.0", "9.5"]


def test_the_csv_never_shows_an_unknown_cost_as_a_number(api, support, model):
    api.chat("Hello")
    assert [row["cost"] for row in sheet(support, "by=version")] == ["unknown"]


def test_an_admin_enters_a_price_and_the_cost_follows(api, admin, model):
    api.chat("Hello")
    assert "Unknown" in words(admin.get(f"{P}/quality"))
    form = form_in(admin.get(f"{P}/settings/prices/edit?model=scripted"), "prompt")
    form.send(prompt="100000", completion="200000", currency="eur")
    assert "€2.50" in words(admin.get(f"{P}/quality"))
    assert "Replies scripted 11 7 €2.50" in words(admin.get(f"{P}/quality/cost"))


@pytest.mark.parametrize("typed", ["-1", "NaN", "1e30", "1,50", "0.00000001"])
def test_what_is_no_price_is_refused(admin, model, typed):
    form = form_in(admin.get(f"{P}/settings/prices/edit?model=scripted"), "prompt")
    assert 'role="alert"' in form.send(prompt=typed, completion="1").text
    assert not Price.objects.exists()


def test_a_colleagues_price_is_not_overwritten_unseen(admin, model):
    address = f"{P}/settings/prices/edit?model=scripted"
    first, second = (form_in(admin.get(address), "prompt") for _ in range(2))
    first.send(prompt="1", completion="2")
    assert second.send(prompt="5", completion="6").status_code == 200
    assert Price.objects.get().prompt == 1


def test_the_overview_lists_trouble_until_it_is_graded(api, support):
    for name in ("one", "two"):
        talk(api, name, None, rating="bad")
    talk(api, "long-ago", rating="bad")
    grade("one", "fail")
    page = support.get(f"{P}/")
    assert "Bad ratings 1 " in words(page)
    address = re.search(r'href="([^"]*rating=bad&amp;verdict=[^"]*)"', page.text)[1]
    assert listed(support, address) == 1


def test_the_overview_warns_of_a_worse_version_until_it_is_rolled_back(
    admin, worse_version
):
    assert "is doing worse" in words(admin.get(f"{P}/"))
    agent_pk = AgentVersion.objects.first().agent_id
    admin.post(f"{P}/agents/{agent_pk}/publish/1")
    assert "is doing worse" not in words(admin.get(f"{P}/"))


def test_the_overview_mentions_erasures_only_while_there_are_any(api, support):
    talk(api, "s")
    assert "erasure" not in words(support.get(f"{P}/"))
    api.post("erasures", user_id="ann")
    assert "1 erasure is not finished" in words(support.get(f"{P}/"))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (percent(1 / 5000), "<0.1%"),
        (percent(0.996), "99.6%"),
        (percent(0.042), "4.2%"),
        (money(1234.5, "USD"), "$1,234.50"),
        (money(0.00042, "CHF"), "0.00042 CHF"),
        (compact(999_900), "1M"),
    ],
)
def test_rounding_hides_nothing(written, expected):
    assert written == expected


def test_signals_prove_nothing_while_older_conversations_await_them(api, support):
    for number in range(8):
        talk(api, f"old{number}")
    api.patch("agents/assistant", instructions="Be curt.")
    for number in range(8):
        talk(api, f"new{number}", says="Let me talk to a real person")
    assert "is doing worse" in words(support.get(f"{P}/quality?by=version"))
    Session.objects.filter(external_id="old0").update(checked_seq=0)
    page = words(support.get(f"{P}/quality?by=version"))
    assert "is doing worse" not in page
    assert "still being counted" in page
