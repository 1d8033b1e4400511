"""The background jobs that follow a message. Each takes a session's primary key.

A job may run late or twice, and its session may be deleted, or being erased, by then.
"""

from memoryhub.agents.versions import current_version
from memoryhub.conversations import history
from memoryhub.conversations.models import Session
from memoryhub.conversations.summary import summarize_with_model, summary_model
from memoryhub.learning.learner import learn
from memoryhub.pipeline.embedding import embed_session


def _find_session(session_pk: int) -> Session | None:
    sessions = Session.objects.select_related("project", "user", "agent__published")
    session = sessions.filter(pk=session_pk).first()
    if session and session.user and session.user.erasing:
        return None
    return session


def embed(session_pk: int) -> None:
    """Learns what needs no language model, and embeds what is new."""
    session = _find_session(session_pk)
    if session is not None:
        learn(session, wait_for_model=False)
        embed_session(session)


def finish_learning(session_pk: int) -> None:
    """Learns from the messages that are long, or that a language model must read."""
    session = _find_session(session_pk)
    if session is not None:
        learn(session, wait_for_model=True, patient=False)


def summarize(session_pk: int) -> None:
    """Has a language model summarize what has left the session's window."""
    session = _find_session(session_pk)
    if session is None:
        return
    version = current_version(session.agent)
    model = summary_model(session, version)
    if model is not None:
        window = history.from_transcript(session, version.window, version.max_tokens)
        summarize_with_model(session, version, model, window)
