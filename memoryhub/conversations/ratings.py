"""Takes customers' ratings, and derives a session's rating from them.

A session is bad if it or any of its replies is rated bad, so that no complaint hides
behind praise. It is good if all of its ratings are.
"""

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.announcing import announce
from memoryhub.conversations.models import Feedback, Message, Session
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.webhooks.models import Event

Rating = Feedback.Rating


@transaction.atomic
def rate(
    actor: Actor,
    session: Session,
    *,
    rating: str,
    comment: str = "",
    reply: Message | None = None,
) -> Feedback:
    """Rates a reply, or else the session. It replaces an earlier rating and comment."""
    actor.require(Permission.WRITE, session.user)
    if rating not in Rating.values:
        raise Invalid("rating must be good or bad.", field="rating")
    limits.check_size(comment, limits.MEMORY_BYTES, field="comment")
    locked = sessions.lock(session)
    if reply and sessions.message_in(locked, reply.pk).role != "assistant":
        raise Invalid(
            "message_id must be a reply of the assistant's. To rate the whole "
            "conversation, give session_id.",
            field="message_id",
        )
    given = {"rating": rating, "comment": comment.strip(), "rated_at": timezone.now()}
    # A comment that follows a bad rating is no second complaint.
    rated_bad = locked.feedback.filter(message=reply, rating=Rating.BAD)
    if rating == Rating.BAD and not rated_bad.exists():
        announce(Event.FEEDBACK_BAD, locked, reply)
    feedback, _ = Feedback.objects.update_or_create(
        session=locked, message=reply, defaults=given
    )
    audit.record(
        actor, "rating.add", f"session:{session.pk}", user=locked.user, rating=[rating]
    )
    return feedback


def rating_of(session: Session) -> str | None:
    """For a list of sessions, prefetch their `feedback`."""
    given = {feedback.rating for feedback in session.feedback.all()}
    if Rating.BAD in given:
        return Rating.BAD.value
    if given:
        return Rating.GOOD.value
    return None
