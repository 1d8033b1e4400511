"""Fits a prompt into its token budget, most needed first."""

from collections.abc import Callable, Iterable

from memoryhub.chat import quoting
from memoryhub.chat.gathering import kept
from memoryhub.chat.image_budget import fit_images
from memoryhub.chat.recalling import Material
from memoryhub.conversations.models import ContextItem
from memoryhub.conversations.window import Turn, trim, turn_tokens
from memoryhub.core.warnings import warn
from memoryhub.text.tokens import MESSAGE_OVERHEAD, count_tokens

OVER_BUDGET = ContextItem.Dropped.BUDGET
# Makes a prompt's pieces of a window. They may cost a little more than it does.
Arrange = Callable[[list[Turn]], list[Turn]]


def fit(material: Material, allowed: int, arrange: Arrange) -> list[Turn]:
    """Marks the items that don't fit as dropped, and returns the turns that do.

    The instructions, the newest question and its tool loop always go in. The rest
    competes, in the order below.
    """
    turns = material.history.turns
    essential = trim(turns, 0)
    instruction_tokens = count_tokens(material.instructions) + MESSAGE_OVERHEAD
    budget = Budget(allowed - instruction_tokens - turn_tokens(arrange(essential)))
    if budget.left < 0:
        warn(f"The instructions and the newest message alone exceed {allowed} tokens.")

    budget.admit(material.corrections + kept(material.always_on))

    # Facts leave up to half of what remains to the window.
    rest_of_window = turn_tokens(turns) - turn_tokens(essential)
    budget.admit(kept(material.facts), reserve=min(budget.left // 2, rest_of_window))
    turns = fit_images(turns, budget.left + turn_tokens(essential))

    summary = material.summary
    if summary and any(turn.is_sent for turn in turns):
        summary = _summary_for_sent(material, budget, turns, essential)

    # A claim must not stay in view when its correction didn't fit.
    if any(item.dropped for item in material.corrections):
        window = essential
    else:
        window = budget.widen(essential, turns, arrange)

    facts_left_out = [item for item in material.facts if item.dropped == OVER_BUDGET]
    budget.admit(summary + facts_left_out + kept(material.messages))
    return window


def _summary_for_sent(
    material: Material, budget: "Budget", turns: list[Turn], essential: list[Turn]
) -> list[ContextItem]:
    """Weighs a summary against a caller's own history. Returns what is undecided.

    Such a history can fill any budget, just when the summary is needed.
    """
    if turn_tokens(turns) - turn_tokens(essential) > budget.left:
        budget.admit(material.summary)
        return []
    if material.history.summary_is_spare:
        for item in material.summary:
            item.dropped = ContextItem.Dropped.REPEATED
    return kept(material.summary)


class Budget:
    """The tokens that a prompt has left."""

    def __init__(self, tokens: int) -> None:
        self.left = tokens
        self._kinds_shown: set[str] = set()

    def admit(self, items: Iterable[ContextItem], *, reserve: int = 0) -> None:
        """Takes each item that fits beside `reserve`, and marks the others as dropped.

        A dropped item may be offered again.
        """
        for item in items:
            cost = count_tokens(item.rendered) + self._heading_cost(item.kind)
            if cost > self.left - reserve:
                item.dropped = OVER_BUDGET
                continue
            item.dropped = ""
            self.left -= cost
            self._kinds_shown.add(item.kind)

    def widen(
        self, essential: list[Turn], turns: list[Turn], arrange: Arrange
    ) -> list[Turn]:
        """Takes as much of the window as fits. The essential turns are paid for."""
        room = turn_tokens(arrange(essential)) + self.left
        pinned_tokens = turn_tokens(turn for turn in essential if turn.pinned)
        limit = room
        while True:
            window = trim(turns, len(turns), max(limit - pinned_tokens, 1))
            self.left = room - turn_tokens(arrange(window))
            if self.left >= 0 or len(window) <= len(essential):
                return window
            limit = turn_tokens(window) + self.left

    def _heading_cost(self, kind: str) -> int:
        """The first item of a kind pays for its heading, and of all for the frame."""
        if kind in self._kinds_shown:
            return 0
        heading = quoting.HEADINGS[ContextItem.Kind(kind)]
        if self._kinds_shown:
            return count_tokens(heading)
        return count_tokens(quoting.OPENING + quoting.CLOSING + heading)
