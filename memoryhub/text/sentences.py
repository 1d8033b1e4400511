"""Splits text into sentences, and long text into passages that an embedding model can read whole."""

import re

ABBREVIATIONS = (
    """Mr Mrs Ms Dr Prof St Mt Jr Sr vs e.g i.e a.m p.m approx Ave Apt No""".split()
)
NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in ABBREVIATIONS)
BOUNDARY = re.compile(
    rf"(?<=[.!?]){NOT_ABBREVIATED}(?<!\b[A-HJ-Z]\.)\s+|(?<=[.!?][\"”)])\s+(?=[A-Z])|(?<=[。！？])|\n+"
)
LIST_MARKER = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
PASSAGE_LENGTH = 700


def sentences(text: str) -> list[str]:
    return [
        part.strip()
        for part in BOUNDARY.split(LIST_MARKER.sub("", text))
        if part.strip()
    ]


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
