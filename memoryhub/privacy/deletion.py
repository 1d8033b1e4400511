"""Deletes messages and sessions, with the facts, prompts and copies made from them."""

from collections.abc import Callable
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.changes.kinds import Remove
from memoryhub.changes.messages import change_messages
from memoryhub.conversations import history, sessions
from memoryhub.conversations.models import Context, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core import pacing
from memoryhub.core.database import in_order
from memoryhub.core.errors import NotFound
from memoryhub.memories import copies
from memoryhub.memories.editing import delete_memory
from memoryhub.memories.models import Memory
from memoryhub.memories.orphans import facts_only_from
from memoryhub.privacy import losses
from memoryhub.quality import keeping

ROWS_PER_STEP = 200


@transaction.atomic
def delete_message(actor: Actor, message: Message) -> None:
    actor.require(Permission.WRITE, message.session.user)
    session = sessions.lock(message.session)
    current = sessions.message_in(session, message.pk)
    facts = facts_only_from([current]).count()
    with keeping.deleting_messages(session):
        change_messages(session, [current], Remove())
    audit.record(
        actor, "message.delete", message.public_id, user=session.user, memories=facts
    )


class SessionRemoval:
    """Removes a session in short steps, so that a long one doesn't hold up chat.

    Most take a single step. A message that arrives between two steps stays, and keeps
    its session.
    """

    def __init__(self, session: Session, change: Remove) -> None:
        self.session, self.change = session, change
        self._last_seq = 0
        self._forks: list[Session] = []
        self._copied_to: dict[int, Session] = {}

    def run(self, may_begin: Callable[[LockedSession], bool]) -> bool:
        """Removes the session, unless `may_begin` says no under its lock."""
        with pacing.step():
            session = sessions.lock(self.session)
            if not may_begin(session):
                return False
            keeping.before_deleting(session)
            self._last_seq = session.last_seq
            self._forks = [fork.session for fork in losses.forks_of([session.pk])]
            is_done = self._step(session)
        while not is_done:
            with pacing.step():
                is_done = self._step(sessions.lock(self.session))
        self._remove_copies()
        return True

    def _step(self, session: LockedSession) -> bool:
        """Removes a bounded part, and says whether that was the last."""
        # The prompts first, or each would be scrubbed of every message in turn.
        earlier = session.contexts.exclude(question_seq__gt=self._last_seq)
        context_pks = list(earlier.values_list("pk", flat=True)[:ROWS_PER_STEP])
        Context.objects.filter(pk__in=context_pks).only("pk").delete()
        if len(context_pks) == ROWS_PER_STEP:
            return False

        counted = session.messages.filter(seq__lte=self._last_seq)
        messages = list(counted.order_by("seq")[:ROWS_PER_STEP])
        for found in copies.of_messages(session.user_id, messages):
            self._copied_to[found[0].session_id] = found[0].session
        change_messages(session, messages, self.change)
        if counted.exists():
            return False

        if session.last_seq == self._last_seq:
            history.discard_stored(session)
            Session.objects.filter(pk=session.pk).delete()
        return True

    def _remove_copies(self) -> None:
        """A handed-over reply goes with its conversation, as does a copy left empty."""
        for fork in self._forks:
            with suppress(NotFound):
                SessionRemoval(fork, self.change).run(lambda _: True)
        for copy in self._copied_to.values():
            with suppress(NotFound):
                removal = SessionRemoval(copy, self.change)
                removal.run(lambda locked: locked.message_count == 0)


def delete_session(
    actor: Actor,
    session: Session,
    *,
    only_if: Callable[[], bool] = lambda: True,
) -> bool:
    """Says whether it was deleted. `only_if` is asked under the session's lock."""
    actor.require(Permission.WRITE, session.user)

    def begin(locked: LockedSession) -> bool:
        if not only_if():
            return False
        # With the first step, so that a deletion that is cut off is on record too.
        audit.record(
            actor,
            "session.delete",
            f"session:{locked.pk}",
            user=locked.user,
            messages=locked.message_count,
            memories=facts_only_from(locked.messages.all()).count(),
        )
        return True

    return SessionRemoval(session, Remove()).run(begin)


def delete_all(
    actor: Actor,
    rows: QuerySet[Session] | QuerySet[Memory],
) -> int:
    """Deletes what matches now, one row at a time, and returns how many went."""
    newest = rows.order_by("-pk").values_list("pk", flat=True).first() or 0
    deleted = 0
    for row in in_order(rows.filter(pk__lte=newest).select_related("user", "project")):
        with suppress(NotFound):
            if isinstance(row, Session):
                delete_session(actor, row)
            else:
                with pacing.step():
                    delete_memory(actor, row)
            deleted += 1
    return deleted
