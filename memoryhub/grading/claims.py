"""Keeps two reviewers from being served the same item.

A reviewer holds one item in a project: the last that they were served. The claim lapses
unless their page renews it. Claims change only under the project's lock.
"""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_owner
from memoryhub.grading.models import Claim
from memoryhub.grading.reviewers import reviewers_of

LASTS = timedelta(minutes=10)


def kind_of(model: type[Model]) -> str:
    return str(model._meta.model_name)


def _standing(actor: Actor) -> QuerySet[Claim]:
    return Claim.objects.filter(
        project=actor.project,
        expires_at__gt=timezone.now(),
        reviewer__in=reviewers_of(actor.project),
    )


def _of_colleagues(actor: Actor, model: type[Model]) -> QuerySet[Claim]:
    return _standing(actor).filter(kind=kind_of(model)).exclude(reviewer=actor.pk)


def held_by_colleagues(actor: Actor, model: type[Model]) -> QuerySet[Claim, Any]:
    """The primary keys of the items that colleagues have in front of them."""
    return _of_colleagues(actor, model).values("item_pk")


def holder_of(actor: Actor, item: Model) -> str | None:
    """The name of the colleague who has this item in front of them."""
    claims = _of_colleagues(actor, type(item)).filter(item_pk=item.pk)
    return claims.values_list("reviewer__username", flat=True).first()


def lock(actor: Actor) -> None:
    actor.require(Permission.REVIEW)
    lock_owner(actor.project.pk, user_pk=None)


def let_go(actor: Actor) -> None:
    Claim.objects.filter(project=actor.project, reviewer=actor.pk).delete()


@transaction.atomic
def take(actor: Actor, item: Model) -> bool:
    """Claims the item in place of the actor's last, unless a colleague holds it."""
    assert actor.staff_pk is not None
    lock(actor)
    if holder_of(actor, item):
        return False
    let_go(actor)
    Claim.objects.update_or_create(
        kind=kind_of(type(item)),
        item_pk=item.pk,
        defaults={
            "project": actor.project,
            "reviewer_id": actor.staff_pk,
            "expires_at": timezone.now() + LASTS,
        },
    )
    return True


@transaction.atomic
def renew(actor: Actor, item: Model) -> None:
    """As `take`, but a page that the actor has since moved on from changes nothing."""
    lock(actor)
    own = _standing(actor).filter(reviewer=actor.pk)
    if not own.exclude(kind=kind_of(type(item)), item_pk=item.pk).exists():
        take(actor, item)
