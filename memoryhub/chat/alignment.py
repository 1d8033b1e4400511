"""Lines up the messages that a client sent with those that are stored.

A client may leave out any stored message, and may reword the tool traffic of a round
that has been answered. Anything else that differs is an edit: from there on, the
client's messages replace the stored ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from memoryhub.conversations.models import Message

# How many messages a client may put before those that it resends, such as a summary.
LONGEST_PREFACE = 4


@dataclass(frozen=True)
class Known:
    """What is needed of a message, stored or sent, to recognise a copy of it."""

    role: str
    forms: frozenset[str]
    # 0 for one that isn't stored.
    seq: int = 0

    @classmethod
    def of_row(cls, seq: int, role: str, fingerprints: str) -> Self:
        return cls(role, frozenset(fingerprints.split()), seq)

    @classmethod
    def of_draft(cls, draft: Message) -> Self:
        return cls.of_row(0, draft.role, draft.fingerprints)

    def matches(self, other: "Known") -> bool:
        return not self.forms.isdisjoint(other.forms)


# The positions of one message among the stored ones, and among the sent ones.
Pair = tuple[int, int]
# Whether the message of a pair was stored with more text around what is now sent.
Encloses = Callable[[int, int], bool]


@dataclass(frozen=True)
class Overlap:
    # The messages that were sent again.
    pairs: list[Pair]
    # How many of the sent messages, from the first on, need no storing.
    length: int
    # How many of the stored messages, from the first on, still stand.
    end: int


def has_answer(messages: Sequence[Known | Message]) -> bool:
    return any(message.role == "assistant" for message in messages)


def are_alike(stored: Sequence[Known], sent: Sequence[Known]) -> bool:
    if len(stored) != len(sent):
        return False
    return all(one.matches(other) for one, other in zip(stored, sent, strict=True))


def _is_tool_traffic(messages: Sequence[Known], position: int) -> bool:
    """Whether the message is a tool's result, or the call before one."""
    role = messages[position].role
    if role != "assistant":
        return role == "tool"
    return position + 1 < len(messages) and messages[position + 1].role == "tool"


def _end_of(run: list[Pair]) -> int:
    return max(at for at, _ in run) + 1


@dataclass(frozen=True)
class Alignment:
    stored: Sequence[Known]
    said: Sequence[Known]
    encloses: Encloses
    # The client is known to send the whole conversation, even if that is one message.
    is_whole: bool = False

    def overlap(self) -> Overlap:
        if pairs := self._from_first_message():
            return Overlap(pairs, length=pairs[-1][1] + 1, end=_end_of(pairs))
        return self._after_preface() or Overlap([], length=0, end=len(self.stored))

    def from_the_start(self) -> Overlap:
        """For messages that are known to stand in the place of all the stored ones."""
        if not self.stored or not self.said or not self.stored[0].matches(self.said[0]):
            return Overlap([], length=0, end=0)
        pairs = self._run(0, 0)
        return Overlap(pairs, length=pairs[-1][1] + 1, end=_end_of(pairs))

    def _from_first_message(self) -> list[Pair]:
        runs = self._runs(sent=0, start=0)
        if resent := [run for run in runs if self._is_resend(run)]:
            return self._resumed(max(resent, key=self._rank))
        if runs and runs[0][0] == (0, 0):
            # Some clients keep the opening, and trim what follows it.
            resumed = self._resumed(runs[0])
            if len(resumed) > len(runs[0]):
                return resumed
        return []

    def _resumed(self, pairs: list[Pair]) -> list[Pair]:
        """Adds the runs that follow stretches which the client left out."""
        while True:
            runs = self._runs(sent=pairs[-1][1] + 1, start=_end_of(pairs))
            telling = [run for run in runs if self._is_telling(run)]
            if not telling:
                return pairs
            pairs = pairs + max(telling, key=self._rank)

    def _after_preface(self) -> Overlap | None:
        """Finds the stored conversation's end after messages that are unknown.

        Those belong before it, so the whole of it is stored anew, in its new order.
        """
        for sent in range(1, LONGEST_PREFACE + 1):
            for run in self._runs(sent, start=0):
                if not self._reaches_end(run):
                    continue
                start = run[0][0]
                # Retrieval adds its findings to a question only while it is the last.
                if (
                    start
                    and self._has_answer(run)
                    and self.encloses(start - 1, sent - 1)
                ):
                    return Overlap(run, length=0, end=start - 1)
                if self._has_answer(run[1:]):
                    return Overlap(run, length=0, end=start)
        return None

    def _runs(self, sent: int, start: int) -> list[list[Pair]]:
        """The run from each copy of a sent message that is stored from `start` on."""
        if sent >= len(self.said):
            return []
        return [
            self._run(at, sent)
            for at in range(start, len(self.stored))
            if self.stored[at].matches(self.said[sent])
        ]

    def _run(self, at: int, first: int) -> list[Pair]:
        """The messages that match from this pair on, tool traffic allowing."""
        pairs = [(at, first)]
        round_start = end = at + 1
        # How many pairs came before traffic that differs, until an answer follows it.
        certain = None
        for sent in range(first + 1, len(self.said)):
            draft = self.said[sent]
            # The results of parallel calls may come in any order.
            found = self._find(draft, round_start if draft.role == "tool" else end)
            if found is not None:
                pairs.append((found, sent))
                end = max(end, found + 1)
                if draft.role != "tool":
                    round_start = end
                    certain = None
            elif self._is_reworded_traffic(round_start, sent):
                certain = certain or len(pairs)
            else:
                break
        return pairs[:certain]

    def _find(self, draft: Known, start: int) -> int | None:
        """Where the draft is stored, if only tool traffic lies before it."""
        for at in range(start, len(self.stored)):
            if self.stored[at].matches(draft):
                return at
            if not _is_tool_traffic(self.stored, at):
                break
        return None

    def _is_reworded_traffic(self, at: int, sent: int) -> bool:
        if at >= len(self.stored):
            return False
        return _is_tool_traffic(self.stored, at) and _is_tool_traffic(self.said, sent)

    def _is_resend(self, run: list[Pair]) -> bool:
        """Whether the first of the sent messages came again, and weren't said again."""
        if self._reaches_end(run) and self.stored[-1].role != "assistant":
            # A retry of what was never answered, or a reply that was stopped.
            return True
        if run[0] != (0, 0):
            return self._is_telling(run)
        # One more than the run, so that an edited first reply still counts.
        if has_answer(self.said[: run[-1][1] + 2]):
            return True
        # The first reply is asked for again, or never arrived.
        is_last_question = all(
            turn.role != "user" for turn in self.stored[_end_of(run) :]
        )
        return self.is_whole or (is_last_question and len(self.said) > 1)

    def _is_telling(self, run: list[Pair]) -> bool:
        # A lone "OK" from the middle is too little to say where the client is.
        return self._has_answer(run) and (self._reaches_end(run) or len(run) > 1)

    def _rank(self, run: list[Pair]) -> tuple[int, bool, int]:
        return len(run), self._reaches_end(run), run[0][0]

    def _has_answer(self, run: list[Pair]) -> bool:
        return has_answer([self.said[sent] for _, sent in run])

    def _reaches_end(self, run: list[Pair]) -> bool:
        return _end_of(run) == len(self.stored)
