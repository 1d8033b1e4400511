"""What waits for a reviewer, and which item they are served next."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.conversations.models import Flag, Session
from memoryhub.conversations.review import flags_for
from memoryhub.grading import assignments, claims
from memoryhub.grading.models import Assignment
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for

Status = Memory.Status


def queues(actor: Actor) -> dict[str, QuerySet[Any]]:
    """Each queue's assignments, flags or memories, in the order of serving."""
    mine = assignments.open_in(actor.project).filter(reviewer__pk=actor.staff_pk or 0)
    facts = memories_for(actor).exclude(user__is_test=True)
    return {
        "mine": mine,
        "flags": flags_for(actor).filter(verdict=Flag.Verdict.OPEN),
        "doubts": facts.filter(status=Status.PENDING),
        "conflicts": facts.filter(
            conflicts_with__isnull=False,
            status=Status.ACTIVE,
            conflicts_with__status=Status.ACTIVE,
        ),
        "shared": assignments.unassigned_in(actor.project),
    }


def waiting_counts(actor: Actor) -> dict[str, int]:
    return {name: rows.count() for name, rows in queues(actor).items()}


@dataclass(frozen=True)
class Served:
    queue: str
    # A conversation, a flag or a memory.
    item: Any
    # How many free items come before it.
    skip: int


def _free(actor: Actor, waiting: QuerySet[Any]) -> QuerySet[Any]:
    """Those that no colleague holds, in order. An assignment's item is its session."""
    model, key = waiting.model, "pk"
    if model is Assignment:
        model, key = Session, "session"
    held = claims.held_by_colleagues(actor, model)
    return waiting.exclude(**{f"{key}__in": held}).order_by(key)


@transaction.atomic
def serve(actor: Actor, among: Collection[str], skip: int = 0) -> Served | None:
    """Claims the item that follows `skip` others, of those that no colleague holds.

    The queues that `among` names count as one list, which starts again after its end.
    """
    claims.lock(actor)
    to_pass = skip
    for name, waiting in queues(actor).items():
        if name not in among:
            continue
        free = _free(actor, waiting)
        item = free[to_pass:].first()
        if isinstance(item, Assignment):
            item = Session.objects.filter(pk=item.session_id).first()
        if item and claims.take(actor, item):
            return Served(name, item, skip)
        if to_pass:
            to_pass = max(to_pass - free.count(), 0)
    if skip:
        return serve(actor, among)
    claims.let_go(actor)
    return None
