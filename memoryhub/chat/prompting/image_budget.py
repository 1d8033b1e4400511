"""Keeps old images from breaking a turn, by their size or by a model's refusal."""

from dataclasses import replace

from django.db.models import Q

from memoryhub.conversations.image_room import with_fitting_images
from memoryhub.conversations.models import Session
from memoryhub.conversations.window import Turn
from memoryhub.core.warnings import warn
from memoryhub.providers.chat import failures
from memoryhub.text import images

WARNING = "Earlier images did not fit the prompt, so a note stands for each of them."
REFUSED = "[An image was here. It is left out, since the request with it was refused.]"
REFUSED_WARNING = (
    "The model refused an earlier turn with an image, so a note stands for that image."
)


def fit_images(turns: list[Turn], tokens: int) -> list[Turn]:
    fitted = with_fitting_images(turns, tokens)
    if fitted != turns:
        warn(WARNING)
    return fitted


def without_refused_images(session: Session, turns: list[Turn]) -> list[Turn]:
    """Puts notes for the images of each earlier turn that the model's server refused.

    A broken file, or a model that can't see, would otherwise fail every later turn.
    """
    # For each message that has images, the question whose turn it belongs to.
    question_of = {}
    question = None
    for turn in turns:
        if turn.role == "user":
            question = turn.seq
        if question and any(images.images_in(turn.message)):
            question_of[turn.seq] = question
    earlier = set(question_of.values()) - {question}
    if not earlier:
        return turns

    refused = _refused_questions(session, earlier)
    if refused:
        warn(REFUSED_WARNING)
    return [
        _with_notes(turn) if question_of.get(turn.seq) in refused else turn
        for turn in turns
    ]


def _refused_questions(session: Session, seqs: set[int]) -> set[int | None]:
    """Those that were refused, and haven't been answered since."""
    is_decided = Q(error=failures.REFUSED) | Q(replies__isnull=False)
    attempts = session.contexts.filter(is_decided, question_seq__in=seqs)
    last_errors = dict(attempts.order_by("pk").values_list("question_seq", "error"))
    return {seq for seq, error in last_errors.items() if error == failures.REFUSED}


def _with_notes(turn: Turn) -> Turn:
    message = images.replace_images(turn.message, lambda _: images.note(REFUSED))
    return replace(turn, message=message)
