"""Runs the same turns under several setups, each on its own copy of the user's memory."""

from collections.abc import Sequence

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.conversations.models import Message, Session
from memoryhub.core.errors import Conflict
from memoryhub.workbench import sandbox
from memoryhub.workbench.models import Fork
from memoryhub.workbench.script import Played, Setup, Step, play, steps_in


def first_question(session: Session) -> Message | None:
    """In a fork, the question whose reply was handed over."""
    start = (
        Fork.objects.filter(session=session)
        .values_list("question_seq", flat=True)
        .first()
        or 1
    )
    return (
        session.messages.filter(role="user", replaced=False, seq__gte=start)
        .order_by("seq")
        .first()
    )


def steps_to_compare(session: Session) -> list[Step]:
    question = first_question(session)
    return (
        steps_in(session.messages.filter(seq__gte=question.seq).order_by("seq")[:1000])
        if question
        else []
    )


def compare(
    actor: Actor, session: Session, setups: Sequence[Setup]
) -> list[list[Played]]:
    actor.require(Permission.PLAY)
    actor.require(Permission.READ, session.user)
    if (question := first_question(session)) is None:
        raise Conflict(
            "This session has no turns yet. Say something in the playground first."
        )
    steps, columns = steps_to_compare(session), []
    for setup in setups:
        copy = sandbox.copy_user(actor, "compare", question)
        with sandbox.temporary(actor, copy.user) as user:
            columns.append(
                play(actor, user, setup, steps, copy.sessions[session.pk].external_id)
            )
    return columns
