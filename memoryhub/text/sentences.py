"""Splits text into sentences, and long text into passages that an embedding model can read whole."""

import re
from functools import cache

from memoryhub.language.registry import current_language

LIST_MARKER = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
PASSAGE_LENGTH = 700


@cache
def _boundary(abbreviations: tuple[str, ...]) -> re.Pattern[str]:
    """The pattern for what stands between two sentences."""
    no_abbreviation = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in abbreviations)
    no_initial = r"(?<!\b[A-HJ-Z]\.)"
    after_a_stop = rf"(?<=[.!?]){no_abbreviation}{no_initial}\s+"
    after_a_closing_mark = r"(?<=[.!?][\"”)])\s+(?=[A-Z])"
    return re.compile(rf"{after_a_stop}|{after_a_closing_mark}|(?<=[。！？])|\n+")


def sentences(text: str) -> list[str]:
    boundary = _boundary(current_language().vocabulary.abbreviations)
    parts = boundary.split(LIST_MARKER.sub("", text))
    return [part.strip() for part in parts if part.strip()]


def passage_spans(text: str) -> list[tuple[int, int]]:
    """Offsets that cover the text, cut at the end of a sentence or a word where there is one."""
    spans = []
    start = 0
    while len(text) - start > PASSAGE_LENGTH:
        earliest, latest = start + PASSAGE_LENGTH // 2, start + PASSAGE_LENGTH
        cut = max(
            text.rfind(mark, earliest, latest)
            for mark in (". ", "? ", "! ", "\n", "。")
        )
        if cut < 0:
            cut = text.rfind(" ", earliest, latest)
        end = cut + 1 if cut >= 0 else latest
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]


def shorten(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
