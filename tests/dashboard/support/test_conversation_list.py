"""Finding conversations by how they went."""

import html
import re

import pytest

from memoryhub.accounts.users import ensure_user
from memoryhub.conversations.models import Feedback, Message, Session
from memoryhub.dashboard.support import conversations
from memoryhub.grading.models import Grade
from memoryhub.signals.models import Signal
from tests.clients import assistant, content_of, user
from tests.dashboard.pages import HTMX, form_in

LIST = "/p/default/conversations"


@pytest.fixture
def support(signed_in):
    return signed_in("support")


@pytest.fixture
def bad(api):
    """Bob's conversation, which went badly, beside one of Ann's."""
    api.append("calm", user("A piano", created_at="2025-03-01T12:00:00Z"))
    said = [user("A kettle"), assistant("No")]
    _, reply = api.append("bad", *said, user_id="bob", metadata={"seats": 5})
    api.post("feedback", message_id=reply["id"], rating="bad", comment="Rude")
    session = Session.objects.get(external_id="bad")
    question = session.messages.get(seq=1)
    Signal.objects.create(session=session, message=question, name="forgot")
    Grade.objects.create(session=session, verdict="fail", comment="Curt", author="Sam")
    return session


def total(response):
    return re.search(r'id="total">\s*(\S+)', response.text)[1]


@pytest.mark.parametrize(
    "query",
    [
        "q=kettles",
        "rating=bad",
        "signal=forgot",
        "verdict=failed",
        "metadata=seats=5",
        'metadata={"seats":5}',
        "since=2025-03-02&version=1",
        "since=2025-03-01T12:00:01Z",
    ],
)
def test_the_list_its_export_and_its_purge_obey_the_same_filter(support, bad, query):
    page = support.get(f"{LIST}?{query}")
    assert (total(page), "A kettle" in page.text) == ("1", True)
    export, purge = re.findall(r'href="([^"]*/(?:export|purge)\?[^"]*)"', page.text)
    file = content_of(support.get(f"{html.unescape(export)}&format=csv"))
    assert ("kettle" in file, "piano" in file) == (True, False)
    dialog = support.get(html.unescape(purge))
    assert "The filter is" in dialog.text
    form_in(dialog, "tally").send()
    assert [session.external_id for session in Session.objects.all()] == ["calm"]


def test_a_moment_from_a_link_survives_the_form(support, bad):
    page = support.get(f"{LIST}?until=2025-03-01T12:00:01Z")
    assert 'type="text" name="until" value="2025-03-01T12:00:01Z"' in page.text


@pytest.mark.parametrize(
    "query", ["metadata=seats", "metadata={", "q=!!", "until=Tuesday", "version=x"]
)
def test_a_filter_that_cannot_be_read_is_refused(support, query):
    assert support.get(f"{LIST}?{query}").status_code == 400
    assert support.get(f"{LIST}/purge?{query}").status_code == 400


def test_a_large_total_is_capped_but_a_purge_counts_exactly(support, bad, monkeypatch):
    monkeypatch.setattr(conversations, "MOST_COUNTED", 1)
    assert total(support.get(LIST)) == "1+"
    assert support.get(f"{LIST}/purge").context["counts"]["conversations"] == 2


def test_a_row_has_a_badge_for_its_rating_signal_and_grade(support, bad):
    rows = support.get(LIST).text.partition('class="listed"')[2]
    for badge in ("Rated bad", "Agent forgot", "Failed review"):
        assert rows.count(badge) == 1


def test_a_transcript_shows_comment_diagnosis_and_grade(support, bad):
    page = support.get(f"{LIST}/{bad.pk}").text
    question, reply = page.split('id="message-')[1:]
    assert "What was forgotten?" in question
    assert "Rude" in reply
    assert "Curt" in page


def rate(client, reply, rating):
    address = f"/p/default/playground/replies/{reply.public_id}/rate"
    return client.post(address, {"rating": rating}, headers=HTMX)


def test_a_playground_rating_can_change_and_keeps_its_comment(api, actor, signed_in):
    developer = signed_in("developer")
    tester = ensure_user(actor, "tester", is_test=True)
    api.append("s", assistant("Hello"), user_id=tester.external_id)
    reply = Message.objects.get()
    rate(developer, reply, "good")
    dialog = developer.get(f"/p/default/playground/replies/{reply.public_id}/comment")
    form_in(dialog, "comment").send(comment="Too short")
    assert "Too short" in rate(developer, reply, "bad").text
    assert list(Feedback.objects.values_list("rating", flat=True)) == ["bad"]


def test_staff_cannot_rate_for_a_real_customer(bad, signed_in):
    assert rate(signed_in("admin"), bad.messages.get(seq=2), "good").status_code == 404
