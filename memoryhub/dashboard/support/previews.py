"""What a list shows of each conversation, beyond the session's own fields."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Subquery

from memoryhub.conversations.models import Flag, Message, Session
from memoryhub.text.tokens import content_text


class Preview(NamedTuple):
    session: Session
    # The user's first message.
    opening: str
    has_open_flag: bool


def with_previews(sessions: list[Session]) -> list[Preview]:
    """Previews the sessions in one query. One that was just deleted is left out."""
    questions = Message.objects.filter(session=OuterRef("pk"), role="user")
    first_body = Subquery(questions.order_by("seq").values("body")[:1])
    open_flags = Flag.objects.filter(session=OuterRef("pk"), verdict=Flag.Verdict.OPEN)
    rows = Session.objects.filter(pk__in=[session.pk for session in sessions])
    details = {}
    for pk, body, is_flagged in rows.values_list("pk", first_body, Exists(open_flags)):
        content = (body or {}).get("content")
        details[pk] = (content_text(content), is_flagged)
    return [
        Preview(session, *details[session.pk])
        for session in sessions
        if session.pk in details
    ]
