from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.accounts.models import EndUser
from memoryhub.relearning.rehearsal import discard_abandoned
from tests.dashboard.pages import form_in

VIEWS = "memoryhub.dashboard.support.relearning"


@pytest.fixture
def support(signed_in, monkeypatch):
    monkeypatch.setattr("memoryhub.core.pacing.LONGEST_REST", 0)
    monkeypatch.setattr(f"{VIEWS}.READING_SECONDS", 600)
    monkeypatch.setattr(f"{VIEWS}.REPROCESSING_SECONDS", 600)
    return signed_in("support")


def press(page, step):
    answer = form_in(page, "relearn").send(step=step)
    return page.client.get(answer["Location"])


def open_page(client):
    ann = EndUser.objects.get(external_id="ann")
    return client.get(f"/p/default/users/{ann.pk}/relearn")


def test_the_preview_lists_changes_without_making_them(api, past, support):
    past.learned("Thanks, <b>that</b> is all")
    page = press(open_page(support), "begin")
    assert "Thanks, &lt;b&gt;that" in page.text
    assert "1 sent to review" in page.text
    assert api.facts(status="pending") == []


@pytest.fixture
def preview(past, support):
    past.said("I live in Oslo")
    return press(open_page(support), "begin")


def test_applying_makes_the_changes(api, preview):
    assert "Relearned: 1 added" in press(preview, "apply").text
    assert api.facts() == ["I live in Oslo"]
    assert EndUser.objects.count() == 1


def test_cancelling_leaves_nothing(api, preview):
    press(preview, "cancel")
    assert api.facts() == []
    assert EndUser.objects.count() == 1


def test_an_outdated_preview_is_not_applied(api, preview):
    api.remember("I live in Faro")
    assert "changed in the meantime" in press(preview, "apply").text
    assert api.facts(status="all") == ["I live in Faro"]


def test_a_long_reading_shows_its_progress(past, support, monkeypatch):
    monkeypatch.setattr(f"{VIEWS}.READING_SECONDS", 0)
    past.said("I live in Oslo", session_id="one")
    past.said("Hello", session_id="two")
    page = press(open_page(support), "begin")
    assert "1 of 2 messages read" in page.text
    assert "1 added" in press(page, "read").text


def test_developers_cannot_read_the_copy(preview, signed_in):
    developer = signed_in("developer")
    copy = EndUser.objects.get(is_test=True)
    assert developer.get(f"/p/default/users/{copy.pk}").status_code == 404
    assert developer.get(f"/p/default/playground?user={copy.pk}").status_code == 404


def test_an_abandoned_preview_is_dropped(preview):
    EndUser.objects.update(created_at=timezone.now() - timedelta(days=2))
    discard_abandoned()
    assert EndUser.objects.get().external_id == "ann"


def test_reprocessing_reads_one_conversation(api, past, support):
    message = past.said("I live in Oslo", session_id="one")
    past.learned("Thanks, that is all", session_id="two")
    support.post(f"/p/default/conversations/{message.session_id}/reprocess")
    assert api.facts() == ["Thanks, that is all", "I live in Oslo"]
