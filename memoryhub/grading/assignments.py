"""Hands conversations to reviewers, and takes them back."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser, Project
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Session
from memoryhub.core import pacing
from memoryhub.core.errors import Gone, Invalid, NotFound
from memoryhub.core.querying.narrowing import Condition, Narrowed, exists_for_row
from memoryhub.grading import sampling
from memoryhub.grading.models import Assignment, Grade
from memoryhub.grading.reviewers import reviewers_of

MOST_AT_ONCE = 1000


def open_in(project: Project) -> QuerySet[Assignment]:
    # Listed once from an index, since they are few, and not looked up for each row.
    being_erased = Session.objects.filter(user__in=EndUser.objects.filter(erasing=True))
    return Assignment.objects.filter(
        ~exists_for_row(Grade.objects.filter(session=OuterRef("session"))),
        ~Q(session__in=being_erased),
        project=project,
    )


def unassigned_in(project: Project) -> QuerySet[Assignment]:
    """Those that wait for a grade, but for nobody who could give one."""
    return open_in(project).exclude(reviewer__in=reviewers_of(project))


def _is_sendable() -> Q:
    """Matches the conversations that are neither graded nor waiting for a grade."""
    return (
        ~exists_for_row(Grade.objects.filter(session=OuterRef("pk")))
        & ~exists_for_row(Assignment.objects.filter(session=OuterRef("pk")))
        & ~exists_for_row(EndUser.objects.filter(pk=OuterRef("user"), erasing=True))
    )


def sendable(listed: Narrowed[Session]) -> Narrowed[Session]:
    return Narrowed(listed.rows, [*listed.conditions, Condition(_is_sendable())])


def shares(count: int, reviewers: Sequence[User]) -> Counter[User]:
    """How many each reviewer gets when `send` deals out this many."""
    return Counter(reviewers[turn % len(reviewers)] for turn in range(count))


def send(
    actor: Actor,
    listed: Narrowed[Session],
    reviewers: Sequence[User],
    *,
    count: int,
    chance: random.Random | None = None,
) -> int:
    """Deals `count` of the list, drawn at random, to the reviewers in turn.

    Returns how many were sent, which is fewer only if no more could be.
    """
    actor.require(Permission.REVIEW)
    _check_reviewers(actor.project, reviewers)
    if not 1 <= count <= MOST_AT_ONCE:
        raise Invalid(f"Send between 1 and {MOST_AT_ONCE:,} at a time.", field="count")
    chance = chance or random.Random()
    free = sendable(listed)
    sent = 0
    # It draws again if a colleague has taken some of the drawn ones meanwhile.
    while sent < count and (drawn := sampling.draw(free, count - sent, chance)):
        by_pk = Session.objects.in_bulk(drawn)
        for pk in drawn:
            reviewer = reviewers[sent % len(reviewers)]
            if pk in by_pk and _assign(actor, by_pk[pk], reviewer):
                sent += 1
    return sent


def _check_reviewers(project: Project, reviewers: Iterable[User]) -> None:
    if not reviewers:
        raise Invalid("Choose at least one reviewer.", field="reviewers")
    allowed = set(reviewers_of(project))
    for person in reviewers:
        if person not in allowed:
            raise Invalid(
                f"{person.username} has no role here that may review.",
                field="reviewers",
            )


def _assign(actor: Actor, session: Session, reviewer: User) -> bool:
    """Says whether the conversation was still free."""
    if session.project_id != actor.project.pk:
        raise NotFound("There is no such conversation in this project.")
    # A step each, since holding several users' locks at once could deadlock.
    with suppress(NotFound, Gone), pacing.step():
        locked = sessions.lock(session)
        if not Session.objects.filter(_is_sendable(), pk=locked.pk).exists():
            return False
        Assignment.objects.create(
            project=actor.project, session=locked, reviewer=reviewer
        )
        audit.record(
            actor,
            "assignment.add",
            f"session:{locked.pk}",
            user=locked.user,
            reviewer=[reviewer.username],
        )
        return True
    return False


@transaction.atomic
def release(actor: Actor, waiting: QuerySet[Assignment]) -> int:
    """Lets any reviewer take these, and returns how many they were."""
    actor.require(Permission.REVIEW)
    count = waiting.filter(project=actor.project).update(reviewer=None)
    audit.record(actor, "assignment.release", conversations=count)
    return count


@transaction.atomic
def withdraw(actor: Actor, waiting: QuerySet[Assignment]) -> int:
    """Takes these out of review, ungraded, and returns how many they were."""
    actor.require(Permission.REVIEW)
    count, _ = waiting.filter(project=actor.project).delete()
    audit.record(actor, "assignment.withdraw", conversations=count)
    return count
