"""Fits a prompt into its token budget, most needed first."""

from collections.abc import Iterable

from memoryhub.chat import quoting
from memoryhub.chat.gathering import kept
from memoryhub.chat.image_budget import fit_images
from memoryhub.chat.recalling import Material
from memoryhub.conversations.models import ContextItem
from memoryhub.conversations.window import Turn, trim, turn_tokens
from memoryhub.core.warnings import warn
from memoryhub.text.tokens import MESSAGE_OVERHEAD, count_tokens

OVER_BUDGET = ContextItem.Dropped.BUDGET


def fit(material: Material, allowed: int) -> list[Turn]:
    """Marks the items that don't fit as dropped, and returns the turns that do.

    The instructions and the newest question always go in. The rest competes, in the
    order below.
    """
    turns = material.history.turns
    essential = trim(turns, 0)
    instruction_tokens = count_tokens(material.instructions) + MESSAGE_OVERHEAD
    budget = Budget(allowed - instruction_tokens - turn_tokens(essential))
    if budget.left < 0:
        warn(f"The instructions and the newest message alone exceed {allowed} tokens.")

    budget.admit(material.corrections + kept(material.always_on))

    # Facts leave up to half of what remains to the window.
    rest_of_window = turn_tokens(turns) - turn_tokens(essential)
    budget.admit(kept(material.facts), reserve=min(budget.left // 2, rest_of_window))
    turns = fit_images(turns, budget.left + turn_tokens(essential))

    # A claim must not stay in view when its correction didn't fit.
    if any(item.dropped for item in material.corrections):
        window = essential
    else:
        window = budget.widen(essential, turns)

    facts_left_out = [item for item in material.facts if item.dropped == OVER_BUDGET]
    budget.admit(material.summary + facts_left_out + kept(material.messages))
    return window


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

    def widen(self, essential: list[Turn], turns: list[Turn]) -> list[Turn]:
        """Takes as much of the window as fits. The essential turns are paid for."""
        paid = turn_tokens(turn for turn in essential if not turn.pinned)
        window = trim(turns, len(turns), max(paid + self.left, 1))
        self.left -= turn_tokens(window) - turn_tokens(essential)
        return window

    def _heading_cost(self, kind: str) -> int:
        """The first item of a kind pays for its heading, and of all for the frame."""
        if kind in self._kinds_shown:
            return 0
        heading = quoting.HEADINGS[ContextItem.Kind(kind)]
        if self._kinds_shown:
            return count_tokens(heading)
        return count_tokens(quoting.OPENING + quoting.CLOSING + heading)
