"""Stores the ratings that a file gives a conversation. None that is here is changed."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from memoryhub.accounts.actors import Actor
from memoryhub.conversations import sessions
from memoryhub.conversations.announcing import announce
from memoryhub.conversations.models import Feedback, Message, Session
from memoryhub.core import limits, pacing
from memoryhub.core.database import batches
from memoryhub.core.inserting import link, new_row
from memoryhub.transfer.records import Rating, Report, Turn
from memoryhub.webhooks.models import Event

DIFFERS = "Some ratings differ from those that are here already, which were kept."
# A character takes up to four bytes.
LONGEST_COMMENT = limits.MEMORY_BYTES // 4
SHORTENED = f"Comments on ratings are cut at {LONGEST_COMMENT:,} characters."
# A session's id, and a reply's seq in it. None for the whole conversation.
Place = tuple[str, int | None]
# A rating, after the reply that it is of. None for the whole conversation.
Rated = tuple[Message | None, Rating]


def overall(ratings: list[Rating]) -> Rating | None:
    """One rating for several rows'. As everywhere, a bad one outweighs the good."""
    for name in ("bad", "good"):
        if any(one["rating"] == name for one in ratings):
            comments = (
                one["comment"] for one in ratings if one["rating"] in (name, "")
            )
            return {"rating": name, "comment": next(filter(None, comments), "")}
    return None


def store_new(ratings: list[tuple[Session, Rated]]) -> None:
    """Stores ratings of what has none yet, in sessions that are locked."""
    rows = []
    for session, (reply, rating) in ratings:
        row = new_row(
            Feedback,
            message_id=reply.pk if reply else None,
            rating=rating["rating"],
            comment=rating["comment"][:LONGEST_COMMENT],
            # Dated as the file's messages are, so that an old complaint isn't news.
            rated_at=reply.created_at if reply else session.last_message_at,
        )
        link([row], "session", session)
        rows.append(row)
    Feedback.insert(rows)
    for session, (reply, rating) in ratings:
        if rating["rating"] == Feedback.Rating.BAD:
            announce(Event.FEEDBACK_BAD, session, reply)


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

    def _of_whole(self, of_replies: list[Rating]) -> Rating | None:
        if not self._of_conversation:
            return None
        whole = overall(self._of_conversation)
        # Our own CSV file gives a conversation the rating that its replies imply.
        implied = overall([{**rating, "comment": ""} for rating in of_replies])
        return None if whole == implied else whole

    def of_new(self, replies: list[tuple[Message, Rating]]) -> list[Rated]:
        """All the ratings of a new conversation, to be stored along with it."""
        rated: list[Rated] = list(replies)
        if whole := self._of_whole([rating for _, rating in replies]):
            rated.append((None, whole))
        return rated

    def store(self, session_id: str, *, is_stored: bool) -> None:
        """`is_stored` is false if the conversation neither has nor gets a session."""
        wanted = list(self._of_replies)
        whole = self._of_whole([rating for _, rating in wanted])
        if whole and is_stored:
            wanted.append(((session_id, None), whole))
        for batch in batches(wanted, 100):
            with nullcontext() if self.dry_run else pacing.step():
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
            self.count(rating)
            if not self.dry_run:
                store_new([(session, (reply, rating))])
        elif stored.rating != rating["rating"]:
            self.report.note(DIFFERS)

    def count(self, rating: Rating) -> None:
        self.report.ratings += 1
        if len(rating["comment"]) > LONGEST_COMMENT:
            self.report.note(SHORTENED)
