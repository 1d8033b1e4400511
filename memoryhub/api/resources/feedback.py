"""The route by which a customer rates a reply or a conversation."""

from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields, token_access
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.shape import Shape
from memoryhub.conversations import ratings
from memoryhub.conversations.models import Feedback, Message, Session
from memoryhub.conversations.sessions import NO_MESSAGE, find_message
from memoryhub.core.errors import Invalid, NotFound


class NewFeedback(Shape):
    example = {"session_id": "s1", "rating": "bad", "comment": "It forgot my name"}

    message_id = fields.Text(
        allow_blank=False, max_length=40, help_text="A reply; or give `session_id`"
    )
    session_id = fields.SessionId(help_text="Rates the whole conversation")
    rating = fields.Choice(Feedback.Rating.values, required=True)
    comment = fields.Text()


class FeedbackOut(TypedDict):
    session_id: str
    message_id: str | None
    rating: str
    comment: str
    rated_at: datetime


def _rated(call: Call) -> tuple[Session, Message | None]:
    """The session and the reply that the request names."""
    session_id = call.data.get("session_id")
    if "message_id" not in call.data:
        if session_id is None:
            raise Invalid(
                "Give message_id, for a reply, or session_id, for a conversation.",
                field="message_id",
            )
        return token_access.readable_session(call.credential, session_id), None
    reply = find_message(call.actor, call.data["message_id"])
    if not token_access.may_read(call.credential, reply.session):
        raise NotFound(NO_MESSAGE)
    if session_id not in (None, reply.session.external_id):
        raise Invalid("message_id is not in that session.", field="session_id")
    return reply.session, reply


class Ratings(Endpoint):
    @operation(
        "Rate a reply or a conversation",
        needs=Permission.WRITE,
        body=NewFeedback,
        returns=FeedbackOut,
        statuses=[201, 200],
        for_tokens=True,
    )
    def post(self, call: Call) -> FeedbackOut:
        """Sending it again replaces the rating and the comment, and answers 200."""
        session, reply = _rated(call)
        given = session.feedback.filter(message=reply)

        def rate() -> Refs:
            is_new = not given.exists()
            ratings.rate(
                call.actor,
                session,
                rating=call.data["rating"],
                comment=call.data.get("comment", ""),
                reply=reply,
            )
            return {"is_new": is_new}

        if not once(call, rate)["is_new"]:
            call.status = 200
        feedback = given.first()
        if feedback is None:
            raise NotFound("What was rated has been deleted in the meantime.")
        return {
            "session_id": session.external_id,
            "message_id": reply.public_id if reply else None,
            "rating": feedback.rating,
            "comment": feedback.comment,
            "rated_at": feedback.rated_at,
        }
