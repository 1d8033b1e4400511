"""Packs a prompt's items into one compressed table, and a list of their texts.

The texts stay apart and uncompressed, so that a search of the database's files for a
user's words finds any copy of them.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from memoryhub.conversations.models.context_item import ContextItem
from memoryhub.conversations.models.deflating import deflate, inflate
from memoryhub.text.quoting import quote

# Each is stored as the letter at its place, so a new one goes at the end.
SIGNAL_NAMES = """
    similarity coverage keyword nearby complete session vector around theme answer
    repeat speaker date time statement names novelty feedback name exact topic
""".split()
LETTER_OF_SIGNAL = dict(zip(SIGNAL_NAMES, ascii_uppercase, strict=False))
SIGNAL_OF_LETTER = {letter: name for name, letter in LETTER_OF_SIGNAL.items()}
PACKED_SIGNAL = re.compile(r"([A-Z])(-?\d+)")


class Entry(NamedTuple):
    """An item as it is stored. A text is given by its index in the list of texts."""

    # Its position, less its place in the list: 0 as a rule, which compresses well.
    shift: int
    kind: str
    part: str | None
    ref: str
    version: int | None
    # A text, or the item's span.
    content: int | list[int]
    # A text, or the two that stand around the quoted content.
    rendered: int | list[int]
    score: float | None
    signals: str | dict[str, Any]
    dropped: str
    scrubbed: bool


def _packed_signals(signals: dict[str, Any]) -> str | dict[str, Any]:
    """{"similarity": 0.43, "coverage": 1.0} as "A430B1000", if that loses nothing."""
    pieces = []
    for name, value in signals.items():
        if name not in LETTER_OF_SIGNAL or not isinstance(value, float):
            return signals
        if not abs(value) < 1e9 or round(value * 1000) / 1000 != value:
            return signals
        pieces.append(f"{LETTER_OF_SIGNAL[name]}{round(value * 1000)}")
    return "".join(pieces)


def _unpacked_signals(stored: str | dict[str, Any]) -> dict[str, Any]:
    if not isinstance(stored, str):
        return stored
    return {
        SIGNAL_OF_LETTER[letter]: int(thousandths) / 1000
        for letter, thousandths in PACKED_SIGNAL.findall(stored)
    }


def _entry(item: ContextItem, place: int, indexes: dict[str, int]) -> Entry:
    """`indexes` numbers the texts so far, and gains the item's."""

    def index_of(text: str) -> int:
        return indexes.setdefault(text, len(indexes))

    content = item.span or index_of(item.content)
    rendered: int | list[int]
    if not item.span and item.content and quote(item.content) in item.rendered:
        before, _, after = item.rendered.partition(quote(item.content))
        rendered = [index_of(before), index_of(after)]
    else:
        rendered = index_of(item.rendered)
    return Entry(
        shift=item.position - place,
        kind=item.kind,
        part=item.part,
        ref=item.ref,
        version=item.version,
        content=content,
        rendered=rendered,
        score=item.score,
        signals=_packed_signals(item.signals),
        dropped=item.dropped,
        scrubbed=item.scrubbed,
    )


def pack(items: Sequence[ContextItem]) -> tuple[bytes, list[str]]:
    """The table, and the texts. An item with a span leaves its content out."""
    indexes: dict[str, int] = {}
    rows = [_entry(item, place, indexes) for place, item in enumerate(items)]
    # By column, since like values then stand together.
    return deflate(list(zip(*rows, strict=True))), list(indexes)


def entries_in(packed: bytes) -> list[Entry]:
    return list(map(Entry._make, zip(*inflate(packed), strict=True)))


def _item(entry: Entry, place: int, texts: list[str]) -> ContextItem:
    item = ContextItem(
        position=place + entry.shift,
        kind=entry.kind,
        part=entry.part,
        ref=entry.ref,
        version=entry.version,
        score=entry.score,
        signals=_unpacked_signals(entry.signals),
        dropped=entry.dropped,
        scrubbed=entry.scrubbed,
    )
    if isinstance(entry.content, int):
        item.content = texts[entry.content]
    else:
        item.span = entry.content
    if isinstance(entry.rendered, int):
        item.rendered = texts[entry.rendered]
    else:
        before, after = entry.rendered
        item.rendered = texts[before] + quote(item.content) + texts[after]
    return item


def unpack(packed: bytes, texts: list[str]) -> list[ContextItem]:
    """The items. One with a span has no content yet."""
    return [_item(one, place, texts) for place, one in enumerate(entries_in(packed))]
