"""Takes a session's new messages through learning and embedding."""

from memoryhub.conversations.models import Session
from memoryhub.learning.learner import learn
from memoryhub.pipeline.embedding import embed_session


def digest(session: Session, *, wait_for_model: bool = True) -> None:
    """Learns from a session's new messages, and embeds them.

    Unless `wait_for_model`, what is long or needs a model is left to a job.
    """
    learn(session, wait_for_model=wait_for_model)
    embed_session(session)
