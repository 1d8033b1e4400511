"""Keeps a session's pinned instructions in step with those that its client sends."""

from django.db.models import QuerySet

from memoryhub.chat.alignment import Known, are_alike
from memoryhub.conversations.models import Message
from memoryhub.conversations.sessions import LockedSession

# The metadata of instructions that hold only for the turns that bring them.
FOR_ONE_TURN = {"for_one_turn": True}


def changed(session: LockedSession, sent: list[Message]) -> list[Message]:
    """The caller's system prompt, if it has changed. It then replaces the last one."""
    if not sent:
        return []
    return _in_place_of(_pinned(session), sent)


def renewed(session: LockedSession, sent: list[Message]) -> list[Message]:
    """Like `changed`, but instructions for one turn also end by being left out."""
    passing = [draft for draft in sent if draft.metadata == FOR_ONE_TURN]
    lasting = [draft for draft in sent if draft.metadata != FOR_ONE_TURN]
    pinned = _pinned(session)
    new = _in_place_of(pinned.filter(metadata=FOR_ONE_TURN), passing)
    if lasting:
        new = new + _in_place_of(pinned.exclude(metadata=FOR_ONE_TURN), lasting)
    return new


def _pinned(session: LockedSession) -> QuerySet[Message]:
    return session.messages.filter(pinned=True, seq__gte=session.history_start)


def _in_place_of(pinned: QuerySet[Message], sent: list[Message]) -> list[Message]:
    rows = pinned.order_by("seq").values_list("seq", "role", "fingerprints")
    current = [Known.of_row(*row) for row in rows]
    if are_alike(current, [Known.of_draft(draft) for draft in sent]):
        return []
    pinned.update(pinned=False, replaced=True)
    for draft in sent:
        draft.pinned = True
    return sent
