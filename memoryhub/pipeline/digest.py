"""Takes a session's new messages through learning, embedding and signals."""

from memoryhub.conversations.models import Session
from memoryhub.learning.learner import learn
from memoryhub.pipeline.embedding import embed_session
from memoryhub.signals.checking import check


def digest(session: Session, *, wait_for_model: bool = True) -> None:
    """Learns from a session's new messages, embeds them, and finds their signals.

    Unless `wait_for_model`, what is long or needs a model is left to a job.
    """
    learn(session, wait_for_model=wait_for_model)
    embed_session(session)
    check(session)
