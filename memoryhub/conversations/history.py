"""An agent's history: read from its backend, and rebuilt from the transcript when missing or behind."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.conversations.summary import running_summary
from memoryhub.conversations.window import Turn, exchanges, trim
from memoryhub.core.errors import Gone, NotFound
from memoryhub.core.health import tolerate
from memoryhub.core.ids import new_epoch
from memoryhub.core.prepared import Prepared
from memoryhub.core.warnings import collecting, warn
from memoryhub.stores import removals
from memoryhub.stores.backends import NamedBackend, choose_backend, history_key
from memoryhub.stores.presence import process_token
from memoryhub.text.tokens import total_tokens

MARK = "memoryhub"
FROM_TRANSCRIPT = "History comes from the transcript, so nothing is lost."
# Reported in place of a backend that failed.
TRANSCRIPT = "transcript"
LONGEST_TAIL = 20_000
STATE = (
    *("backend", "chosen_backend", "history_start", "history_version"),
    *("history_holder", "history_expires_at", "summary", "summary_seq"),
)


@dataclass(frozen=True)
class History:
    turns: list[Turn]
    summary: str
    backend: str


def key_of(session: Session) -> str:
    return history_key(session.project.name, session.external_id)


def _backend(session: Session, version: AgentVersion) -> NamedBackend:
    return choose_backend(session.chosen_backend, version.backend)


def _stamp(session: Session, version: AgentVersion) -> str:
    return f"{session.history_version}:{version.window}:{version.max_tokens or ''}"


def _has_lapsed(session: Session) -> bool:
    expired = (
        session.history_expires_at is not None
        and session.history_expires_at <= timezone.now()
    )
    return expired or session.history_holder not in ("", process_token())


def discard_stored(session: Session) -> None:
    if session.backend:
        removals.schedule(
            removals.Kind.HISTORY,
            session.backend,
            key_of(session),
            session.user_id,
            holder=session.history_holder,
        )


def invalidate(session: LockedSession) -> None:
    """Drops the stored window and the summary, after a change to the session's past."""
    discard_stored(session)
    session.history_version = new_epoch()
    session.summary, session.summary_seq = "", 0
    session.save(update_fields=STATE)


def _restart(session: LockedSession) -> None:
    invalidate(session)
    session.history_start = session.last_seq + 1
    session.history_holder, session.history_expires_at = "", None
    session.save(update_fields=STATE)


def settle(session: LockedSession, version: AgentVersion) -> None:
    """Applies idleness, a restart or a change of backend. The caller saves STATE."""
    if _has_lapsed(session):
        _restart(session)
    backend = _backend(session, version)
    if backend.name != session.backend:
        discard_stored(session)
    session.backend = backend.name
    session.history_holder = process_token() if backend.volatile else ""


def advance(session: LockedSession, version: AgentVersion) -> None:
    """Marks the session as active and its window as behind. The caller saves STATE."""
    session.history_version = new_epoch()
    ttl = version.history_ttl
    session.history_expires_at = (
        timezone.now() + timedelta(seconds=ttl) if ttl else None
    )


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


def follow(session: LockedSession, version: AgentVersion) -> None:
    """Brings the backend up to date: in this transaction, if it can take part."""
    if session.backend == "database":
        store(session, version, is_locked=True)
    else:
        transaction.on_commit(partial(store, session, version))


def from_transcript(
    session: Session, max_messages: int, max_tokens: int | None
) -> list[Turn]:
    size = max_messages + 2
    while True:
        first = max(session.history_start, session.last_seq - size + 1)
        tail = _as_turns(_live_between(session.pk, first, session.last_seq))
        if first == session.history_start:
            return trim(tail, max_messages, max_tokens)
        usable = sum(len(group) for group in exchanges(tail) if not group[0].pinned)
        if size >= LONGEST_TAIL or (
            usable >= max_messages and any(turn.role == "user" for turn in tail)
        ):
            break
        size *= 4
    pinned = _as_turns(_pinned_between(session.pk, session.history_start, first - 1))
    return trim(pinned + tail, max_messages, max_tokens)


def store(
    session: Session,
    version: AgentVersion,
    *,
    is_locked: bool = False,
) -> list[Turn]:
    """Writes the current window to the backend."""
    turns = from_transcript(session, version.window, version.max_tokens)
    if not turns:
        return turns
    backend, key, stamp = (
        _backend(session, version),
        key_of(session),
        _stamp(session, version),
    )
    entry = [
        {
            **turn.message,
            MARK: {"seq": turn.seq, "pinned": turn.pinned, "version": stamp},
        }
        for turn in turns
    ]
    with tolerate(
        removals.part_name("history", backend.name), FROM_TRANSCRIPT
    ) as attempt:
        backend.set(key, entry)
        if session.history_expires_at:
            backend.expire(
                key,
                int((session.history_expires_at - timezone.now()).total_seconds()) + 1,
            )
    # A deletion or redaction may have slipped in since the window was read, and missed this copy.
    if (
        not (is_locked or attempt.failed)
        and not Session.objects.filter(
            pk=session.pk, history_version=session.history_version
        ).exists()
    ):
        discard_stored(session)
    return turns


def _decode(entry: Any, stamp: str) -> list[Turn] | None:
    try:
        if entry and all(message[MARK]["version"] == stamp for message in entry):
            return [
                Turn(
                    item[MARK]["seq"],
                    {k: v for k, v in item.items() if k != MARK},
                    item[MARK]["pinned"],
                )
                for item in entry
            ]
    except (KeyError, TypeError):
        pass
    return None


def _stored_window(session: Session, version: AgentVersion) -> tuple[list[Turn], str]:
    """The window, and the name of the backend that holds it."""
    backend = _backend(session, version)
    with tolerate(
        removals.part_name("history", backend.name), FROM_TRANSCRIPT
    ) as attempt:
        entry = backend.get(key_of(session))
    if attempt.failed:
        return from_transcript(session, version.window, version.max_tokens), TRANSCRIPT
    if turns := _decode(entry, _stamp(session, version)):
        return turns, backend.name
    with collecting() as failures:
        turns = store(session, version)
    for failure in failures:
        warn(failure)
    return turns, TRANSCRIPT if failures else backend.name


def read(
    session: Session,
    version: AgentVersion,
    *,
    max_messages: int | None = None,
    max_tokens: int | None = None,
    include_system: bool = True,
) -> History:
    """The limits given here replace the agent's. This `max_tokens` bounds everything that is returned."""
    backend = _backend(session, version)
    if (
        _has_lapsed(session)
        or backend.name != session.backend
        or (backend.volatile and not session.history_holder)
    ):
        with transaction.atomic():
            settle(sessions.lock(session), version)
            session.save(update_fields=STATE)
    source = backend.name
    if max_messages is None and max_tokens is None:
        turns, source = _stored_window(session, version)
    else:
        turns = from_transcript(
            session, max_messages or version.window, max_tokens or version.max_tokens
        )
    if not include_system:
        turns = [turn for turn in turns if turn.role not in ("system", "developer")]
    elif max_tokens is not None:
        turns = _make_room_for_instructions(turns, max_tokens)
    summary = running_summary(session, version, turns) if version.summarize else ""
    return History(turns, summary, source)


def _make_room_for_instructions(turns: list[Turn], max_tokens: int) -> list[Turn]:
    room = max_tokens - total_tokens(turn.message for turn in turns if turn.pinned)
    fitted = trim(turns, len(turns), max(room, 1))
    if total_tokens(turn.message for turn in fitted) <= max_tokens:
        return fitted
    return [turn for turn in turns if not turn.pinned]


@transaction.atomic
def clear(actor: Actor, session: Session) -> None:
    """The agent starts afresh. The transcript stays."""
    actor.require(Permission.WRITE, session.user)
    _restart(sessions.lock(session))
    audit.record(actor, "history.clear", f"session:{session.pk}", user=session.user)


def expire_idle() -> None:
    for session in Session.objects.filter(
        history_expires_at__lte=timezone.now()
    ).select_related("project")[:1000]:
        with suppress(Gone, NotFound), transaction.atomic():
            locked = sessions.lock(session)
            expires_at = locked.history_expires_at
            if expires_at and expires_at <= timezone.now():
                _restart(locked)
