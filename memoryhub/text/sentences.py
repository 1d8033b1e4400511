"""Splits text into sentences, and into passages short enough to embed whole."""

import re
from functools import cache

from memoryhub.language.registry import current_language

LIST_MARKER = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
PASSAGE_LENGTH = 700
SENTENCE_ENDS = (". ", "? ", "! ", "\n", "。")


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


def _end_of_passage(text: str, start: int) -> int:
    """Where to cut: after a sentence, or else a word, in the passage's second half."""
    earliest = start + PASSAGE_LENGTH // 2
    latest = start + PASSAGE_LENGTH
    sentence_end = max(text.rfind(mark, earliest, latest) for mark in SENTENCE_ENDS)
    if sentence_end >= 0:
        return sentence_end + 1
    word_end = text.rfind(" ", earliest, latest)
    if word_end >= 0:
        return word_end + 1
    return latest


def passage_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each passage. Together they cover the text."""
    spans = []
    start = 0
    while len(text) - start > PASSAGE_LENGTH:
        end = _end_of_passage(text, start)
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]


def shorten(text: str, length: int) -> str:
    """The text on one line of at most this length, with an ellipsis if it is cut."""
    # Only the opening is read, with room for white space that will collapse.
    line = " ".join(text[: length * 4].split())
    if len(line) <= length:
        return line
    return line[: length - 1].rstrip() + "…"
