"""The memory that a prompt is given, line by line, and its cost with its wrapping."""

from collections import Counter
from collections.abc import Hashable
from math import ceil

from memoryhub.chat.prompting import quoting
from memoryhub.chat.prompting.quoting import Layout, Line, Section
from memoryhub.conversations.models import ContextItem
from memoryhub.text.tokens import CHARACTERS_A_TOKEN, count_tokens

Kind = ContextItem.Kind


def _counted_as(line: Line) -> str:
    """The line's key in a prompt's token counts."""
    if line.section == Section.PROFILE:
        return "profile"
    if line.section == Section.SUMMARY:
        return "summary"
    return "messages" if line.item.kind == Kind.MESSAGE else "facts"


class Block:
    """With `is_split`, the profile has one frame, and all else has another."""

    def __init__(self, is_split: bool) -> None:
        self.is_split = is_split
        self.date_line = ""
        self.lines: list[Line] = []
        # By the keys of a prompt's token counts. A line pays for the headings it needs.
        self.tokens: Counter[str] = Counter()
        self._characters = 0
        self._paid: set[Hashable] = set()

    @property
    def size(self) -> int:
        """Its tokens, by the more cautious of two estimates."""
        return max(self.tokens.total(), ceil(self._characters / CHARACTERS_A_TOKEN))

    def _take(self, text: str, key: str, limit: int) -> bool:
        if self._characters + len(text) > limit * CHARACTERS_A_TOKEN:
            return False
        tokens = count_tokens(text)
        if self.tokens.total() + tokens > limit:
            return False
        self._characters += len(text)
        self.tokens[key] += tokens
        return True

    def add_date(self, text: str, limit: int) -> None:
        if self._take(f"\n\n{text}", "instructions", limit):
            self.date_line = text

    def drop_date(self) -> None:
        self.date_line = ""
        del self.tokens["instructions"]

    def _is_still(self, line: Line) -> bool:
        return self.is_split and line.section == Section.PROFILE

    def add(self, line: Line, limit: int) -> bool:
        """Takes the line if the size stays within `limit`, or else marks it as cut."""
        wrapping: dict[Hashable, str] = {
            self._is_still(line): f"\n\n{quoting.OPENING}{quoting.CLOSING}",
            line.section: line.section.value,
        }
        if line.day:
            wrapping[line.section, line.day] = quoting.day_heading(line.day)
        unpaid = [text for key, text in wrapping.items() if key not in self._paid]
        text = "".join([*unpaid, line.item.shown])
        if not self._take(text, _counted_as(line), limit):
            line.item.dropped = ContextItem.Dropped.BUDGET
            return False
        self._paid.update(wrapping)
        self.lines.append(line)
        return True

    def still_layout(self) -> Layout:
        """What stays the same from turn to turn. Empty unless it is split."""
        return quoting.block([line for line in self.lines if self._is_still(line)])

    def changing_layout(self) -> Layout:
        lines = [line for line in self.lines if not self._is_still(line)]
        layout = quoting.block(lines)
        if self.date_line and layout:
            return [self.date_line, *layout]
        if self.date_line:
            return [self.date_line.rstrip()]
        return layout
