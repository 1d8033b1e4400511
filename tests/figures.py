"""Conversations that count towards the figures on quality, for tests to read back."""

from memoryhub.conversations.models import Session
from memoryhub.grading.models import Grade
from tests.clients import assistant, user

# A Wednesday, and its Monday.
DAY = "2025-03-12T10:00:00Z"
WEEK = "2025-03-10"


def talk(api, session_id, at=DAY, *, rating=None, says="Where is my parcel?", **fields):
    """Stores a question and its reply, and returns the reply's id."""
    turns = [user(says), assistant("It arrives on Friday.")]
    if at:
        turns = [turn | {"created_at": at} for turn in turns]
    *_, reply = api.append(session_id, *turns, learn=False, **fields)
    if rating:
        api.post("feedback", message_id=reply["id"], rating=rating)
    return reply["id"]


def grade(session_id, verdict):
    session = Session.objects.get(external_id=session_id)
    return Grade.objects.create(session=session, verdict=verdict, author="ada")


def figures(api, query=""):
    return api.get(f"quality?{query}")["results"]


def only_figures(api, query=""):
    (result,) = figures(api, query)
    return result
