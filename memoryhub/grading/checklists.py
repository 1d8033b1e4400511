"""A project's checklist: what a good conversation does, point by point."""

from collections.abc import Iterable

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_owner
from memoryhub.accounts.models import Project
from memoryhub.audit import log as audit
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.grading.models import Checklist

DEFAULT_POINTS = (
    "Gave correct information",
    "Solved the problem, or passed it on",
    "Remembered what the customer had said",
    "Was polite and clear",
)
# Each point has a key, from 1 to 9.
MOST_POINTS = 9
LONGEST_POINT = 200


def checklist_of(project: Project) -> Checklist:
    """The stored checklist, or else an unsaved one with the default points."""
    stored = Checklist.objects.filter(project=project).first()
    return stored or Checklist(project=project, points=list(DEFAULT_POINTS), version=0)


def _checked(lines: Iterable[str]) -> list[str]:
    points: list[str] = []
    for number, line in enumerate(lines, 1):
        point = " ".join(line.split())
        if len(point) > LONGEST_POINT:
            raise Invalid(
                f"Line {number} has {len(point)} characters. "
                f"A point may have {LONGEST_POINT}.",
                field="points",
            )
        if point in points:
            raise Invalid(f"Line {number} repeats an earlier one.", field="points")
        if point:
            points.append(point)
    if len(points) > MOST_POINTS:
        raise Invalid(
            f"These are {len(points)} points. A checklist may have {MOST_POINTS}, "
            "so that each has a key.",
            field="points",
        )
    return points


@transaction.atomic
def set_points(
    actor: Actor, lines: Iterable[str], *, expected_version: int | None = None
) -> Checklist:
    """Replaces the points for the grades to come. Past grades keep their own."""
    actor.require(Permission.ADMINISTER)
    points = _checked(lines)
    lock_owner(actor.project.pk, user_pk=None)
    checklist = checklist_of(actor.project)
    if expected_version not in (None, checklist.version):
        raise Conflict("Someone changed the checklist meanwhile.", field="version")
    if points != checklist.points:
        checklist.points = points
        checklist.version += 1
        checklist.save()
        audit.record(actor, "checklist.edit", points=len(points))
    return checklist
