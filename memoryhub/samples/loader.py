"""Loads the sample story through the same functions that clients use."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.accounts.models import Membership, Project, Role
from memoryhub.accounts.projects import lock_names
from memoryhub.accounts.users import save_user
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import (
    change_agent,
    create_agent,
    find_agent,
    latest_version,
)
from memoryhub.browsing.session_filter import SessionFilter
from memoryhub.conversations import ratings
from memoryhub.conversations.models import Feedback, Session
from memoryhub.core.database import let_others_write
from memoryhub.grading import assignments, grades
from memoryhub.grading.checklists import DEFAULT_POINTS
from memoryhub.grading.models import Grade
from memoryhub.memories.editing import add_memory
from memoryhub.quality.prices import PricedModel, set_price
from memoryhub.samples import story, traffic
from memoryhub.samples.playing import Player
from memoryhub.signals.checking import check

FIRST_TICKET_NUMBER = 4801
ASSIGNED = 6
# So that no conversation ends in the future.
HEAD_START = timedelta(hours=1)
# Short, because someone is waiting for the page.
SECONDS_BETWEEN_STEPS = 0.02

Step = Callable[[], None]


def load_samples(admin: Actor) -> Project:
    """Loads the story into a new project, which this admin joins.

    If they have begun before, finishes that project instead.
    """
    admin.require(Permission.ADMINISTER)
    assert admin.pk is not None
    project = _project_for(admin.pk)
    actor = system_actor(project, "sample data")
    steps: list[Step] = [partial(_set_up_shop, actor)]
    for number, ticket in enumerate(_tickets(), FIRST_TICKET_NUMBER):
        steps.append(partial(_tell, actor, number, ticket))
    steps.append(partial(_assign_bad_ones, actor, admin.pk))
    while project.next_sample_step is not None:
        project.next_sample_step = _take_next_step(project, steps)
        let_others_write(SECONDS_BETWEEN_STEPS)
    return project


@transaction.atomic
def _project_for(staff_pk: int) -> Project:
    # Two clicks at once must find the same project.
    lock_names()
    theirs = Project.objects.filter(memberships__staff=staff_pk)
    # Earlier releases didn't mark their sample projects.
    is_older_sample = Q(name__startswith="sample", agents__name=story.AGENT)
    samples = theirs.filter(Q(is_sample=True) | is_older_sample)
    begun = samples.exclude(next_sample_step=None).first() or samples.first()
    if begun:
        return begun
    project = Project.objects.create(
        name=_free_project_name(), is_sample=True, next_sample_step=0
    )
    Membership.objects.create(
        project=project, staff_id=staff_pk, roles=[Role.ADMIN.value]
    )
    return project


@transaction.atomic
def _take_next_step(project: Project, steps: list[Step]) -> int | None:
    """Takes a step wholly or not at all, and returns the number of the one after."""
    row = Project.objects.filter(pk=project.pk)
    number = row.select_for_update(no_key=True).get().next_sample_step
    if number is None:
        return None
    following = None
    if number < len(steps):
        steps[number]()
        following = number + 1
    row.update(next_sample_step=following)
    return following


def _free_project_name() -> str:
    name = "sample"
    number = 1
    while Project.objects.filter(name__iexact=name).exists():
        number += 1
        name = f"sample-{number}"
    return name


def _set_up_shop(actor: Actor) -> None:
    first = create_agent(
        actor,
        name=story.AGENT,
        instructions=story.INSTRUCTIONS,
        variables=story.VARIABLES,
        # So that loading samples sends nothing to a model provider.
        extractor="builtin",
    )
    _backdate(first, max(ticket.days_ago for ticket in _tickets()))
    set_price(
        actor,
        PricedModel("", story.MODEL),
        prompt=story.PROMPT_PRICE,
        completion=story.COMPLETION_PRICE,
    )
    for name, value in story.SHARED.items():
        add_memory(actor, name=name, content=value, access="read")
    for policy in story.POLICIES:
        add_memory(actor, content=policy, tags=["policy"], access="read")
    for user_id, (name, email) in (story.USERS | traffic.USERS).items():
        save_user(actor, user_id, name=name, email=email)


def _days_ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=days) - HEAD_START


def _backdate(version: AgentVersion, days: int) -> None:
    version.created_at = version.published_at = _days_ago(days) - HEAD_START
    version.save(update_fields=["created_at", "published_at"])


def _tickets() -> list[story.Ticket]:
    """All of them, oldest first."""
    tickets = [*story.TICKETS, *traffic.WENT_BADLY, *traffic.went_well()]
    return sorted(tickets, key=lambda ticket: -ticket.days_ago)


def _tell(actor: Actor, number: int, ticket: story.Ticket) -> None:
    agent = find_agent(actor.project, story.AGENT)
    is_stricter = latest_version(agent).number > 1
    if not is_stricter and ticket.days_ago <= story.STRICTER_SINCE_DAYS_AGO:
        second = change_agent(actor, agent, instructions=story.STRICTER_INSTRUCTIONS)
        _backdate(second, story.STRICTER_SINCE_DAYS_AGO)
    player = Player(actor, f"ticket-{number}", ticket, _days_ago(ticket.days_ago))
    has_failed = any(turn.reply is None for turn in ticket.turns)
    is_played = has_failed or ticket in story.TICKETS
    session = player.play() if is_played else player.store()
    check(session)
    _judge(actor, session, ticket)


def _assign_bad_ones(actor: Actor, staff_pk: int) -> None:
    rated_bad = SessionFilter(rating=Feedback.Rating.BAD).narrowed(actor)
    newcomer = User.objects.get(pk=staff_pk)
    assignments.send(actor, rated_bad, [newcomer], count=ASSIGNED)


def _judge(actor: Actor, session: Session, ticket: story.Ticket) -> None:
    """Adds the customer's rating and the reviewer's grade, dated as the ticket is."""
    ended_at = session.last_message_at
    if ticket.rating:
        ratings.rate(actor, session, rating=ticket.rating, comment=ticket.comment)
        session.feedback.update(rated_at=ended_at)
    if ticket.grade:
        missed = [DEFAULT_POINTS[number - 1] for number in ticket.grade.missed]
        grades.give(
            replace(actor, name=story.REVIEWER),
            session,
            Grade.Verdict.FAIL if missed else Grade.Verdict.PASS,
            comment=ticket.grade.comment,
            missed=missed,
            opinions=dict.fromkeys(grades.signals_of(session), True),
        )
        Grade.objects.filter(session=session).update(created_at=ended_at)
