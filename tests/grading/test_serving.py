"""Who is assigned and served what, also when they all ask at once."""

from collections import Counter
from functools import partial

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from memoryhub.accounts.models import Membership
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations import review
from memoryhub.conversations.models import Session
from memoryhub.core.errors import Forbidden, Invalid, NotFound
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.grading import assignments, claims, grades
from memoryhub.grading.models import Assignment, Claim, Grade
from memoryhub.grading.queues import queues, serve, waiting_counts
from tests.accounts.helpers import at_once
from tests.grading.desk import add_sessions, join, person, send_all

NAMES = ("kim", "lee", "max")
LEAVING = {
    "loses the role": lambda: Membership.objects.filter(staff=person("kim")).update(
        roles=["viewer"]
    ),
    "is removed": lambda: Membership.objects.filter(staff=person("kim")).delete(),
    "is deactivated": lambda: User.objects.filter(username="kim").update(
        is_active=False
    ),
    "is deleted": lambda: person("kim").delete(),
}


@pytest.fixture
def team(project):
    return [join(project, name) for name in NAMES]


def next_for(actor, skip=0):
    served = serve(actor, queues(actor), skip)
    return served and served.item


def flag_some(actor, count):
    return [review.raise_flag(actor, one) for one in add_sessions(actor.project, count)]


def test_a_sample_is_dealt_as_announced(actor, team):
    add_sessions(actor.project, 12)
    people = [person(name) for name in NAMES]
    assert (
        assignments.send(actor, Narrowed(Session.objects.all()), people, count=7) == 7
    )
    dealt = Counter(one.reviewer for one in Assignment.objects.all())
    assert dealt == assignments.shares(7, people)
    assert [dealt[one] for one in people] == [3, 2, 2]


def test_what_is_assigned_or_graded_is_not_sent_again(actor, team):
    graded, _ = add_sessions(actor.project, 2)
    grades.give(actor, graded, "pass")
    assert send_all(actor, "kim") == 1
    assert send_all(actor, "lee") == 0


def test_another_projects_conversations_are_not_sent(actor, team):
    add_sessions(ensure_project("other"), 1)
    with pytest.raises(NotFound):
        assignments.send(
            actor, Narrowed(Session.objects.all()), [person("kim")], count=1
        )


def test_only_those_who_may_review_send_or_are_sent_to(actor, team):
    viewer = join(actor.project, "vic", "viewer")
    with pytest.raises(Invalid, match="vic has no role"):
        send_all(actor, "vic")
    with pytest.raises(Forbidden):
        send_all(viewer, "kim")


def test_samples_that_are_sent_at_once_do_not_overlap(actor, team):
    add_sessions(actor.project, 18)
    rows = Narrowed(Session.objects.all())
    sendings = [
        partial(assignments.send, one, rows, [person(one.name)], count=6)
        for one in team
    ]
    assert at_once(*sendings) == []
    assert [waiting_counts(one)["mine"] for one in team] == [6, 6, 6]


def test_mine_come_first_and_a_colleagues_never(actor, team):
    kim, lee, _ = team
    [flag] = flag_some(actor, 1)
    send_all(actor, "kim")
    assert next_for(kim) == flag.session
    assert next_for(lee) == flag
    assert next_for(lee, skip=1) == flag


def test_reviewers_who_ask_at_once_get_different_flags_and_facts(api, actor, team):
    flag_some(actor, 2)
    api.chat("I think I'm allergic to latex")
    served = []
    at_once(*(lambda one=one: served.append(next_for(one)) for one in team))
    assert None not in served
    assert len(set(served)) == 3


def test_three_reviewers_grade_a_hundred_shared_ones_without_colliding(actor, team):
    add_sessions(actor.project, 100)
    send_all(actor, "kim")
    assignments.release(actor, Assignment.objects.all())
    served = []

    def work(reviewer):
        while session := next_for(reviewer):
            served.append(session.pk)
            grades.give(reviewer, session, "pass")

    assert at_once(*(partial(work, one) for one in team)) == []
    assert len(served) == len(set(served)) == Grade.objects.count() == 100


def test_of_two_grades_at_once_one_stands(actor, team):
    [session] = add_sessions(actor.project, 1)
    gradings = [
        partial(grades.give, one, Session.objects.get(pk=session.pk), "pass")
        for one in team
    ]
    assert len(at_once(*gradings)) == 2
    assert Grade.objects.count() == 1


def test_the_conversation_of_a_user_being_erased_is_not_served(api, actor, team):
    api.chat("Hello")
    send_all(actor, "kim")
    actor.project.users.update(erasing=True)
    assert next_for(team[0]) is None


def test_a_skipped_item_is_free_for_a_colleague(actor, team):
    kim, lee, _ = team
    first, second = flag_some(actor, 2)
    assert next_for(kim) == first
    assert next_for(kim, skip=1) == second
    assert next_for(lee) == first


def test_a_claim_lapses(actor, team):
    kim, lee, _ = team
    [flag] = flag_some(actor, 1)
    assert (next_for(kim), next_for(lee)) == (flag, None)
    Claim.objects.update(expires_at=timezone.now())
    assert (next_for(lee), next_for(kim)) == (flag, None)


def test_a_renewed_claim_stands(actor, team):
    kim, lee, _ = team
    flag_some(actor, 1)
    flag = next_for(kim)
    Claim.objects.update(expires_at=timezone.now())
    claims.renew(kim, flag)
    assert next_for(lee) is None


def test_a_late_renewal_leaves_the_newer_claim(actor, team):
    kim, lee, _ = team
    first, second = flag_some(actor, 2)
    next_for(kim, skip=1)
    claims.renew(kim, first)
    assert claims.holder_of(lee, second) == "kim"


@pytest.mark.parametrize("way", LEAVING)
def test_a_colleague_who_goes_frees_their_items(actor, team, way):
    kim, lee, _ = team
    [session] = add_sessions(actor.project, 1)
    send_all(actor, "kim")
    assert (next_for(kim), next_for(lee)) == (session, None)
    LEAVING[way]()
    assert next_for(lee) == session
