"""Grades and the checklist, and that a grade is a user's record like any other."""

import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations.models import Message, Session
from memoryhub.core.errors import Conflict, Forbidden, Invalid
from memoryhub.grading import grades
from memoryhub.grading.checklists import DEFAULT_POINTS, checklist_of, set_points
from memoryhub.grading.models import Assignment, Grade
from memoryhub.grading.queues import waiting_counts
from memoryhub.privacy.masking_rules import set_rules
from memoryhub.privacy.redaction import redact
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from tests.clients import content_of, user
from tests.grading.desk import join, send_all

COMMENT = "It sent the parcel to Quokka Lane"
BAD_CHECKLISTS = {
    "10 points": [f"Point {number}" for number in range(10)],
    "Line 2 has 201 characters": ["Polite", "x" * 201],
    "Line 3 repeats": ["Polite", "", " Polite "],
}


@pytest.fixture
def session(api):
    api.append("s", user("I have left Quokka Lane"))
    return Session.objects.get()


@pytest.fixture
def kim(project):
    return join(project, "kim")


@pytest.fixture
def failed(kim, session):
    return grades.give(kim, session, "fail", comment=COMMENT, missed=DEFAULT_POINTS[:1])


@pytest.fixture
def restore_elsewhere(api, tmp_path):
    def restore():
        file = tmp_path / "export.json"
        file.write_text(content_of(api.raw("GET", "export")))
        other = system_actor(ensure_project("other"), "test")
        import_file(other, file, Options())
        return other

    return restore


def test_editing_the_checklist_changes_no_past_grade(actor, failed):
    set_points(actor, ["Was brief"])
    failed.refresh_from_db()
    assert (failed.points, failed.missed) == ([*DEFAULT_POINTS], [DEFAULT_POINTS[0]])


@pytest.mark.parametrize("cause", BAD_CHECKLISTS)
def test_a_bad_checklist_is_refused_with_its_cause(actor, cause):
    with pytest.raises(Invalid, match=cause):
        set_points(actor, BAD_CHECKLISTS[cause])


def test_a_fail_needs_a_reason(kim, session):
    with pytest.raises(Invalid, match="Say why"):
        grades.give(kim, session, "fail", comment=" ")


def test_a_viewer_may_not_grade(project, session):
    with pytest.raises(Forbidden):
        grades.give(join(project, "vic", "viewer"), session, "pass")


def test_only_its_author_or_an_admin_takes_a_grade_back(project, failed):
    with pytest.raises(Forbidden, match="Only kim or an admin"):
        grades.take_back(join(project, "lee"), failed.session)
    admin = join(project, "ada", "admin")
    grades.take_back(admin, failed.session)
    assert waiting_counts(admin)["mine"] == 1


def test_an_old_undo_leaves_a_newer_grade(kim, session, failed):
    grades.take_back(kim, session)
    grades.give(kim, session, "pass")
    with pytest.raises(Conflict):
        grades.take_back(kim, session, grade_pk=failed.pk)


def test_a_comment_is_masked(actor, kim, session):
    set_rules(actor, ["emails"])
    grades.give(kim, Session.objects.get(), "pass", comment="Ask bob@example.com")
    assert Grade.objects.get().comment == "Ask [e-mail address]"


def test_a_comment_is_redacted(actor, failed):
    redact(actor, Message.objects.get(), "Quokka Lane")
    assert Grade.objects.get().comment == "It sent the parcel to [redacted]"


def test_the_draft_that_an_undo_leaves_is_redacted(actor, kim, failed):
    grades.take_back(kim, failed.session)
    redact(actor, Message.objects.get(), "Quokka Lane")
    assert Assignment.objects.get().draft["comment"].endswith("to [redacted]")


def test_a_grade_is_erased(api, failed):
    receipt = api.post("erasures", user_id="ann", wait=True)
    assert receipt["counts"]["grades"] == 1
    assert not Grade.objects.exists()


@pytest.mark.parametrize("kind", ["json", "html"])
def test_a_users_export_has_the_grade_along_with_staffs_notes(api, failed, kind):
    path = f"export?user_id=ann&format={kind}"
    assert COMMENT in content_of(api.raw("GET", f"{path}&notes=true"))
    assert COMMENT not in content_of(api.raw("GET", f"{path}&notes=false"))


def test_grading_is_in_the_users_audit_trail(api, actor, kim, session):
    send_all(actor, "kim")
    grades.give(kim, session, "fail", comment=COMMENT)
    grades.take_back(kim, session)
    trail = api.all("audit?user_id=ann")
    actions = {entry["action"] for entry in trail}
    assert {"assignment.add", "grade.add", "grade.undo"} <= actions
    assert "Quokka" not in str(trail)


def test_a_grade_is_restored_once(failed, restore_elsewhere):
    restore_elsewhere()
    other = restore_elsewhere()
    restored = Grade.objects.get(session__project=other.project)
    assert (restored.comment, restored.missed) == (COMMENT, failed.missed)
    assert (restored.author, restored.actor_pk) == ("kim", None)


def test_a_restored_assignment_is_anyones(actor, kim, session, restore_elsewhere):
    send_all(actor, "kim")
    assert waiting_counts(restore_elsewhere())["shared"] == 1


def test_a_restore_brings_a_checklist_but_replaces_none(actor, restore_elsewhere):
    set_points(actor, ["Was brief"])
    restore_elsewhere()
    set_points(actor, ["Was kind"])
    assert checklist_of(restore_elsewhere().project).points == ["Was brief"]
