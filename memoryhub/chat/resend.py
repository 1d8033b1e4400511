"""Tells which of the messages that a client sent are new. Many clients resend the whole conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from memoryhub.accounts.actors import Actor
from memoryhub.changes.kinds import Replace
from memoryhub.changes.messages import change_messages
from memoryhub.conversations.models import (
    INSTRUCTION_ROLES,
    ErasedMark,
    Message,
    Session,
)
from memoryhub.conversations.sessions import ERASED, LockedSession, sessions_for
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Gone

LOOK_BACK = 3000
RECENT_SESSIONS = 200


@dataclass(frozen=True)
class Stored:
    seq: int
    role: str
    fingerprints: str

    def is_(self, draft: Message) -> bool:
        return any(form in self.fingerprints for form in draft.fingerprints.split())


def _spoken(session: Session, most: int) -> list[Stored]:
    """The transcript as the client saw it: with what staff have since deleted, without memory tools."""
    live = session.messages.filter(replaced=False).exclude(role__in=INSTRUCTION_ROLES)
    rows = (
        live.exclude(origin=Message.Origin.MEMORY_TOOL)
        .order_by("-seq")
        .values_list("seq", "role", "fingerprints")
    )
    return sorted(
        (Stored(*row) for row in [*rows[:most], *session.deleted_turns]),
        key=lambda turn: turn.seq,
    )[-most:]


def _run_length(stored: Sequence[Stored], said: Sequence[Message]) -> int:
    return sum(
        1
        for _ in takewhile(
            lambda pair: pair[0].is_(pair[1]), zip(stored, said, strict=False)
        )
    )


def align(stored: Sequence[Stored], said: Sequence[Message]) -> tuple[int, int]:
    """How many leading messages are stored already, and where in `stored` they end."""
    candidates = []
    for start in (
        start for start, turn in enumerate(stored) if said and turn.is_(said[0])
    ):
        length = _run_length(stored[start:], said)
        reaches_end = start + length == len(stored)
        # One more than the run, so that an edited first reply still counts as a resend.
        answered = any(
            draft.role == "assistant" for draft in said[: length + (start == 0)]
        )
        # A lone "OK" from the middle is too little to say that everything after it was replaced.
        if (answered and (reaches_end or start == 0 or length > 1)) or (
            reaches_end and stored[-1].role != "assistant"
        ):
            candidates.append((length, reaches_end, start))
    length, _, start = max(candidates, default=(0, True, len(stored)))
    return length, start + length


def continued_session(
    actor: Actor, user_id: str | None, drafts: Sequence[Message]
) -> str | None:
    """For a client that names no session: the user's conversation that these messages go on with."""
    said = [draft for draft in drafts if draft.role not in INSTRUCTION_ROLES]
    if user_id is None or not said:
        return None
    recent = list(
        sessions_for(actor, user_id).order_by("-last_message_at", "-id")[
            :RECENT_SESSIONS
        ]
    )
    opens_alike = Message.objects.filter(
        session__in=recent, fingerprints__contains=said[0].fingerprints[:32]
    )
    holding = set(opens_alike.values_list("session", flat=True))
    best, best_fit = None, (0, False)
    for session in (
        session for session in recent if session.pk in holding or session.deleted_turns
    ):
        stored = _spoken(session, LOOK_BACK)
        length, end = align(stored, said)
        # A shared greeting is not a shared conversation: either an answer matches, or this is a retry.
        is_retry = length == len(stored) == len(said)
        if (is_retry or any(draft.role == "assistant" for draft in said[:length])) and (
            length,
            end == len(stored),
        ) > best_fit:
            best, best_fit = session.external_id, (length, end == len(stored))
    return best


def exchange_marks(
    project_pk: int, user_id: str, turns: Iterable[tuple[str, str]]
) -> list[str]:
    """Digests of each question with its answer, by which an erased conversation is known under a new id."""
    spoken = (
        (role, fingerprints[:32])
        for role, fingerprints in turns
        if role in ("user", "assistant")
    )
    return [
        keyed_digest(
            "erased-exchange", f"{project_pk}:{user_id}:{first[1]}:{second[1]}"
        )
        for first, second in pairwise(spoken)
        if first[0] != second[0]
    ]


def _keep_removed_text_out(session: Session, new: Sequence[Message]) -> None:
    if session.user is None or not any(draft.role == "assistant" for draft in new):
        return
    turns = [(draft.role, draft.fingerprints) for draft in new]
    if ErasedMark.objects.filter(
        digest__in=exchange_marks(session.project_id, session.user.external_id, turns)
    ).exists():
        raise Gone(ERASED, field="messages")
    for earlier in Message.objects.filter(session__user=session.user, redacted=True):
        for draft in new[:-1]:
            if draft.fingerprints[:32] in earlier.fingerprints:
                draft.body, draft.fingerprints, draft.redacted = (
                    earlier.body,
                    earlier.fingerprints,
                    True,
                )


def _replace_from(session: LockedSession, seq: int) -> None:
    later = session.messages.filter(seq__gt=seq, replaced=False, pinned=False)
    change_messages(session, list(later), Replace())
    session.deleted_turns = [turn for turn in session.deleted_turns if turn[0] <= seq]
    session.save(update_fields=["deleted_turns"])


def _new_instructions(session: LockedSession, sent: list[Message]) -> list[Message]:
    """A caller's system prompt is stored when it changes, and then takes the place of the last one."""
    if not sent:
        return []
    pinned = session.messages.filter(pinned=True, seq__gte=session.history_start)
    current = [
        Stored(*row)
        for row in pinned.order_by("seq").values_list("seq", "role", "fingerprints")
    ]
    if len(current) == len(sent) == _run_length(current, sent):
        return []
    pinned.update(pinned=False, replaced=True)
    for draft in sent:
        draft.pinned = True
    return sent


def reconcile(
    session: LockedSession, drafts: Sequence[Message]
) -> tuple[list[Message], int | None]:
    """Returns the drafts to append, and the seq of the last that was stored before."""
    opening = list(takewhile(lambda draft: draft.role in INSTRUCTION_ROLES, drafts))
    rest = list(drafts[len(opening) :])
    said = [draft for draft in rest if draft.role not in INSTRUCTION_ROLES]
    is_resend = any(draft.role == "assistant" for draft in said)
    stored = (
        _spoken(session, LOOK_BACK if is_resend else len(said) + 1)
        if session.last_seq
        else []
    )
    length, end = align(stored, said)
    if end < len(stored):
        _replace_from(session, stored[end - 1].seq)
    if length:
        rest = rest[
            next(index for index, draft in enumerate(rest) if draft is said[length - 1])
            + 1 :
        ]
    _keep_removed_text_out(session, rest)
    return _new_instructions(session, opening) + rest, stored[
        end - 1
    ].seq if length else None
