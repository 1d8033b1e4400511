"""The window for a caller who sends its own history, and expects the model to see it.

The messages come from the transcript and not from the request, so that what staff have
redacted, edited or deleted stays so. A history that was cleared or has expired is no
obstacle: the caller has just sent these messages again.
"""

from dataclasses import dataclass, replace
from typing import Self

from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.history import History
from memoryhub.conversations.image_room import with_fitting_images
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.window import Turn, from_a_question, trim, usable
from memoryhub.conversations.wire.chat_form import calls_in, has_unsendable_parts
from memoryhub.conversations.wire.shaping import keeps_attachments
from memoryhub.core.warnings import warn

CUT = (
    "The model was not shown {cut} of the {sent} messages that were sent. They didn't "
    "fit the agent's window (max_messages, max_tokens, AGENT_MEMORY_WINDOW) or its "
    "token budget (context_tokens)."
)
UNPAIRED = (
    "A tool call with no result, or a result with no call, was left out of the prompt."
)
UNSENDABLE = (
    "A note stands in the prompt for a part of a message that is neither text nor an "
    "image."
)


@dataclass(frozen=True)
class Sent:
    """Where a request's messages are in its session's transcript."""

    # The seqs of those that were stored already, and of the first one that wasn't.
    resent: frozenset[int]
    first_new: int
    # The fingerprints of its system and developer messages.
    instructions: frozenset[str]

    @classmethod
    def of(cls, drafts: list[Message], resent: frozenset[int], first_new: int) -> Self:
        instructions = [draft for draft in drafts if draft.role in INSTRUCTION_ROLES]
        fingerprints = frozenset(draft.first_fingerprint for draft in instructions)
        return cls(resent, first_new, fingerprints)

    @property
    def first_seq(self) -> int:
        return min(self.resent, default=self.first_new)


def widened(
    past: History, session: Session, version: AgentVersion, sent: Sent
) -> History:
    """The history with all that was sent, within the limits that somebody has set."""
    later = _from_first_sent(session, sent, usual={turn.seq for turn in past.turns})
    later_seqs = {turn.seq for turn in later}
    before = [
        turn
        for turn in past.turns
        if turn.seq not in later_seqs and (turn.pinned or turn.seq < sent.first_seq)
    ]
    offered = before + later
    if version.max_tokens:
        offered = with_fitting_images(offered, version.max_tokens)
    turns = trim(offered, version.chosen_window or len(offered), version.max_tokens)
    is_cut = len(turns) < len(usable(offered))
    if is_cut and not version.summarize:
        turns = from_a_question(turns)
    is_covered = bool(past.summary) and not is_cut and _is_all_of_it(session, turns)
    return replace(past, turns=turns, offered=offered, summary_is_spare=is_covered)


def within_limits(given: list[Turn], version: AgentVersion) -> list[Turn]:
    """What an agent with memory off sees of a request's messages."""
    if version.max_tokens:
        given = with_fitting_images(given, version.max_tokens)
    turns = trim(given, version.chosen_window or len(given), version.max_tokens)
    if len(turns) == len(usable(given)):
        return given
    turns = from_a_question(turns)
    warn_of_omissions(given, turns)
    return turns


def _from_first_sent(session: Session, sent: Sent, usual: set[int]) -> list[Turn]:
    """The messages that were sent, and those between them that the model needs.

    Those are the `usual` window's, and the tool calls made for a question that is sent.
    """
    live = session.messages.filter(
        seq__range=(sent.first_seq, session.last_seq), replaced=False
    )
    rows = live.order_by("seq").values_list("seq", "role", "body", "fingerprints")
    turns = []
    has_question = False
    for seq, role, body, fingerprints in rows:
        turn = Turn(seq, {"role": role, **body})
        if role in INSTRUCTION_ROLES:
            is_repeated = not sent.instructions.isdisjoint(fingerprints.split())
            if is_repeated or seq in sent.resent:
                turns.append(replace(turn, pinned=True, is_sent=True))
            continue
        is_sent = seq in sent.resent or seq >= sent.first_new
        if turn.role == "user":
            has_question = is_sent
        if is_sent or seq in usual or (has_question and _tool_traffic([turn])):
            turns.append(replace(turn, is_sent=is_sent))
    return turns


def _is_all_of_it(session: Session, turns: list[Turn]) -> bool:
    """Whether the turns hold every question of the session's history."""
    questions = session.messages.filter(
        seq__gte=session.history_start, role="user", replaced=False
    )
    return not questions.exclude(seq__in=[turn.seq for turn in turns]).exists()


def warn_of_omissions(offered: list[Turn], window: list[Turn]) -> None:
    """Says what of the caller's messages the window lacks, and what it can't show."""
    for turn in window:
        as_sent = keeps_attachments(turn)
        if has_unsendable_parts(turn.message, keeps_attachments=as_sent):
            warn(UNSENDABLE)

    sent = [turn for turn in offered if turn.is_sent]
    if not sent:
        return
    whole = [turn for turn in usable(offered) if turn.is_sent]
    if _tool_traffic(whole) < _tool_traffic(sent):
        warn(UNPAIRED)
    cut = {turn.seq for turn in whole} - {turn.seq for turn in window}
    if cut:
        warn(CUT.format(cut=len(cut), sent=len(sent)))


def _tool_traffic(turns: list[Turn]) -> int:
    """How many calls and messages of results there are."""
    calls = sum(len(calls_in(turn.message)) for turn in turns)
    return calls + sum(turn.role == "tool" for turn in turns)
