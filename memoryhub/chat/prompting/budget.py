"""Shares a prompt's tokens between its memory and its window, most needed first."""

from collections.abc import Callable
from dataclasses import dataclass

from memoryhub.agents.models import DEFAULT_INSTRUCTIONS
from memoryhub.chat.prompting import quoting
from memoryhub.chat.prompting.block import Block
from memoryhub.chat.prompting.filling import Filling
from memoryhub.chat.prompting.image_budget import fit_images
from memoryhub.chat.prompting.quoting import Line, Section
from memoryhub.chat.prompting.recalling import Material
from memoryhub.conversations.models import ContextItem
from memoryhub.conversations.window import Turn, trim, turn_tokens
from memoryhub.core.warnings import warn
from memoryhub.language.registry import current_language
from memoryhub.recall.profile import DAY_TOKENS, LINE_TOKENS
from memoryhub.recall.queries.following import LONGEST_READ, TURNS_READ
from memoryhub.text.tokens import (
    CHARACTERS_A_TOKEN,
    MESSAGE_OVERHEAD,
    cautious_tokens,
    content_text,
    count_tokens,
)

# Makes a prompt's pieces of a window. They may cost a little more than it does.
Arrange = Callable[[list[Turn]], list[Turn]]
FRAME_TOKENS = cautious_tokens(
    quoting.OPENING + Section.PROFILE.value + Section.RECALLED.value + quoting.CLOSING
)
ALWAYS_ON_CUT = (
    "A memory that is always in the prompt didn't fit. Raise the agent's memory_tokens "
    "or context_tokens."
)


@dataclass
class Fitted:
    window: list[Turn]
    block: Block
    # Those of the profile and the search, shown or left out.
    items: list[ContextItem]


def fit(material: Material, allowed: int, arrange: Arrange) -> Fitted:
    """Chooses what goes in, and marks the items that don't fit as dropped.

    The instructions, the newest question and its tool loop always go in. The rest
    competes, in the order below. Corrections and the summary belong to the history, so
    only `allowed` can cut them.
    """
    turns = material.history.turns
    essential = trim(turns, 0)
    total = allowed - count_tokens(material.instructions) - MESSAGE_OVERHEAD
    spare = total - turn_tokens(arrange(essential))
    if spare < 0:
        warn(f"The instructions and the newest message alone exceed {allowed} tokens.")
    if material.is_split and material.question is None:
        # The memory will be a message of its own.
        total -= MESSAGE_OVERHEAD
        spare -= MESSAGE_OVERHEAD

    block = Block(material.is_split)
    filling = Filling(material, block)
    for item in material.corrections:
        block.add(Line(item, Section.CORRECTIONS), spare)
    _add_standing(material, filling, min(spare, block.size + material.memory_tokens))

    # The profile and the relevant facts leave up to half of what remains to the window.
    left = spare - block.size
    rest_of_window = turn_tokens(turns) - turn_tokens(essential)
    wanted = min(_most_needed(material), material.memory_tokens - block.size)
    reserved = max(min(wanted, max(left // 2, left - rest_of_window)), 0)
    turns = fit_images(turns, left - reserved + turn_tokens(essential))

    is_summary_open = True
    if material.summary and any(turn.is_sent for turn in turns):
        # A caller's own history can fill any budget, just when the summary is needed.
        if turn_tokens(turns) - turn_tokens(essential) > left - reserved:
            block.add(Line(material.summary[0], Section.SUMMARY), spare - reserved)
            is_summary_open = False
        elif material.history.summary_is_spare:
            material.summary[0].dropped = ContextItem.Dropped.REPEATED
            is_summary_open = False

    # A claim must not stay in view when its correction didn't fit.
    if any(item.dropped for item in material.corrections):
        window = essential
    else:
        window = _widened(essential, turns, arrange, total - block.size - reserved)

    room = total - turn_tokens(arrange(window))
    if material.summary and is_summary_open:
        block.add(Line(material.summary[0], Section.SUMMARY), room - reserved)
    room -= _underestimate(material, window)
    limit = min(room, material.memory_tokens + block.tokens["summary"])
    filling.start(window)
    if not material.is_split:
        filling.add_profile(limit)
    filling.add_found(limit)
    if not block.lines and not _needs_date(material):
        block.drop_date()
    return Fitted(window, block, filling.items)


def _add_standing(material: Material, filling: Filling, limit: int) -> None:
    """Adds what is the same whatever the window holds."""
    block = filling.block
    if material.today:
        block.add_date(quoting.today_line(material.today), limit)
    corrected = {item.ref for item in material.corrections}
    for line in material.always_on:
        if line.item.dropped:
            continue
        if line.item.ref in corrected and not material.is_split:
            line.item.dropped = ContextItem.Dropped.REPEATED
        elif not block.add(line, limit):
            warn(ALWAYS_ON_CUT)
    if material.is_split:
        filling.add_profile(limit)


def _needs_date(material: Material) -> bool:
    """Whether a prompt with nothing remembered should still say what day it is.

    If not, a team's own instructions are sent exactly as they were written.
    """
    situation = material.situation
    user = situation.scope.user
    if situation.version.instructions == DEFAULT_INSTRUCTIONS:
        return True
    if user and user.time_zone:
        return True
    if material.searched and material.searched.days:
        return True
    dates = current_language().dates
    latest = material.history.turns[-TURNS_READ:]
    said = [content_text(turn.message.get("content")) for turn in latest]
    texts = [text[:LONGEST_READ] for text in [material.query, *said]]
    return any(dates.tells_time(text) or dates.asks_when(text) for text in texts)


def _most_needed(material: Material) -> int:
    """About what the relevant facts cost, and the profile unless it is in already."""
    texts = {hit.excerpt for hit in material.found.facts if hit.relevant}
    if not material.is_split:
        texts.update(memory.statement for memory in material.profile.memories)
    if not texts:
        return 0
    wrapping = FRAME_TOKENS + 2 * DAY_TOKENS + LINE_TOKENS * len(texts)
    days = {memory.stated_on for memory in material.profile.memories}
    return wrapping + DAY_TOKENS * len(days) + cautious_tokens(" ".join(texts))


def _underestimate(material: Material, window: list[Turn]) -> int:
    """How many more tokens the rest of the prompt has, if counted by its length."""
    texts = [content_text(turn.message.get("content")) for turn in window]
    length = len(material.instructions) + sum(map(len, texts))
    counted = count_tokens(material.instructions) + turn_tokens(window)
    excess = length // CHARACTERS_A_TOKEN + 1 - counted - MESSAGE_OVERHEAD
    # After a long history, it would take the room that was kept for the profile.
    return min(max(excess, 0), FRAME_TOKENS // 4)


def _widened(
    essential: list[Turn], turns: list[Turn], arrange: Arrange, room: int
) -> list[Turn]:
    """As much of the window as fits the room, but at least the essential turns."""
    pinned_tokens = turn_tokens(turn for turn in essential if turn.pinned)
    limit = room
    while True:
        window = trim(turns, len(turns), max(limit - pinned_tokens, 1))
        left = room - turn_tokens(arrange(window))
        if left >= 0 or len(window) <= len(essential):
            return window
        limit = turn_tokens(window) + left
