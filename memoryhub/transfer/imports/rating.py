"""Stores the ratings that a file gives a conversation. None that is here is changed."""

from dataclasses import dataclass, field

from django.db import transaction

from memoryhub.accounts.actors import Actor
from memoryhub.conversations import sessions
from memoryhub.conversations.announcing import announce
from memoryhub.conversations.models import Feedback, Message, Session
from memoryhub.core import limits
from memoryhub.core.database import batches
from memoryhub.transfer.records import Rating, Report, Turn
from memoryhub.webhooks.models import Event

DIFFERS = "Some ratings differ from those that are here already, which were kept."
# A character takes up to four bytes.
LONGEST_COMMENT = limits.MEMORY_BYTES // 4
SHORTENED = f"Comments on ratings are cut at {LONGEST_COMMENT:,} characters."
# A session's id, and a reply's seq in it. None for the whole conversation.
Place = tuple[str, int | None]


def overall(ratings: list[Rating]) -> Rating | None:
    """One rating for several rows'. As everywhere, a bad one outweighs the good."""
    for name in ("bad", "good"):
        if any(one["rating"] == name for one in ratings):
            comments = (
                one["comment"] for one in ratings if one["rating"] in (name, "")
            )
            return {"rating": name, "comment": next(filter(None, comments), "")}
    return None


@dataclass
class Rater:
    """Collects ratings as turns go by, and stores them once the messages are in."""

    actor: Actor
    report: Report
    dry_run: bool
    _of_conversation: list[Rating] = field(default_factory=list)
    _of_replies: list[tuple[Place, Rating]] = field(default_factory=list)

    def look_at(self, turn: Turn) -> None:
        for rating in turn.conversation_ratings:
            if rating not in self._of_conversation:
                self._of_conversation.append(rating)

    def note_reply(self, rating: Rating, session_id: str, seq: int) -> None:
        """In a dry run, a new message has no seq, and is given as 0."""
        self._of_replies.append(((session_id, seq), rating))

    def store(self, session_id: str, *, is_stored: bool) -> None:
        """`is_stored` is false if the conversation neither has nor gets a session."""
        wanted = list(self._of_replies)
        whole = overall(self._of_conversation)
        # Our own CSV file gives a conversation the rating that its replies imply.
        implied = overall([{**rating, "comment": ""} for _, rating in wanted])
        if whole and whole != implied and is_stored:
            wanted.append(((session_id, None), whole))
        for batch in batches(wanted, 100):
            with transaction.atomic():
                for place, rating in batch:
                    self._add(place, rating)

    def _add(self, place: Place, rating: Rating) -> None:
        session_id, seq = place
        session = sessions.look_up(self.actor, session_id)
        if session is None or seq == 0:
            if self.dry_run:
                self.report.ratings += 1
            return
        if not self.dry_run:
            sessions.lock(session)
        reply = None
        if seq:
            reply = (
                session.messages.filter(seq=seq).only("created_at", "public_id").first()
            )
            # It was deleted, and stays so.
            if reply is None:
                return
        stored = session.feedback.filter(message=reply).first()
        if stored is None:
            self._create(session, reply, rating)
        elif stored.rating != rating["rating"]:
            self.report.note(DIFFERS)

    def _create(self, session: Session, reply: Message | None, rating: Rating) -> None:
        self.report.ratings += 1
        if len(rating["comment"]) > LONGEST_COMMENT:
            self.report.note(SHORTENED)
        if self.dry_run:
            return
        Feedback.objects.create(
            session=session,
            message=reply,
            rating=rating["rating"],
            comment=rating["comment"][:LONGEST_COMMENT],
            # Dated as the file's messages are, so that an old complaint isn't news.
            rated_at=reply.created_at if reply else session.last_message_at,
        )
        if rating["rating"] == Feedback.Rating.BAD:
            announce(Event.FEEDBACK_BAD, session, reply)
