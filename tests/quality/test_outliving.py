"""The figures outlive what they count, and count nothing twice."""

import pytest

from memoryhub.accounts.models import Project
from memoryhub.conversations.models import Session
from memoryhub.privacy import deletion, retention
from memoryhub.quality.models import Change, Share
from memoryhub.transfer.exports.tables import export_conversations
from tests.clients import content_of
from tests.figures import figures, grade, only_figures, talk


def expire(project):
    Project.objects.update(transcript_days=30)
    project.refresh_from_db()
    retention.enforce(project)


def download(api):
    return content_of(api.raw("GET", "export"))


@pytest.fixture
def before(api, model):
    """The figures of one conversation, which is rated, graded and paid for."""
    reply = api.chat("Where is my parcel?", session_id="s", wait=True)
    api.post("feedback", message_id=reply["message_id"], rating="bad")
    grade("s", "pass")
    result = only_figures(api)
    assert result["rated_bad"] == result["passed"] == 1
    assert result["prompt_tokens"]
    return result


def test_they_survive_a_deletion(api, before):
    api.delete("sessions/s")
    assert only_figures(api) == before | {"deleted": 1}


def test_they_survive_an_erasure(api, before):
    api.post("erasures", user_id="ann", wait=True)
    assert only_figures(api) == before | {"deleted": 1}


def test_an_erasure_leaves_no_row_for_the_conversation(api, before):
    api.post("erasures", user_id="ann", wait=True)
    assert not Share.objects.exists()


def test_they_survive_retention(api, project):
    talk(api, "s", rating="bad")
    expire(project)
    assert not Session.objects.exists()
    result = only_figures(api)
    assert result["conversations"] == result["rated_bad"] == result["deleted"] == 1


@pytest.mark.parametrize("removal", ["deletion", "erasure"])
def test_what_goes_before_it_was_ever_counted_is_counted(api, model, removal):
    api.chat("Where is my parcel?", session_id="s")
    api.post("feedback", session_id="s", rating="good")
    assert Change.objects.exists()
    if removal == "deletion":
        api.delete("sessions/s")
    else:
        api.post("erasures", user_id="ann", wait=True)
    result = only_figures(api)
    assert (result["rated_good"], result["prompt_tokens"]) == (1, 11)


def test_a_rating_that_expires_with_an_old_message_stays_counted(api, project):
    talk(api, "s", rating="bad")
    talk(api, "s", None, says="And the invoice?")
    expire(project)
    assert api.get("sessions/s")["rating"] is None
    result = only_figures(api)
    assert (result["rated_bad"], result["deleted"]) == (1, 0)


def test_counting_between_the_steps_of_a_deletion_changes_nothing(api, monkeypatch):
    talk(api, "s", rating="bad")
    talk(api, "s", rating="good", says="And the invoice?")
    step = deletion.SessionRemoval._step

    def step_and_count(removal, session):
        is_done = step(removal, session)
        assert only_figures(api)["rated_bad"] == 1
        return is_done

    monkeypatch.setattr(deletion, "ROWS_PER_STEP", 2)
    monkeypatch.setattr(deletion.SessionRemoval, "_step", step_and_count)
    api.delete("sessions/s")
    assert only_figures(api)["rated_bad"] == 1


def test_a_new_conversation_under_a_deleted_ones_id_counts_too(api):
    talk(api, "s")
    api.delete("sessions/s")
    talk(api, "s", "2025-03-12T11:00:00Z")
    assert only_figures(api)["conversations"] == 2


def test_importing_an_export_again_adds_nothing(api, before, load):
    load(download(api))
    assert only_figures(api) == before


@pytest.mark.parametrize("counts_between", [False, True])
def test_a_deleted_conversation_that_an_export_brings_back_counts_once(
    api, before, load, counts_between
):
    export = download(api)
    api.delete("sessions/s")
    if counts_between:
        figures(api)
    load(export)
    assert only_figures(api) == before


def test_one_that_a_spreadsheet_brings_back_counts_once(api, actor, before, load):
    sheet = "".join(export_conversations(actor, Session.objects.all(), "csv"))
    api.delete("sessions/s")
    assert load(sheet).sessions == 1
    assert only_figures(api)["conversations"] == 1


def test_tokens_that_it_uses_after_its_return_count(api, before, load):
    export = download(api)
    api.delete("sessions/s")
    load(export)
    api.chat("Thank you", session_id="s")
    assert only_figures(api)["completion_tokens"] == before["completion_tokens"] + 7


def test_an_export_brings_its_figures_to_another_project(api, api_for, before, load):
    other = api_for(project="other")
    load(download(api), project="other")
    assert only_figures(other) == only_figures(api) == before
