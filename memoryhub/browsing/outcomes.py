"""How conversations went: their ratings, signals and grades."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import prefetch_related_objects

from memoryhub.conversations.models import Session
from memoryhub.conversations.ratings import rating_of
from memoryhub.grading.models import Grade
from memoryhub.signals.models import Signal


@dataclass(frozen=True)
class Outcome:
    rating: str | None
    # Each once, in the order in which `Signal.Name` lists them.
    signals: list[Signal.Name]
    grade: Grade | None
    awaits_grade: bool


def _outcome(session: Session) -> Outcome:
    found = {signal.name for signal in session.signals.all()}
    return Outcome(
        rating=rating_of(session),
        signals=[name for name in Signal.Name if name in found],
        grade=getattr(session, "grade", None),
        awaits_grade=hasattr(session, "assignment"),
    )


def outcomes_of(sessions: Sequence[Session]) -> dict[int, Outcome]:
    """By the session's primary key. It leaves each session's `feedback` fetched."""
    prefetch_related_objects(sessions, "feedback", "signals", "grade", "assignment")
    return {session.pk: _outcome(session) for session in sessions}
