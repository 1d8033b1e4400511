"""Loads the sample story through the same functions that clients use."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.accounts.models import Membership, Project, Role
from memoryhub.accounts.users import save_user
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import change_agent, create_agent, find_agent
from memoryhub.browsing.session_filter import SessionFilter
from memoryhub.conversations import ratings
from memoryhub.conversations.models import Feedback, Session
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


def load_samples(admin: Actor) -> Project:
    """Loads the story into a new project, which this admin joins.

    If they have loaded it before, returns that project instead.
    """
    admin.require(Permission.ADMINISTER)
    assert admin.pk is not None
    loaded_before = Project.objects.filter(
        name__startswith="sample", agents__name=story.AGENT, memberships__staff=admin.pk
    ).first()
    if loaded_before:
        return loaded_before

    project = Project.objects.create(name=_free_project_name(), is_sample=True)
    Membership.objects.create(
        project=project, staff_id=admin.pk, roles=[Role.ADMIN.value]
    )
    actor = system_actor(project, "sample data")
    _set_up_shop(actor)
    _tell_story(actor)
    rated_bad = SessionFilter(rating=Feedback.Rating.BAD).narrowed(actor)
    newcomer = User.objects.get(pk=admin.pk)
    assignments.send(actor, rated_bad, [newcomer], count=ASSIGNED)
    return project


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


def _tell_story(actor: Actor) -> None:
    is_stricter = False
    for number, ticket in enumerate(_tickets(), FIRST_TICKET_NUMBER):
        if not is_stricter and ticket.days_ago <= story.STRICTER_SINCE_DAYS_AGO:
            agent = find_agent(actor.project, story.AGENT)
            second = change_agent(
                actor, agent, instructions=story.STRICTER_INSTRUCTIONS
            )
            _backdate(second, story.STRICTER_SINCE_DAYS_AGO)
            is_stricter = True
        player = Player(actor, f"ticket-{number}", ticket, _days_ago(ticket.days_ago))
        has_failed = any(turn.reply is None for turn in ticket.turns)
        if has_failed or ticket in story.TICKETS:
            session = player.play()
        else:
            session = player.store()
        check(session)
        _judge(actor, session, ticket)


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
