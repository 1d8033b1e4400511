"""Chooses the part of a transcript that a model sees."""

from collections.abc import Iterable

from memoryhub.conversations.wire.chat_form import in_chat_form
from memoryhub.conversations.wire.exchanges import Turn as Turn
from memoryhub.conversations.wire.exchanges import exchanges, rejoined
from memoryhub.text.tokens import count_tokens, message_tokens

# What a window takes or leaves as one: a message, or a tool loop with all its rounds.
Unit = list[Turn]


def turn_tokens(turns: Iterable[Turn]) -> int:
    tokens = 0
    for turn in turns:
        message = in_chat_form(turn.message)
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        tokens += message_tokens(message) + count_tokens(str(reasoning))
    return tokens


def trim(
    turns: Iterable[Turn], max_messages: int, max_tokens: int | None = None
) -> list[Turn]:
    """The newest turns that fit the limits, after any pinned instructions.

    Pinned instructions count toward neither limit. The newest user message is kept
    whatever its size, and so is a tool loop that awaits its reply.
    """
    pinned, units = _units(turns)
    kept = _always_kept(units)
    count = sum(len(units[index]) for index in kept)
    tokens = 0
    if max_tokens:
        tokens = sum(turn_tokens(units[index]) for index in kept)
    for index in reversed(range(len(units))):
        if index in kept:
            continue
        count += len(units[index])
        if count > max_messages:
            break
        if max_tokens:
            tokens += turn_tokens(units[index])
            if tokens > max_tokens:
                break
        kept.add(index)
    return pinned + [turn for index in sorted(kept) for turn in units[index]]


def usable(turns: Iterable[Turn]) -> list[Turn]:
    """All the turns that a window could hold."""
    pinned, units = _units(turns)
    return pinned + [turn for unit in units for turn in unit]


def from_a_question(window: list[Turn]) -> list[Turn]:
    """A window that was cut, without the reply to the question that it lost.

    That reply stays if it is all that comes before the newest question.
    """
    questions = [index for index, turn in enumerate(window) if turn.role == "user"]
    if len(questions) < 2:
        return window
    return [
        turn
        for index, turn in enumerate(window)
        if index >= questions[0] or turn.role not in ("assistant", "tool")
    ]


def _units(turns: Iterable[Turn]) -> tuple[list[Turn], list[Unit]]:
    """The pinned instructions, and the rest."""
    pinned = []
    units: list[Unit] = []
    for group in map(rejoined, exchanges(turns)):
        if group[0].pinned:
            pinned.append(group[0])
        elif _is_loop(group) and units and _is_loop(units[-1]):
            units[-1] += group
        else:
            units.append(group)
    return pinned, units


def _is_loop(unit: Unit) -> bool:
    return len(unit) > 1


def _always_kept(units: list[Unit]) -> set[int]:
    """The position of the newest question, and of all after it that awaits a reply."""
    questions = [index for index, unit in enumerate(units) if unit[0].role == "user"]
    spoken = [unit for unit in units if unit[0].role in ("user", "assistant")]
    if not spoken or not _is_loop(spoken[-1]):
        return set(questions[-1:])
    first = questions[-1] if questions else units.index(spoken[-1])
    return set(range(first, len(units)))
