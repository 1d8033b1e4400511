"""Reviewers, and conversations for them to grade."""

from django.contrib.auth.models import User

from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.models import Membership
from memoryhub.agents.versions import find_agent
from memoryhub.conversations.models import Session
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.grading import assignments


def person(name):
    return User.objects.get(username=name)


def join(project, name, role="support"):
    """Adds a member of staff, and returns their actor."""
    staff = User.objects.create(username=name, is_staff=True)
    Membership.objects.create(project=project, staff=staff, roles=[role])
    return staff_actors(staff)[0]


def add_sessions(project, count):
    """Bare conversations, for where their messages don't matter."""
    agent = find_agent(project)
    first = project.sessions.count()
    return Session.objects.bulk_create(
        Session(project=project, agent=agent, external_id=f"s{number}")
        for number in range(first, first + count)
    )


def send_all(actor, *names):
    reviewers = [person(name) for name in names]
    rows = Narrowed(actor.project.sessions.all())
    return assignments.send(actor, rows, reviewers, count=assignments.MOST_AT_ONCE)
