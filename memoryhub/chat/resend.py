"""Tells which of the messages that a client sent are new.

Many clients resend the whole conversation with each turn, perhaps with an edit.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from memoryhub.changes.kinds import Replace
from memoryhub.changes.messages import change_messages
from memoryhub.chat import erased, pinning
from memoryhub.chat.alignment import Alignment, Known, Overlap, has_answer
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import gist
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.sessions import ERASED, LockedSession
from memoryhub.core.errors import Gone

# How many stored messages a resend is compared with.
LOOK_BACK = 3000

Call = dict[str, Any]


@dataclass(frozen=True)
class Reconciled:
    # The drafts to append.
    new: list[Message]
    # The seq of the last message that was sent again, if any was.
    last_resent: int | None
    # The seqs of all those that were.
    resent: frozenset[int]


@dataclass(frozen=True)
class Comparison:
    """A session's transcript beside what a client sent, both without instructions."""

    session: Session
    stored: list[Known]
    said: list[Message]
    overlap: Overlap

    @property
    def keeps_all(self) -> bool:
        return self.overlap.end == len(self.stored)

    @property
    def unmatched(self) -> list[Known]:
        """The stored turns after the last one that was sent again."""
        return self.stored[self.overlap.end :]


def compare(
    session: Session, said: list[Message], *, is_whole: bool = False
) -> Comparison:
    stored = []
    if session.last_seq:
        # A lone message can only repeat the very last one.
        is_lone = len(said) < 2 and not is_whole
        stored = _as_client_saw_it(session, 2 if is_lone else LOOK_BACK)

    def encloses(at: int, sent: int) -> bool:
        asked = session.messages.filter(seq=stored[at].seq, role="user").first()
        if asked is None or said[sent].role != "user":
            return False
        return gist.words(said[sent]) in gist.words(asked)

    sent = [Known.of_draft(draft) for draft in said]
    overlap = Alignment(stored, sent, encloses, is_whole).overlap()
    return Comparison(session, stored, said, overlap)


def _compare_after(session: Session, said: list[Message], seq: int) -> Comparison:
    """Compares only what follows a message that the client has named."""
    stored = [turn for turn in _as_client_saw_it(session, LOOK_BACK) if turn.seq > seq]
    sent = [Known.of_draft(draft) for draft in said]
    overlap = Alignment(stored, sent, lambda at, sent: False).from_the_start()
    return Comparison(session, stored, said, overlap)


def reconcile(session: LockedSession, request: ChatRequest) -> Reconciled:
    """Finds the new drafts, and retires the stored turns that an edit replaces."""
    instructions = list(takewhile(_is_instruction, request.drafts))
    rest = request.drafts[len(instructions) :]
    said = without_instructions(rest)
    if request.follows is None:
        compared = compare(session, said, is_whole=request.is_whole)
    else:
        compared = _compare_after(session, said, request.follows)
    overlap = compared.overlap

    last_resent = None
    scattered: set[int] = set()
    if overlap.length:
        last_resent = compared.stored[overlap.end - 1].seq
        first_new = rest.index(compared.said[overlap.length - 1]) + 1
        resent, rest = rest[:first_new], rest[first_new:]
        went_on_elsewhere = any(turn.role == "user" for turn in compared.unmatched)
        if request.only_adds and went_on_elsewhere and without_instructions(rest):
            rest, scattered = _without_those_among(compared.unmatched, rest)
        elif not compared.keeps_all:
            _replace_after(session, last_resent)
        _answer_stored_calls(compared, rest)
        rest = _without_repeated_instructions(session, last_resent, resent, rest)
    elif not compared.keeps_all:
        _replace_after(session, compared.stored[overlap.end].seq - 1)

    if session.user and has_answer(rest):
        turns = [(draft.role, draft.fingerprints) for draft in rest]
        if erased.holds_any(session.user, turns):
            raise Gone(ERASED, field="messages")
        _repeat_redactions(session, rest)
    seqs = frozenset(
        compared.stored[at].seq for at, sent in overlap.pairs if sent < overlap.length
    )
    seqs |= scattered
    if request.follows is not None:
        seqs |= _seqs_up_to(session, request.follows)
    if request.renews_instructions:
        instructions = pinning.renewed(session, instructions)
    else:
        instructions = pinning.changed(session, instructions)
    return Reconciled(instructions + rest, last_resent, seqs)


def _without_those_among(
    stored: list[Known], drafts: list[Message]
) -> tuple[list[Message], set[int]]:
    """The new drafts, and the seqs of the others. The last draft is no copy.

    Two clients that speak at once leave their turns interleaved.
    """
    new = []
    seqs: set[int] = set()
    for draft in drafts[:-1]:
        known = Known.of_draft(draft)
        copies = (turn.seq for turn in stored if turn.matches(known))
        if seq := next((seq for seq in copies if seq not in seqs), None):
            seqs.add(seq)
        else:
            new.append(draft)
    return [*new, drafts[-1]], seqs


def _seqs_up_to(session: Session, seq: int) -> set[int]:
    """To name a message is as good as to send it again, with all that led to it."""
    before = session.messages.filter(seq__lte=seq, replaced=False, pinned=False)
    return set(before.order_by("-seq").values_list("seq", flat=True)[:LOOK_BACK])


def _is_instruction(draft: Message) -> bool:
    return draft.role in INSTRUCTION_ROLES


def without_instructions(drafts: Sequence[Message]) -> list[Message]:
    return [draft for draft in drafts if not _is_instruction(draft)]


def _as_client_saw_it(session: Session, most: int) -> list[Known]:
    """The transcript's end, with what staff have deleted and without memory tools."""
    live = session.messages.filter(replaced=False).exclude(role__in=INSTRUCTION_ROLES)
    seen = live.exclude(origin=Message.Origin.MEMORY_TOOL).order_by("-seq")
    # An item of the Agents SDK's that is no chat message has none.
    seen = seen.exclude(fingerprints="")
    rows = seen.values_list("seq", "role", "fingerprints")[:most]
    turns = [Known.of_row(*row) for row in [*rows, *session.deleted_turns]]
    turns.sort(key=lambda turn: turn.seq)
    return turns[-most:]


def _answer_stored_calls(compared: Comparison, new: list[Message]) -> None:
    """Gives new results the ids of their stored calls, which a client may rename."""
    results = list(takewhile(lambda draft: draft.role == "tool", new))
    calls = [
        pair for pair in compared.overlap.pairs if compared.said[pair[1]].tool_calls
    ]
    if not results or not calls:
        return
    at, sent = calls[-1]
    stored = compared.session.messages.filter(seq=compared.stored[at].seq).first()
    if stored is None:
        return
    renamed = _stored_ids(compared.said[sent].tool_calls, stored.tool_calls)
    for result in results:
        if stored_id := renamed.get(result.body.get("tool_call_id", "")):
            result.body["tool_call_id"] = stored_id


def _stored_ids(sent: list[Call], stored: list[Call]) -> dict[str, str]:
    """For each id that no stored call has, that of a stored call which is alike."""
    sent_ids = [call.get("id") for call in sent]
    stored_ids = [call.get("id") for call in stored]
    unclaimed = defaultdict(list)
    for call in stored:
        if isinstance(call.get("id"), str) and call["id"] not in sent_ids:
            unclaimed[gist.call_gist(call)].append(call["id"])
    renamed = {}
    for call in sent:
        alike = unclaimed[gist.call_gist(call)]
        if alike and call.get("id") not in stored_ids:
            renamed[str(call.get("id"))] = alike.pop(0)
    return renamed


def _repeat_redactions(session: Session, new: Sequence[Message]) -> None:
    """Gives resent copies the text that staff left. The last draft is no copy."""
    for redacted in Message.objects.filter(session__user=session.user, redacted=True):
        known = Known.of_draft(redacted)
        for draft in new[:-1]:
            if known.matches(Known.of_draft(draft)):
                draft.body = redacted.body
                draft.fingerprints = redacted.fingerprints
                draft.redacted = True


def _replace_after(session: LockedSession, seq: int) -> None:
    later = session.messages.filter(seq__gt=seq, replaced=False, pinned=False)
    change_messages(session, list(later), Replace())
    session.deleted_turns = [turn for turn in session.deleted_turns if turn[0] <= seq]
    session.save(update_fields=["deleted_turns"])


def _without_repeated_instructions(
    session: Session, last_resent: int, resent: list[Message], new: list[Message]
) -> list[Message]:
    """The new drafts, with each instruction from amid the conversation stored once."""
    amid = [draft for draft in resent if _is_instruction(draft)]
    following = list(takewhile(_is_instruction, new))
    if not amid and not following:
        return new
    stored = session.messages.filter(role__in=INSTRUCTION_ROLES, replaced=False)
    rows = stored.values_list("seq", "role", "fingerprints")
    known = [Known.of_row(*row) for row in rows]
    latest = [turn for turn in known if turn.seq > last_resent]
    return _unknown(amid, known) + _unknown(following, latest) + new[len(following) :]


def _unknown(drafts: list[Message], known: list[Known]) -> list[Message]:
    forms = {form for turn in known for form in turn.forms}
    return [draft for draft in drafts if forms.isdisjoint(draft.fingerprints.split())]
