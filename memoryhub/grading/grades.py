"""Gives a conversation its grade, and takes one back."""

from collections import Counter
from collections.abc import Collection, Mapping

from django.db import transaction
from django.db.models import Exists, OuterRef

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Session
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Forbidden, Invalid
from memoryhub.grading.checklists import checklist_of
from memoryhub.grading.models import Assignment, Grade, SignalOpinion
from memoryhub.signals.models import Signal

ANSWERS_COUNTED = 500


class AlreadyGraded(Conflict):
    """A conversation has one grade: the first that arrives."""


def signals_of(session: Session) -> dict[str, Signal]:
    """The conversation's signals in order, each by a key such as "frustrated-3"."""
    found = session.signals.select_related("message").order_by("message__seq", "name")
    return {_key(signal): signal for signal in found}


def _key(about: Signal | SignalOpinion) -> str:
    assert about.message is not None
    return f"{about.name}-{about.message.seq}"


@transaction.atomic
def give(
    actor: Actor,
    session: Session,
    verdict: str,
    *,
    comment: str = "",
    missed: Collection[str] = (),
    opinions: Mapping[str, bool] | None = None,
    checklist_version: int | None = None,
) -> Grade:
    """Grades a conversation, which ends its assignment.

    `missed` are points of the checklist. `opinions` say, by the keys of `signals_of`,
    whether the reviewer agrees with a signal.
    """
    actor.require(Permission.REVIEW)
    if verdict not in Grade.Verdict.values:
        raise Invalid("The verdict must be pass or fail.", field="verdict")
    limits.check_size(comment, limits.MEMORY_BYTES, field="comment")
    locked = sessions.lock(session)
    if earlier := Grade.objects.filter(session=locked).first():
        raise AlreadyGraded(f"{earlier.author} has already graded that conversation.")
    checklist = checklist_of(actor.project)
    is_current = checklist_version in (None, checklist.version)
    if not is_current or not set(missed) <= set(checklist.points):
        raise Conflict(
            "The checklist has changed, so this isn't graded yet. "
            "Go through it, and grade again."
        )
    if verdict == Grade.Verdict.FAIL and not (missed or comment.strip()):
        raise Invalid(
            "Say why it fails: mark what it missed, or write a comment.",
            field="comment",
        )
    grade = Grade.objects.create(
        session=locked,
        verdict=verdict,
        comment=comment.strip(),
        points=checklist.points,
        missed=[point for point in checklist.points if point in missed],
        author=actor.name,
        actor_pk=actor.staff_pk,
    )
    _record_opinions(actor, locked, opinions or {})
    Assignment.objects.filter(session=locked).delete()
    audit.record(
        actor, "grade.add", f"session:{locked.pk}", user=locked.user, verdict=[verdict]
    )
    return grade


def _record_opinions(
    actor: Actor, session: sessions.LockedSession, opinions: Mapping[str, bool]
) -> None:
    SignalOpinion.objects.bulk_create(
        SignalOpinion(
            session=session,
            message=signal.message,
            name=signal.name,
            agrees=opinions[key],
            author=actor.name,
        )
        for key, signal in signals_of(session).items()
        if key in opinions
    )


def may_take_back(actor: Actor, grade: Grade) -> bool:
    is_own = grade.actor_pk is not None and grade.actor_pk == actor.staff_pk
    return actor.may(Permission.ADMINISTER) or (is_own and actor.may(Permission.REVIEW))


@transaction.atomic
def take_back(actor: Actor, session: Session, *, grade_pk: int | None = None) -> None:
    """Removes the grade, and assigns the conversation to the actor with it as a draft.

    With `grade_pk`, a grade that has replaced that one meanwhile stays.
    """
    actor.require(Permission.REVIEW)
    locked = sessions.lock(session)
    grade = Grade.objects.filter(session=locked).first()
    if grade is None or grade_pk not in (None, grade.pk):
        raise Conflict("That grade has already been taken back.")
    if not may_take_back(actor, grade):
        raise Forbidden(f"Only {grade.author} or an admin may take this grade back.")
    opinions = locked.signal_opinions.exclude(message=None).select_related("message")
    draft = {
        "comment": grade.comment,
        "missed": grade.missed,
        "opinions": {_key(opinion): opinion.agrees for opinion in opinions},
    }
    Assignment.objects.update_or_create(
        session=locked,
        defaults={
            "project": actor.project,
            "reviewer_id": actor.staff_pk,
            "draft": draft,
        },
    )
    locked.signal_opinions.all().delete()
    grade.delete()
    audit.record(
        actor,
        "grade.undo",
        f"session:{locked.pk}",
        user=locked.user,
        verdict=[grade.verdict],
    )


def agreement(actor: Actor) -> list[tuple[str, int, int]]:
    """Each signal's name, how often reviewers agreed, and how often they answered.

    Only the latest answers count, so that the time doesn't grow with the project.
    """
    its_session = sessions.sessions_for(actor).filter(pk=OuterRef("session"))
    newest_first = SignalOpinion.objects.filter(Exists(its_session)).order_by("-pk")
    answers = list(newest_first.values_list("name", "agrees")[:ANSWERS_COUNTED])
    judged = Counter(name for name, _ in answers)
    agreed = Counter(name for name, agrees in answers if agrees)
    return [(name, agreed[name], judged[name]) for name in sorted(judged)]
