"""A session's history: the window of its transcript that an agent sees, and a summary.

The transcript is the record. A backend holds a copy of the window, which is rebuilt
whenever it is missing or behind.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions, stored_window
from memoryhub.conversations.image_room import with_fitting_images
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.conversations.summary import running_summary
from memoryhub.conversations.window import Turn, trim, turn_tokens, usable
from memoryhub.core.errors import Gone, NotFound
from memoryhub.core.ids import new_epoch
from memoryhub.core.querying.prepared import Prepared
from memoryhub.stores import removals
from memoryhub.stores.backends import history_key
from memoryhub.stores.presence import process_token

# Reported in place of a backend that failed.
TRANSCRIPT = "transcript"
# How many messages back a window is looked for.
LONGEST_TAIL = 20_000
EXPIRIES_PER_SWEEP = 1000
# The fields of a session that this module changes.
STATE = (
    "backend",
    "chosen_backend",
    "history_start",
    "history_version",
    "history_holder",
    "history_expires_at",
    "summary",
    "summary_seq",
)


@dataclass(frozen=True)
class History:
    turns: list[Turn]
    summary: str
    # Where the turns came from: a backend's name, or TRANSCRIPT.
    backend: str
    # For a caller who sent its own history: all that the turns were chosen from, and
    # whether they hold all that the summary covers.
    offered: list[Turn] = field(default_factory=list)
    summary_is_spare: bool = False


# Reading


def read(
    session: Session,
    version: AgentVersion,
    *,
    max_messages: int | None = None,
    max_tokens: int | None = None,
    include_system: bool = True,
) -> History:
    """The session's history. Limits given here replace the agent's.

    Unlike the agent's, this `max_tokens` counts pinned instructions too.
    """
    if _needs_settling(session, version):
        with transaction.atomic():
            settle(sessions.lock(session), version)
            session.save(update_fields=STATE)

    if max_messages is None and max_tokens is None:
        turns, source = _from_backend(session, version)
    else:
        source = session.backend
        turns = from_transcript(
            session, max_messages or version.window, max_tokens or version.max_tokens
        )

    if not include_system:
        turns = [turn for turn in turns if turn.role not in INSTRUCTION_ROLES]
    elif max_tokens is not None:
        turns = _make_room_for_instructions(turns, max_tokens)
    return with_summary(session, version, turns, source)


def with_summary(
    session: Session, version: AgentVersion, turns: list[Turn], source: str
) -> History:
    """Makes a history of a window, by adding the summary of what came before it."""
    summary = ""
    if version.summarize:
        summary = running_summary(session, version, turns)
    return History(turns, summary, source)


def _from_backend(session: Session, version: AgentVersion) -> tuple[list[Turn], str]:
    """The agent's window and where it came from. Repairs the backend's copy."""
    backend_name = stored_window.backend_for(session, version).name
    stored = stored_window.read(session, version)
    if stored.turns:
        return stored.turns, backend_name
    turns = _agents_window(session, version)
    if stored.backend_failed:
        return turns, TRANSCRIPT
    if turns and not _write_without_lock(session, version, turns):
        return turns, TRANSCRIPT
    return turns, backend_name


def _make_room_for_instructions(turns: list[Turn], max_tokens: int) -> list[Turn]:
    """Drops old turns until the instructions fit, or else drops the instructions."""
    room = max_tokens - turn_tokens(turn for turn in turns if turn.pinned)
    fitted = trim(turns, len(turns), max(room, 1))
    if turn_tokens(fitted) <= max_tokens:
        return fitted
    return [turn for turn in turns if not turn.pinned]


def _between(session_pk: int, first: int, last: int) -> QuerySet[Message, Any]:
    live = Message.objects.filter(
        session=session_pk, seq__gte=first, seq__lte=last, replaced=False
    )
    return live.order_by("seq").values_list("seq", "role", "body", "pinned")


_live_between = Prepared(_between)
_pinned_between = Prepared(lambda *bounds: _between(*bounds).filter(pinned=True))


def _as_turns(rows: list[Any]) -> list[Turn]:
    return [
        Turn(seq, {"role": role, **body}, pinned) for seq, role, body, pinned in rows
    ]


def _fills_window(tail: list[Turn], max_messages: int) -> bool:
    turns = [turn for turn in usable(tail) if not turn.pinned]
    has_question = any(turn.role == "user" for turn in turns)
    # With none to spare, the end of a tool loop could be taken for the whole.
    return len(turns) > max_messages and has_question


def from_transcript(
    session: Session, max_messages: int, max_tokens: int | None
) -> list[Turn]:
    """Builds a window from the transcript's end, reading further back if it must."""
    size = max_messages + 2
    while True:
        first = max(session.history_start, session.last_seq - size + 1)
        tail = _as_turns(_live_between(session.pk, first, session.last_seq))
        if max_tokens:
            tail = with_fitting_images(tail, max_tokens)
        if first == session.history_start:
            return trim(tail, max_messages, max_tokens)
        if size >= LONGEST_TAIL or _fills_window(tail, max_messages):
            break
        size *= 4
    pinned = _as_turns(_pinned_between(session.pk, session.history_start, first - 1))
    return trim(pinned + tail, max_messages, max_tokens)


def _agents_window(session: Session, version: AgentVersion) -> list[Turn]:
    return from_transcript(session, version.window, version.max_tokens)


# Keeping the backend in step


def advance(session: LockedSession, version: AgentVersion) -> None:
    """Marks the session as active and its window as behind. The caller saves STATE."""
    session.history_version = new_epoch()
    session.history_expires_at = None
    if version.history_ttl:
        lifetime = timedelta(seconds=version.history_ttl)
        session.history_expires_at = timezone.now() + lifetime


def update_backend(session: LockedSession, version: AgentVersion) -> list[Turn] | None:
    """Copies the window to the backend, and returns it if that is done already.

    Only the database takes part in the transaction. Any other backend is written to
    after the commit.
    """
    if session.backend != "database":
        transaction.on_commit(partial(_update_after_commit, session, version))
        return None
    turns = _agents_window(session, version)
    if turns and stored_window.write(session, version, turns):
        return turns
    return None


def _update_after_commit(session: Session, version: AgentVersion) -> None:
    turns = _agents_window(session, version)
    if turns:
        _write_without_lock(session, version, turns)


def _write_without_lock(
    session: Session, version: AgentVersion, turns: list[Turn]
) -> bool:
    """Copies the window to the backend. Returns False if the backend failed."""
    if not stored_window.write(session, version, turns):
        return False
    # A deletion or redaction since the window was read would have missed this copy.
    unchanged = Session.objects.filter(
        pk=session.pk, history_version=session.history_version
    )
    if not unchanged.exists():
        discard_stored(session)
    return True


def discard_stored(session: Session) -> None:
    """Schedules the removal of the backend's copy."""
    if session.backend:
        removals.schedule(
            removals.Kind.HISTORY,
            session.backend,
            stored_window.key_of(session),
            session.user_id,
            holder=session.history_holder,
        )


def discard_all_stored(of_sessions: QuerySet[Session]) -> None:
    """As `discard_stored`, for many. The caller must drain what this schedules."""
    stored = of_sessions.exclude(backend="").values_list(
        "backend", "project__name", "external_id", "user", "history_holder"
    )
    removals.discard_histories(
        [
            removals.History(backend, history_key(project, session_id), user_pk, holder)
            for backend, project, session_id, user_pk, holder in stored
        ]
    )


def invalidate(session: LockedSession) -> None:
    """Drops the stored window and the summary, after a change to the session's past."""
    discard_stored(session)
    session.history_version = new_epoch()
    session.summary = ""
    session.summary_seq = 0
    session.save(update_fields=STATE)


# Ending a history


def _has_expired(session: Session) -> bool:
    expires_at = session.history_expires_at
    return expires_at is not None and expires_at <= timezone.now()


def _has_lapsed(session: Session) -> bool:
    """Whether the history was idle for too long, or lived in another process."""
    is_held_elsewhere = session.history_holder not in ("", process_token())
    return _has_expired(session) or is_held_elsewhere


def _needs_settling(session: Session, version: AgentVersion) -> bool:
    backend = stored_window.backend_for(session, version)
    lacks_holder = backend.volatile and not session.history_holder
    return _has_lapsed(session) or backend.name != session.backend or lacks_holder


def settle(session: LockedSession, version: AgentVersion) -> None:
    """Ends a lapsed history, and adopts the right backend. The caller saves STATE."""
    if _has_lapsed(session):
        _restart(session)
    backend = stored_window.backend_for(session, version)
    if backend.name != session.backend:
        discard_stored(session)
    session.backend = backend.name
    session.history_holder = process_token() if backend.volatile else ""


def _restart(session: LockedSession) -> None:
    invalidate(session)
    session.history_start = session.last_seq + 1
    session.history_holder = ""
    session.history_expires_at = None
    session.save(update_fields=STATE)


@transaction.atomic
def clear(actor: Actor, session: Session) -> None:
    """Empties the history, so that the agent starts afresh. The transcript stays."""
    actor.require(Permission.WRITE, session.user)
    _restart(sessions.lock(session))
    audit.record(actor, "history.clear", f"session:{session.pk}", user=session.user)


def expire_idle() -> None:
    """Empties the histories that have been idle for longer than their agent allows."""
    idle = Session.objects.filter(history_expires_at__lte=timezone.now())
    for session in idle.select_related("project")[:EXPIRIES_PER_SWEEP]:
        with suppress(Gone, NotFound), transaction.atomic():
            locked = sessions.lock(session)
            if _has_expired(locked):
                _restart(locked)
