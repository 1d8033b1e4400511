"""Sending to review, the scorecard and the checklist, as their forms are used."""

import pytest
from django.utils import timezone

from memoryhub.conversations import ratings, review
from memoryhub.conversations.models import Message, Note, Session
from memoryhub.grading import grades
from memoryhub.grading.checklists import DEFAULT_POINTS, checklist_of, set_points
from memoryhub.grading.models import Assignment, Claim, Grade, SignalOpinion
from memoryhub.signals.models import Signal
from tests.clients import assistant, user
from tests.dashboard.pages import form_in
from tests.grading.desk import add_sessions, person, send_all

P = "/p/default"
MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def kim(signed_in):
    return signed_in("support", name="kim")


@pytest.fixture
def lee(signed_in):
    return signed_in("support", name="lee")


@pytest.fixture
def session(api):
    api.append("s", user("Where is my quokka?"), assistant("On its way"))
    return Session.objects.get()


@pytest.fixture
def scorecard(actor, kim, session):
    send_all(actor, "kim")
    return form_in(kim.get(f"{P}/review"), "comment")


def words_of(response):
    return " ".join(response.text.split())


def follow(client, response):
    return client.get(response["Location"])


def test_a_sample_comes_from_the_filtered_list(actor, kim):
    rated = add_sessions(actor.project, 9)[:3]
    for session in rated:
        ratings.rate(actor, session, rating="bad")
    page = kim.get(f"{P}/review/send?rating=bad")
    assert "in which 3 can be sent" in words_of(page)
    sent = form_in(page, "count").send(count=2, reviewers=person("kim").pk)
    assert sent["Location"] == f"{P}/conversations?rating=bad"
    assert Assignment.objects.filter(session__in=rated).count() == 2
    assert Assignment.objects.count() == 2


def test_the_dialog_says_who_will_get_how_many(actor, kim, lee):
    add_sessions(actor.project, 9)
    chosen = [person("lee").pk, person("kim").pk]
    plan = kim.get(f"{P}/review/send", {"plan": 1, "count": 5, "reviewers": chosen})
    assert "5 conversations will be sent: 3 to kim; 2 to lee." in words_of(plan)


def test_the_dialog_says_when_grades_will_skew_the_pass_rate(actor, kim, session):
    ratings.rate(actor, session, rating="bad")

    def warns(query):
        page = words_of(kim.get(f"{P}/review/send?{query}"))
        assert "How many" in page or "you picked" in page
        return "will count in the pass rate" in page

    assert warns("rating=bad")
    assert warns(f"pick={session.pk}")
    assert not warns("since=2020-01-01&rating=")


def test_the_dialog_offers_only_those_who_may_review(kim, signed_in, session):
    signed_in("viewer", "developer", name="victor")
    signed_in("support", project="other", name="otto")
    page = kim.get(f"{P}/review/send").text
    assert "victor" not in page
    assert "otto" not in page


def test_more_than_there_are_is_refused(kim, session):
    form = form_in(kim.get(f"{P}/review/send"), "count")
    assert "Only 1 can be sent" in form.send(count=2, reviewers=person("kim").pk).text
    assert not Assignment.objects.exists()


@pytest.mark.parametrize("query", ["ratng=bad", "pick=x", f"pick={'9' * 30}"])
def test_a_mistyped_list_sends_nothing(kim, session, query):
    form = {"count": 1, "reviewers": person("kim").pk}
    assert kim.post(f"{P}/review/send?{query}", form).status_code == 400


def test_picked_rows_are_sent_but_for_the_graded(actor, kim):
    graded, picked, _ = add_sessions(actor.project, 3)
    grades.give(actor, graded, "pass")
    page = kim.get(f"{P}/review/send", {"pick": [graded.pk, picked.pk]})
    assert "1 of the 2 that you picked can be sent" in words_of(page)
    form_in(page, "count").send(reviewers=person("kim").pk)
    assert Assignment.objects.get().session == picked


def test_a_dialog_that_is_sent_twice_draws_once(actor, kim):
    add_sessions(actor.project, 9)
    form = form_in(kim.get(f"{P}/review/send"), "count")
    for _ in range(2):
        form.send(count=2, reviewers=person("kim").pk)
    assert Assignment.objects.count() == 2


def test_an_undo_brings_the_scorecard_back_as_it_was_filled_in(kim, scorecard):
    typed = {"comment": "Too vague", "missed": [DEFAULT_POINTS[1]]}
    after = follow(kim, scorecard.send(verdict="fail", **typed))
    again = follow(kim, form_in(after, "undo").send())
    assert not Grade.objects.exists()
    assert typed.items() <= form_in(again, "comment").values.items()


def test_disagreeing_with_a_signal_is_recorded_and_counted(kim, session):
    question = Message.objects.get(role="user")
    Signal.objects.create(session=session, message=question, name="frustrated")
    form = form_in(kim.get(f"{P}/review/conversations/{session.pk}"), "comment")
    form.send(verdict="pass", **{"signal-frustrated-1": "disagree"})
    opinion = SignalOpinion.objects.get()
    assert (opinion.message, opinion.agrees, opinion.author) == (question, False, "kim")
    assert "Agreed with 0 of 1" in kim.get(f"{P}/review/reviewers").text


def test_a_checklist_that_changed_meanwhile_is_shown_before_it_counts(actor, scorecard):
    set_points(actor, ["Was brief"])
    page = scorecard.send(verdict="pass", comment="Nicely done")
    assert "The checklist has changed" in page.text
    assert not Grade.objects.exists()
    form_in(page, "comment").send(verdict="pass")
    grade = Grade.objects.get()
    assert (grade.points, grade.comment) == (["Was brief"], "Nicely done")


def test_a_grade_that_comes_second_leaves_its_comment_as_a_note(
    actor, kim, session, scorecard
):
    grades.give(actor, session, "pass")
    page = follow(kim, scorecard.send(verdict="fail", comment="Too vague"))
    assert "test has already graded" in page.text
    assert (Grade.objects.get().verdict, Note.objects.get().text) == (
        "pass",
        "Too vague",
    )


def test_a_colleagues_conversation_has_no_scorecard(lee, session, scorecard):
    page = lee.get(f"{P}/review/conversations/{session.pk}").text
    assert "is assigned to kim" in page
    assert 'name="verdict"' not in page


def test_a_page_that_was_left_open_learns_who_took_its_item(actor, kim, lee, session):
    flag = review.raise_flag(actor, session)
    kim.get(f"{P}/review")
    assert "Nothing is free just now" in lee.get(f"{P}/review").text
    Claim.objects.update(expires_at=timezone.now())
    lee.get(f"{P}/review")
    assert "lee took this one" in kim.post(f"{P}/review/flags/{flag.pk}/keep").text


def test_freed_conversations_go_to_whoever_asks(lee, scorecard):
    Claim.objects.all().delete()
    page = lee.get(f"{P}/review/reviewers/reassign?reviewer={person('kim').pk}")
    form_in(page, "newest").send()
    assert "Where is my quokka?" in lee.get(f"{P}/review").text


def test_withdrawing_spares_what_was_sent_after_the_count(actor, kim, scorecard):
    query = {"reviewer": person("kim").pk, "withdraw": 1}
    form = form_in(kim.get(f"{P}/review/reviewers/reassign", query), "newest")
    [later] = add_sessions(actor.project, 1)
    send_all(actor, "kim")
    form.send()
    assert Assignment.objects.get().session == later


def test_a_point_and_a_comment_stay_text(actor, kim, session):
    set_points(actor, [MARKUP])
    address = f"{P}/review/conversations/{session.pk}"
    before = kim.get(address)
    form_in(before, "comment").send(verdict="fail", comment=MARKUP, missed=MARKUP)
    after = kim.get(address)
    assert "Missed: &lt;script&gt;" in after.text
    assert MARKUP not in before.text + after.text


def test_two_admins_do_not_overwrite_each_others_checklist(project, admin):
    first, second = (
        form_in(admin.get(f"{P}/settings/checklist"), "points") for _ in range(2)
    )
    first.send(points="Was brief\n\nWas kind")
    assert "Someone changed" in second.send(points="Was funny").text
    assert checklist_of(project).points == ["Was brief", "Was kind"]
