"""Says where an excerpt stands in its text, so that it needn't be stored again."""

# Stands for what an excerpt leaves out. Stored spans rely on it.
GAP = "…"
# The start and the end of each piece between gaps, one after another.
Span = list[int]


def span_of(excerpt: str, text: str) -> Span | None:
    """None if the excerpt is empty, or has anything that the text lacks."""
    if not excerpt.strip(GAP):
        return None
    pieces = [excerpt] if excerpt in text else excerpt.split(GAP)
    span = []
    for piece in pieces:
        start = text.find(piece)
        if start < 0:
            return None
        span += [start, start + len(piece)]
    return span


def excerpt_at(span: Span, text: str) -> str:
    pieces = zip(span[::2], span[1::2], strict=True)
    return GAP.join(text[start:end] for start, end in pieces)
