"""Fits a prompt into its token budget, most needed first."""

from collections.abc import Iterable

from memoryhub.chat import quoting
from memoryhub.conversations.models import ContextItem
from memoryhub.conversations.window import Turn, trim
from memoryhub.text.tokens import count_tokens, total_tokens


def turn_tokens(turns: Iterable[Turn]) -> int:
    return total_tokens(turn.message for turn in turns)


class Budget:
    def __init__(self, tokens: int) -> None:
        self.left = tokens
        self._opened: set[str] = set()

    def admit(self, items: Iterable[ContextItem], *, reserve: int = 0) -> None:
        """Takes each item that fits beside `reserve`, and marks the others. They may be offered again."""
        for item in items:
            cost = count_tokens(item.rendered)
            if item.kind not in self._opened:
                frame = "" if self._opened else quoting.OPENING + quoting.CLOSING
                cost += count_tokens(
                    frame + quoting.HEADINGS[ContextItem.Kind(item.kind)]
                )
            item.dropped = (
                ContextItem.Dropped.BUDGET if cost > self.left - reserve else ""
            )
            if not item.dropped:
                self.left -= cost
                self._opened.add(item.kind)

    def widen(self, essential: list[Turn], turns: list[Turn]) -> list[Turn]:
        """As much of the window as fits. The essential turns have been paid for."""
        paid = turn_tokens(turn for turn in essential if not turn.pinned)
        kept = trim(turns, len(turns), max(paid + self.left, 1))
        self.left -= turn_tokens(kept) - turn_tokens(essential)
        return kept
