"""The copy of a session's window that a history backend holds.

Each message in it carries a stamp, by which a copy that is behind is recognised.
"""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models import Session
from memoryhub.conversations.window import Turn
from memoryhub.core.health import tolerate
from memoryhub.stores import removals
from memoryhub.stores.backends import NamedBackend, choose_backend, history_key

# The key under which each stored message keeps its seq and its stamp.
MARK = "memoryhub"
# Raise this when what a window holds changes, so that older copies are built again.
RULES = 2
FROM_TRANSCRIPT = "History comes from the transcript, so nothing is lost."


@dataclass(frozen=True)
class Reading:
    # Empty if the copy is missing, behind or unreadable.
    turns: list[Turn]
    backend_failed: bool = False


def key_of(session: Session) -> str:
    return history_key(session.project.name, session.external_id)


def backend_for(session: Session, version: AgentVersion) -> NamedBackend:
    return choose_backend(session.chosen_backend, version.backend)


def read(session: Session, version: AgentVersion) -> Reading:
    backend = backend_for(session, version)
    with tolerate(_part_name(backend), FROM_TRANSCRIPT) as attempt:
        entry = backend.get(key_of(session))
    if attempt.failed:
        return Reading([], backend_failed=True)
    try:
        return Reading(_decode(entry, _stamp(session, version)))
    except (KeyError, TypeError):
        # A backend may be anyone's class, and hold anything.
        return Reading([])


def write(session: Session, version: AgentVersion, turns: list[Turn]) -> bool:
    """Replaces the backend's copy. Returns False if the backend failed."""
    backend = backend_for(session, version)
    key = key_of(session)
    entry = _encode(turns, _stamp(session, version))
    with tolerate(_part_name(backend), FROM_TRANSCRIPT) as attempt:
        backend.set(key, entry)
        if session.history_expires_at:
            time_left = session.history_expires_at - timezone.now()
            backend.expire(key, int(time_left.total_seconds()) + 1)
    return not attempt.failed


def _part_name(backend: NamedBackend) -> str:
    return removals.part_name("history", backend.name)


def _stamp(session: Session, version: AgentVersion) -> str:
    limits = f"{version.window}:{version.max_tokens or ''}"
    return f"{session.history_version}:{limits}:{RULES}"


def _encode(turns: list[Turn], stamp: str) -> list[dict[str, Any]]:
    entry = []
    for turn in turns:
        mark = {"seq": turn.seq, "pinned": turn.pinned, "version": stamp}
        entry.append({**turn.message, MARK: mark})
    return entry


def _decode(entry: Any, stamp: str) -> list[Turn]:
    turns = []
    for stored in entry or []:
        mark = stored[MARK]
        if mark["version"] != stamp:
            return []
        message = {key: value for key, value in stored.items() if key != MARK}
        turns.append(Turn(mark["seq"], message, mark["pinned"]))
    return turns
