"""GET /quality: what counts, and under which week and version."""

import pytest
from django.db import connection

from memoryhub.accounts.reserved_ids import reserved_id
from memoryhub.conversations.models import Message
from memoryhub.quality import counting, triggers
from memoryhub.quality.models import Calendar, Change, DailyCounts, Share
from memoryhub.signals.models import Signal
from memoryhub.workbench import sandbox
from tests.figures import WEEK, figures, grade, only_figures, talk


def column(results, *names):
    return [tuple(result[name] for name in names) for result in results]


def test_a_project_without_conversations_has_no_figures(api):
    assert figures(api) == []


def test_weeks_begin_on_monday(api):
    talk(api, "sunday", "2025-03-09T23:59:59Z")
    talk(api, "monday", "2025-03-10T00:00:00Z")
    talk(api, "next-sunday", "2025-03-16T23:59:59Z")
    found = column(figures(api), "week", "conversations")
    assert found == [("2025-03-03", 1), (WEEK, 2)]


def test_a_conversation_that_goes_on_moves_to_its_latest_week(api):
    talk(api, "s", rating="bad")
    figures(api)
    talk(api, "s", "2025-03-18T10:00:00Z", says="And the invoice?")
    found = column(figures(api), "week", "conversations", "rated_bad")
    assert found == [("2025-03-17", 1, 1)]


def test_a_conversation_counts_under_the_version_of_its_latest_message(api):
    talk(api, "old")
    talk(api, "both")
    api.patch("agents/assistant", instructions="Be brief.")
    talk(api, "both", says="And the invoice?")
    found = column(figures(api, "by=version"), "agent", "version", "conversations")
    assert found == [("assistant", 1, 1), ("assistant", 2, 1)]


def test_a_rating_counts_at_once_and_a_new_one_replaces_it(api):
    reply = talk(api, "s", rating="good")
    assert column(figures(api), "rated_good", "rated_bad") == [(1, 0)]
    api.post("feedback", message_id=reply, rating="bad")
    assert column(figures(api), "rated_good", "rated_bad") == [(0, 1)]


def test_a_conversation_with_praise_and_a_complaint_counts_once_as_bad(api):
    talk(api, "s", rating="bad")
    api.post("feedback", session_id="s", rating="good")
    assert column(figures(api), "rated_good", "rated_bad") == [(0, 1)]


def test_a_grade_counts_until_it_is_taken_back(api):
    talk(api, "s")
    given = grade("s", "pass")
    assert column(figures(api), "graded", "passed") == [(1, 1)]
    given.delete()
    assert column(figures(api), "graded", "passed") == [(0, 0)]


def test_a_signal_counts_conversations_and_not_messages(api):
    talk(api, "s")
    talk(api, "s", says="And the invoice?")
    for message in Message.objects.filter(role="user"):
        Signal.objects.create(session=message.session, message=message, name="forgot")
    result = only_figures(api)
    assert (result["signals"]["forgot"], result["with_signals"]) == (1, 1)


def test_test_users_and_forks_do_not_count(api, actor):
    talk(api, "test", user_id=reserved_id("tester"))
    reply = api.chat("I keep bees")["message_id"]
    sandbox.hand_over(actor, Message.objects.get(public_id=reply))
    assert only_figures(api)["conversations"] == 1


def test_a_conversation_without_a_user_counts(api):
    talk(api, "s", user_id=None)
    assert only_figures(api)["conversations"] == 1


def test_another_projects_conversations_do_not_count(api, api_for):
    talk(api_for(project="other"), "s")
    assert figures(api) == []


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("since=2025-03-12", 2),
        ("since=2025-03-12T18:00:00Z", 2),
        ("until=2025-03-12", 1),
        ("until=2025-03-12T00:00:01Z", 2),
        ("since=2025-03-12&until=2025-03-13", 1),
        ("agent=shop", 1),
    ],
)
def test_filters(api, query, count):
    api.post("agents", name="shop")
    talk(api, "tuesday", "2025-03-11T10:00:00Z", agent="shop")
    talk(api, "wednesday")
    talk(api, "thursday", "2025-03-13T10:00:00Z")
    assert only_figures(api, query)["conversations"] == count


@pytest.mark.parametrize(
    ("query", "status", "field"),
    [
        ("by=month", 400, "by"),
        ("since=soon", 400, "since"),
        ("since=2025-03-12&until=2025-03-01", 400, "since"),
        ("agent=nobody", 404, "agent"),
    ],
)
def test_a_bad_filter_is_named(api, query, status, field):
    assert api.error(status, "GET", f"quality?{query}")["field"] == field


def test_conversations_from_before_the_figures_were_kept_are_counted(api):
    talk(api, "s", rating="bad")
    for model in (Calendar, Change, DailyCounts, Share):
        model.objects.all().delete()
    triggers.install()
    assert only_figures(api)["rated_bad"] == 1


@pytest.mark.sqlite
def test_a_lost_trigger_is_made_again_and_what_it_missed_is_counted(api):
    triggers.install()
    reply = talk(api, "s")
    figures(api)
    with connection.cursor() as cursor:
        cursor.execute("DROP TRIGGER count_feedback_insert")
    api.post("feedback", message_id=reply, rating="bad")
    triggers.install()
    assert column(figures(api), "conversations", "rated_bad") == [(1, 1)]


def test_weeks_follow_a_change_of_the_installations_zone(api, settings):
    triggers.install()
    talk(api, "s", "2025-03-09T20:00:00Z")
    assert only_figures(api)["week"] == "2025-03-03"
    settings.MEMORYHUB_TIME_ZONE = "Asia/Tokyo"
    triggers.install()
    assert only_figures(api)["week"] == WEEK


def test_a_backlog_is_counted_in_batches(api, monkeypatch):
    monkeypatch.setattr(counting, "BATCH", 2)
    for number in range(3):
        talk(api, f"s{number}", rating="good")
    assert only_figures(api)["rated_good"] == 3
    assert not Change.objects.exists()
