"""Tells which of the messages that a client sent are new.

Many clients resend the whole conversation with each turn, perhaps with an edit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from memoryhub.accounts.actors import Actor
from memoryhub.changes.kinds import Replace
from memoryhub.changes.messages import change_messages
from memoryhub.chat.alignment import Stored, align, has_answer, run_length
from memoryhub.conversations.models import (
    INSTRUCTION_ROLES,
    ErasedMark,
    Message,
    Session,
)
from memoryhub.conversations.sessions import ERASED, LockedSession, sessions_for
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Gone

# How many stored messages, and how many sessions, a resend is compared with.
LOOK_BACK = 3000
RECENT_SESSIONS = 200
FINGERPRINT_LENGTH = 32


@dataclass(frozen=True)
class Reconciled:
    # The drafts to append.
    new: list[Message]
    # The seq of the last message that was sent again, if any was.
    last_resent: int | None


def reconcile(session: LockedSession, drafts: Sequence[Message]) -> Reconciled:
    """Finds the new drafts, and retires the stored turns that an edit replaces."""
    instructions = list(takewhile(_is_instruction, drafts))
    rest = list(drafts[len(instructions) :])
    said = _without_instructions(rest)

    stored = []
    if session.last_seq:
        # With no answer among them, the messages can only repeat the very last ones.
        look_back = LOOK_BACK if has_answer(said) else len(said) + 1
        stored = _as_client_saw_it(session, look_back)
    overlap = align(stored, said)

    last_resent = None
    if overlap.length:
        last_resent = stored[overlap.end - 1].seq
        if overlap.end < len(stored):
            _replace_after(session, last_resent)
        first_new = rest.index(said[overlap.length - 1]) + 1
        rest = rest[first_new:]

    if session.user and has_answer(rest):
        _refuse_erased_exchanges(session.project_id, session.user.external_id, rest)
        _repeat_redactions(session, rest)
    return Reconciled(_new_instructions(session, instructions) + rest, last_resent)


def continued_session(
    actor: Actor, user_id: str | None, drafts: Sequence[Message]
) -> str | None:
    """The id of the user's session that these messages go on with, if there is one.

    This serves clients that name no session.
    """
    said = _without_instructions(drafts)
    if user_id is None or not said:
        return None
    best = None
    best_fit = (0, False)
    for session in _sessions_that_may_hold(actor, user_id, said[0]):
        stored = _as_client_saw_it(session, LOOK_BACK)
        overlap = align(stored, said)
        is_retry = overlap.length == len(stored) == len(said)
        # A shared greeting is not a shared conversation: an answer must match too.
        if not is_retry and not has_answer(said[: overlap.length]):
            continue
        fit = (overlap.length, overlap.end == len(stored))
        if fit > best_fit:
            best = session.external_id
            best_fit = fit
    return best


def exchange_marks(
    project_pk: int, user_id: str, turns: Iterable[tuple[str, str]]
) -> list[str]:
    """A digest of each question with its answer, and each answer with what follows.

    They identify an erased conversation that comes back under a new id. `turns` are
    the roles and fingerprints of its messages.
    """
    spoken = [
        (role, fingerprints[:FINGERPRINT_LENGTH])
        for role, fingerprints in turns
        if role in ("user", "assistant")
    ]
    marks = []
    for (role, fingerprint), (next_role, next_fingerprint) in pairwise(spoken):
        if role != next_role:
            exchange = f"{project_pk}:{user_id}:{fingerprint}:{next_fingerprint}"
            marks.append(keyed_digest("erased-exchange", exchange))
    return marks


def _is_instruction(draft: Message) -> bool:
    return draft.role in INSTRUCTION_ROLES


def _without_instructions(drafts: Sequence[Message]) -> list[Message]:
    return [draft for draft in drafts if not _is_instruction(draft)]


def _as_client_saw_it(session: Session, most: int) -> list[Stored]:
    """The transcript's end, with what staff have deleted and without memory tools."""
    live = session.messages.filter(replaced=False).exclude(role__in=INSTRUCTION_ROLES)
    seen = live.exclude(origin=Message.Origin.MEMORY_TOOL).order_by("-seq")
    rows = seen.values_list("seq", "role", "fingerprints")[:most]
    turns = [Stored(*row) for row in [*rows, *session.deleted_turns]]
    turns.sort(key=lambda turn: turn.seq)
    return turns[-most:]


def _sessions_that_may_hold(
    actor: Actor, user_id: str, draft: Message
) -> list[Session]:
    """The user's recent sessions that hold this message, or may once have."""
    newest_first = sessions_for(actor, user_id).order_by("-last_message_at", "-id")
    recent = list(newest_first[:RECENT_SESSIONS])
    copies = Message.objects.filter(
        session__in=recent, fingerprints__contains=draft.first_fingerprint
    )
    holding = set(copies.values_list("session", flat=True))
    return [
        session for session in recent if session.pk in holding or session.deleted_turns
    ]


def _refuse_erased_exchanges(
    project_pk: int, user_id: str, new: Sequence[Message]
) -> None:
    turns = [(draft.role, draft.fingerprints) for draft in new]
    marks = exchange_marks(project_pk, user_id, turns)
    if ErasedMark.objects.filter(digest__in=marks).exists():
        raise Gone(ERASED, field="messages")


def _repeat_redactions(session: Session, new: Sequence[Message]) -> None:
    """Gives resent copies the text that staff left. The last draft is no copy."""
    for redacted in Message.objects.filter(session__user=session.user, redacted=True):
        for draft in new[:-1]:
            if draft.first_fingerprint in redacted.fingerprints:
                draft.body = redacted.body
                draft.fingerprints = redacted.fingerprints
                draft.redacted = True


def _replace_after(session: LockedSession, seq: int) -> None:
    later = session.messages.filter(seq__gt=seq, replaced=False, pinned=False)
    change_messages(session, list(later), Replace())
    session.deleted_turns = [
        turn for turn in session.deleted_turns if Stored(*turn).seq <= seq
    ]
    session.save(update_fields=["deleted_turns"])


def _new_instructions(session: LockedSession, sent: list[Message]) -> list[Message]:
    """The caller's system prompt, if it has changed. It then replaces the last one."""
    if not sent:
        return []
    pinned = session.messages.filter(pinned=True, seq__gte=session.history_start)
    rows = pinned.order_by("seq").values_list("seq", "role", "fingerprints")
    current = [Stored(*row) for row in rows]
    if len(current) == len(sent) == run_length(current, sent):
        return []
    pinned.update(pinned=False, replaced=True)
    for draft in sent:
        draft.pinned = True
    return sent
