"""Runs the same turns under several setups, each on a copy of the user's memory."""

from collections.abc import Sequence

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.agents.connections import choose_model
from memoryhub.conversations.model_choice import choice_of
from memoryhub.conversations.models import Message, Session
from memoryhub.core.errors import Conflict
from memoryhub.learning.learner import UNFINISHED
from memoryhub.workbench import sandbox
from memoryhub.workbench.models import Fork
from memoryhub.workbench.script import Played, Setup, Step, play, steps_in

MOST_MESSAGES = 1000


def first_question(session: Session) -> Message | None:
    """The session's first question. In a fork, the one whose reply was handed over."""
    questions = session.messages.filter(role="user", replaced=False)
    fork = Fork.objects.filter(session=session).first()
    if fork is not None:
        questions = questions.filter(seq__gte=fork.question_seq)
    return questions.order_by("seq").first()


def steps_to_compare(session: Session) -> list[Step]:
    question = first_question(session)
    if question is None:
        return []
    messages = session.messages.filter(seq__gte=question.seq).order_by("seq")
    return steps_in(messages[:MOST_MESSAGES], with_images=True)


def _confine_to_model(user: EndUser, setup: Setup) -> None:
    """Keeps the copied messages that await learning from going to any other model."""
    model = choose_model(user.project_id, setup.model or setup.version.model)
    waiting = Message.objects.filter(session__user=user, learning__in=UNFINISHED)
    waiting.update(chosen_model=choice_of(model))


def compare(
    actor: Actor, session: Session, setups: Sequence[Setup]
) -> list[list[Played]]:
    """Plays the session's turns under each setup, and returns a column for each."""
    actor.require(Permission.PLAY)
    actor.require(Permission.READ, session.user)
    question = first_question(session)
    if question is None:
        raise Conflict(
            "This session has no turns yet. Say something in the playground first."
        )
    steps = steps_to_compare(session)
    columns = []
    for setup in setups:
        with transaction.atomic():
            copy = sandbox.copy_user(actor, "compare", question)
            _confine_to_model(copy.user, setup)
        session_id = copy.sessions[session.pk].external_id
        with sandbox.temporary(actor, copy.user) as user:
            columns.append(play(actor, user, setup, steps, session_id))
    return columns
