"""Lines up the messages that a client sent with those that are stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoryhub.conversations.models import Message


@dataclass(frozen=True)
class Stored:
    """What is needed of a stored message to recognise a copy of it."""

    seq: int
    role: str
    fingerprints: str

    def matches(self, draft: Message) -> bool:
        return any(form in self.fingerprints for form in draft.fingerprints.split())


@dataclass(frozen=True)
class Overlap:
    # How many of the sent messages, from the first on, are stored already.
    length: int
    # The position among the stored ones just after them.
    end: int


def has_answer(drafts: Sequence[Message]) -> bool:
    return any(draft.role == "assistant" for draft in drafts)


def run_length(stored: Sequence[Stored], said: Sequence[Message]) -> int:
    """How many messages match, from the start of both."""
    length = 0
    for turn, draft in zip(stored, said, strict=False):
        if not turn.matches(draft):
            break
        length += 1
    return length


def align(stored: Sequence[Stored], said: Sequence[Message]) -> Overlap:
    """Finds the longest run of stored messages that the client has sent again."""
    runs = []
    for start, turn in enumerate(stored):
        if not said or not turn.matches(said[0]):
            continue
        length = run_length(stored[start:], said)
        if _is_resend(stored, said, start, length):
            reaches_end = start + length == len(stored)
            runs.append((length, reaches_end, start))
    if not runs:
        return Overlap(0, len(stored))
    length, _, start = max(runs)
    return Overlap(length, start + length)


def _is_resend(
    stored: Sequence[Stored], said: Sequence[Message], start: int, length: int
) -> bool:
    """Whether a matching run was sent again, and not just said again."""
    reaches_end = start + length == len(stored)
    if reaches_end and stored[-1].role != "assistant":
        # A retry of what was never answered.
        return True
    if start == 0:
        # One more than the run, so that an edited first reply still counts.
        return has_answer(said[: length + 1])
    # A lone "OK" from the middle is too little to say that all after it was replaced.
    return has_answer(said[:length]) and (reaches_end or length > 1)
